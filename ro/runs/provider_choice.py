"""Chooses who may do a piece of work, and who checks it."""

from collections.abc import Sequence

from ro.config.layers import Config
from ro.config.settings import PROVIDERS
from ro.errors import RoError
from ro.providers import registry, specs
from ro.runs import cooldowns, quota


def pinned_providers(config: Config) -> list[str]:
    """Return whom `--provider` names, if anyone. The project's list binds all but a single name."""
    if not config.has_flag(PROVIDERS):
        return []
    names = config[PROVIDERS]
    if len(names) == 1:
        return list(names)
    return _require_any(config.permitted(names))


def allowed_agents(config: Config, first: str | None = None) -> list[str]:
    """Return who may work here, with `first` first unless the user gave an order."""
    pinned = pinned_providers(config)
    for name in pinned:
        if name not in specs.AGENTS:
            agents = ", ".join(specs.AGENTS)
            raise RoError(f"{name} only gives opinions (`ro consult`). Choose from: {agents}.")
    if pinned:
        return pinned
    names = [name for name in config.permitted(config[PROVIDERS]) if name in specs.AGENTS]
    return sorted(_require_any(names), key=lambda name: name != first)


def pick_checkers(config: Config, author: str | None) -> list[str]:
    """Return the allowed agents in the order in which they should check this author's work.

    Those of another family come first. The author's own can still stand in for them.
    """
    return sorted(allowed_agents(config), key=lambda name: is_same_family(name, author))


def is_same_family(provider: str, other: str | None) -> bool:
    """Whether two providers' models are of one family, and so no check on each other."""
    if provider not in specs.BY_NAME or other not in specs.BY_NAME:
        return provider == other
    return specs.BY_NAME[provider].family == specs.BY_NAME[other].family


def likely_order(config: Config, providers: Sequence[str]) -> list[str]:
    """Order providers for a dry run: whoever is nearly spent, out or not installed comes last."""
    cooling = cooldowns.active(config)
    installed = [name for name in providers if registry.find_binary(name, config)]
    low = quota.find_passed_over(config, [name for name in installed if name not in cooling])
    return sorted(providers, key=lambda name: (name not in installed, name in cooling, name in low))


def require_usable_binaries(config: Config) -> None:
    """Raise RoError now if a `binary.NAME` setting of an allowed agent names no program."""
    for name in allowed_agents(config):
        registry.find_binary(name, config)


def _require_any(names: list[str]) -> list[str]:
    if not names:
        raise RoError(
            "No provider is left: the project's `providers` list allows none of yours. "
            "See `ro config`."
        )
    return names
