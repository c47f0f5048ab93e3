"""The options that every kind of run takes, and how they become settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

from ro.cli import output
from ro.config.keys.providers import EFFORT, MODEL, NAMES, PROVIDERS
from ro.config.keys.runs import ACCESS
from ro.config.layers import TYPED, Config
from ro.errors import RoError
from ro.workspace import project

Provider = Annotated[
    list[str] | None, Option("--provider", metavar="A,B", help="Who may be used; one name pins.")
]
Model = Annotated[
    list[str] | None,
    Option("--model", metavar="codex=X,claude=Y", help="Or bare, with one --provider."),
]
Effort = Annotated[
    list[str] | None,
    Option("--effort", metavar="codex=high", help="low to max; written like --model."),
]
Access = Annotated[
    str | None, Option("--access", metavar="LEVEL", help="read, write (default), network or full.")
]
Verify = Annotated[
    str | None, Option("--verify", metavar="CMD", help="The command that proves the work.")
]
Retries = Annotated[
    str | None, Option("--retries", metavar="N", help="Repairs after --verify fails (default 2).")
]
Timeout = Annotated[
    str | None, Option("--timeout", metavar="TIME", help="For the whole run, such as 90s or 20m.")
]
Background = Annotated[bool, Option("--background", help="Detach, and print the run's id.")]
Wait = Annotated[bool, Option("--wait", help="Follow the run until it ends.")]
RunId = Annotated[
    str | None, Argument(metavar="[ID]", help="An id or its prefix; by default the latest run.")
]


def configure(
    provider: Sequence[str] | None = None,
    model: Sequence[str] | None = None,
    effort: Sequence[str] | None = None,
    settings: dict[str, object] | None = None,
    root: Path | None = None,
    inherited: dict[str, object] | None = None,
) -> Config:
    """The project's config under this command line. `settings` are other flags by key; None is not given."""
    flags = (inherited or {}) | {
        key: value for key, value in (settings or {}).items() if value is not None
    }
    if provider:
        flags[PROVIDERS.key] = ",".join(provider)
    named = str(flags.get(PROVIDERS.key, "")).lower().split(",")
    for option, written, by_provider in (("--model", model, MODEL), ("--effort", effort, EFFORT)):
        for part in ",".join(written).split(",") if written else ():
            name, equals, value = part.partition("=")
            if not equals:
                if len(named) != 1 or not named[0]:
                    raise RoError(
                        f"{option} {part} belongs to one provider: add --provider, or write codex={part}."
                    )
                name, value = named[0], part
            if (name := name.strip().lower()) not in NAMES:
                raise RoError(
                    f"{option}: unknown provider `{name}`. Choose from: {', '.join(NAMES)}."
                )
            flags[by_provider[name].key] = value
            flags[TYPED] = [*cast(Sequence[str], flags.get(TYPED, ())), by_provider[name].key]
    if (settings or {}).get(ACCESS.key) is not None:
        flags[TYPED] = [*cast(Sequence[str], flags.get(TYPED, ())), ACCESS.key]
    return Config(root or project.find_root(), flags)


def trusted(config: Config) -> Config:
    """Before a real run: ask about what is new in the project's settings, and say what does not apply."""
    if output.can_ask():
        from ro.cli import trust_prompt

        if trust_prompt.ask_once(config):
            config = Config(config.root, config.flags)
    for note in config.notes:
        output.say(note)
    return config
