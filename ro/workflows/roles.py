"""Chooses which providers take a workflow's roles, such as builder and tester."""

from collections.abc import Iterable, Sequence

from ro.config.layers import Config
from ro.config.settings import ROLES
from ro.providers import registry
from ro.providers.protocol import Outcome
from ro.runs import provider_choice, records
from ro.runs.context import Run
from ro.workflows.options import SWAP, FlowOptions

CHECKING_ROLES = ("reviewer", "tester", "attacker")
SWAPPED_ROLES = ("builder", "tester", "attacker", "fixer")


def providers_for_role(
    config: Config, options: FlowOptions, role: str, author: str | None = None
) -> list[str]:
    """Return who should take a role, the best first. `options` are those of the whole flow.

    Unless the user chose, those who check are of another family than the `author` of the work. If
    there is no work yet, its author is taken to be whoever will build it.
    """
    if role not in CHECKING_ROLES:
        return _configured_providers(config, options, role)
    if author is None:
        builders = _configured_providers(config, options, "builder")
        author = pick_available(config, builders)
    checkers = provider_choice.pick_checkers(config, author)
    if not config.is_set(ROLES[role]):
        return checkers
    chosen = _configured_providers(config, options, role)
    return chosen + [name for name in checkers if name not in chosen]


def list_available(config: Config) -> list[str]:
    """Return the allowed agents that are installed or, if none is, all the allowed ones."""
    allowed = provider_choice.allowed_agents(config)
    return [name for name in allowed if registry.find_binary(name, config)] or allowed


def pick_available(config: Config, preferred: Sequence[str]) -> str:
    """Return who would get a call for which these providers are preferred."""
    available = list_available(config)
    return next((name for name in preferred if name in available), available[0])


def order_for_call(run: Run, preferred: Sequence[str]) -> list[str]:
    """Return all allowed agents, with the preferred ones first.

    Whoever failed to log in comes last, so that a team does not try that login again and again.
    """
    allowed = provider_choice.allowed_agents(run.config)
    ordered = [name for name in dict.fromkeys([*preferred, *allowed]) if name in allowed]
    attempts = records.get(run.id).attempts()
    refused = {attempt.provider for attempt in attempts if attempt.outcome == Outcome.LOGIN}
    return sorted(ordered, key=lambda name: name in refused)


def spans_families(providers: Iterable[str]) -> bool:
    """Whether these providers' models are of more than one family."""
    names = list(providers)
    return any(not provider_choice.is_same_family(name, names[0]) for name in names)


def name_family(providers: Sequence[str]) -> str:
    """Name providers that are all of one family, for a message."""
    if len(providers) == 1:
        return providers[0]
    return f"{providers[0]}'s family"


def _configured_providers(config: Config, options: FlowOptions, role: str) -> list[str]:
    configured = config[ROLES[role]]
    if options[SWAP] and role in SWAPPED_ROLES:
        return provider_choice.pick_checkers(config, configured)
    return [configured]
