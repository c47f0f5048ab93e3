"""The options that every kind of run takes, and how they become settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from ro import project
from ro.cli import output, trust_prompt
from ro.cli.options import Json
from ro.config.layers import Config, Flags
from ro.config.setting_types import Setting
from ro.config.settings import (
    ACCESS,
    EFFORT,
    MAX_COST,
    MODEL,
    PROVIDERS,
    RETRIES,
    TIMEOUT,
    VERIFY,
    WAIT_FOR_RESET,
)
from ro.errors import RoError
from ro.providers import specs
from ro.runs.caller import Caller

Provider = Annotated[
    list[str] | None,
    Option("--provider", metavar="A,B", help="Use only these providers, in this order."),
]
Model = Annotated[
    list[str] | None,
    Option(
        "--model",
        "-m",
        metavar="codex=X,claude=Y",
        help="Each provider's model. With one --provider, its name alone will do.",
    ),
]
Effort = Annotated[
    list[str] | None,
    Option(
        "--effort", metavar="codex=high", help="Each provider's reasoning effort, from low to max."
    ),
]
Access = Annotated[
    str | None,
    Option(
        "--access",
        metavar="LEVEL",
        help="What the agent may do: read, write (default), network or full.",
    ),
]
Verify = Annotated[
    str | None,
    Option("--verify", metavar="CMD", help="A command that must pass for the run to succeed."),
]
Retries = Annotated[
    str | None,
    Option(
        "--retries",
        metavar="N",
        help=f"The most repairs after --verify fails (default {RETRIES.default}).",
    ),
]
Timeout = Annotated[
    str | None,
    Option(
        "--timeout", metavar="TIME", help="The time limit of the whole run, such as 90s or 20m."
    ),
]
MaxCost = Annotated[
    str | None,
    Option("--max-cost", metavar="USD", help="Stop at this cost, where a provider reports one."),
]
WaitForReset = Annotated[
    bool | None,
    Option("--wait-for-reset", help="If every provider is out of quota, wait for the first reset."),
]
Images = Annotated[
    list[str] | None,
    Option("--image", metavar="FILE", help="Attach an image, as @shot.png in the task does."),
]
ExtraFolders = Annotated[
    list[str] | None,
    Option("--add-dir", metavar="DIR", help="Open another folder too. Undo does not cover it."),
]
Commit = Annotated[
    bool, Option("--commit", help="Commit the run's own change once its checks pass.")
]
Background = Annotated[bool, Option("--background", help="Detach, and print the run's id.")]
Wait = Annotated[bool, Option("--wait", help="Follow the run until it ends.")]
RunId = Annotated[
    str | None, Argument(metavar="[ID]", help="An id or its prefix; by default the latest run.")
]

# What the command line gave for each setting. None is not given.
GivenSettings = Mapping[Setting[Any], object]


class ModelOptions(NamedTuple):
    """Who is asked, with which model."""

    provider: Provider = None
    model: Model = None
    effort: Effort = None


class WorkOptions(NamedTuple):
    """What an agent may do, and how its work is checked."""

    access: Access = None
    verify: Verify = None
    retries: Retries = None
    timeout: Timeout = None
    max_cost: MaxCost = None
    wait_for_reset: WaitForReset = None

    def as_settings(self) -> dict[Setting[Any], object]:
        return {
            ACCESS: self.access,
            VERIFY: self.verify,
            RETRIES: self.retries,
            TIMEOUT: self.timeout,
            MAX_COST: self.max_cost,
            WAIT_FOR_RESET: self.wait_for_reset,
        }


class TurnOptions(NamedTuple):
    """What a new task and a follow-up take alike."""

    image: Images = None
    add_dir: ExtraFolders = None
    commit: Commit = False


NO_TURN_OPTIONS = TurnOptions()


class LaunchOptions(NamedTuple):
    """Where a run is done, and how it is shown."""

    background: Background = False
    wait: Wait = False
    json: Json = False


def configure(
    models: ModelOptions,
    settings: Mapping[Setting[Any], object] = {},
    root: Path | None = None,
    inherited: Flags | None = None,
) -> Config:
    """Return the project's config under this command line, which adds to `inherited` flags."""
    values = dict(inherited.values) if inherited else {}
    typed = list(inherited.typed) if inherited else []
    values |= {setting.key: value for setting, value in settings.items() if value is not None}
    if settings.get(ACCESS) is not None:
        typed.append(ACCESS.key)
    if models.provider:
        values[PROVIDERS.key] = ",".join(models.provider)
    pinned = str(values.get(PROVIDERS.key, ""))
    by_provider = _parse_by_provider("--model", models.model, MODEL, pinned)
    by_provider |= _parse_by_provider("--effort", models.effort, EFFORT, pinned)
    flags = Flags(values | by_provider, (*typed, *by_provider))
    return Config(root or project.find_root(), flags)


def ask_for_trust(config: Config) -> Config:
    """Before a real run, ask about the project's new settings, and say which do not apply."""
    caller = Caller.from_environment()
    if trust_prompt.can_ask(caller) and trust_prompt.ask_once(config, caller):
        config = Config(config.root, config.command_line)
    for note in config.notes:
        output.say(note)
    return config


def _parse_by_provider(
    option: str, written: Sequence[str] | None, settings: Mapping[str, Setting[str]], pinned: str
) -> dict[str, object]:
    """Parse `codex=X,claude=Y` into values by key. A bare value is the one `pinned` provider's."""
    values: dict[str, object] = {}
    for part in ",".join(written).split(",") if written else ():
        name, equals, value = part.partition("=")
        if not equals:
            if not pinned or "," in pinned:
                raise RoError(
                    f"{option} {part} belongs to one provider: "
                    f"add --provider, or write {specs.NAMES[0]}={part}."
                )
            name = pinned
            value = part
        name = name.strip().lower()
        if name not in specs.NAMES:
            known = ", ".join(specs.NAMES)
            raise RoError(f"{option}: unknown provider `{name}`. Choose from: {known}.")
        values[settings[name].key] = value
    return values
