"""Checks the options that the user's config adds to a CLI's command line."""

from collections.abc import Mapping, Sequence

from ro.providers.protocol import Outcome, Refused

# Why an option is ro's to give.
ACCESS = "`--access` decides what the agent may do"
FOLDERS = "`ro --add-dir` opens further folders"
MODEL = "`ro --model` and `model.NAME` choose the model"
TRUST = "`ro trust` decides which of a project's settings apply"
CONTROL = "ro must choose where the agent runs, and read its events"


def refuse_reserved(provider: str, arguments: Sequence[str], reserved: Mapping[str, str]) -> None:
    """Refuse an option that would undo one of ours. `reserved` gives the reason for each."""
    for argument in arguments:
        name = argument.partition("=")[0] if argument.startswith("--") else argument[:2]
        if name in reserved:
            message = f"`arguments.{provider}` cannot hold {name}: {reserved[name]}."
            raise Refused(Outcome.USAGE, message)
