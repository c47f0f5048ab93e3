import inspect
from typing import Annotated, Any

from typer import Option

from ro.cli.commands import analyze, build, resume
from ro.config.keys.providers import HOSTS
from ro.config.layers import Config
from ro.errors import RoError
from ro.runs import chat, fallback, records
from ro.workspace import project

GROUP = "Task"


def command(
    write: Annotated[
        bool, Option("--write", help="Let it change files, as `ro build` does.")
    ] = False,
    follows: Annotated[
        bool, Option("--resume", help="Continue the latest task, or the one whose id leads.")
    ] = False,
    **options: Any,
) -> int:
    """Hand over a task. It only reads, unless --write is given. Inside a chat, it goes to the other family.

    Example: ro rescue "why does the import hang?"
    """
    if write and follows:
        raise RoError(
            "A task keeps the access that it began with. Give --write or --resume, not both."
        )
    if follows:
        return _resume(options)
    if chat.host() in HOSTS and not options["provider"]:
        options["provider"] = [_other_family()]
    return build.command(**options) if write else analyze.command(**options)


# Typer reads the options from the signature: a task's, then the two above.
_PARAMETERS = [
    *inspect.signature(build.command).parameters.values(),
    *inspect.signature(command).parameters.values(),
]
vars(command)["__signature__"] = inspect.Signature(_PARAMETERS[:-1])
command.__annotations__ |= build.command.__annotations__


def _resume(options: dict[str, Any]) -> int:
    given = {name: value for name, value in options.items() if value}
    if extra := sorted(given.keys() - inspect.signature(resume.command).parameters.keys()):
        raise RoError(
            f"--{extra[0].replace('_', '-')} is for a new task, and does not go with --resume."
        )
    root = project.find_root()
    words = given.pop("words", [])
    if len(words) == 1 and resume.is_long_id(
        root, words[0].partition(" ")[0]
    ):  # a chat's text is one argument
        words = words[0].split(maxsplit=1)
    if not resume.begins_with_id(root, words):
        words = [records.find(root, None, "kind = 'task'", "task").id, *words]
    return resume.command(words, **given)


def _other_family() -> str:
    for name in fallback.agents(Config(project.find_root())):
        if name != chat.host():
            return name
    raise RoError("The `providers` setting allows no other family here. See `ro config`.")
