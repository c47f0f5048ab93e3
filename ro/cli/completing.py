"""What a shell offers when Tab is pressed."""

from typer.core import TyperGroup

from ro.cli import router
from ro.config import keys
from ro.config.keys.providers import NAMES
from ro.config.keys.runs import ACCESS_LEVELS
from ro.workspace import project

TAKE_A_RUN = ("status", "result", "cancel", "resume", "undo", "report")
RECENT_RUNS = 30


def candidates(words: list[str]) -> list[str]:
    """For a command line after `ro`, whose last word is the one being typed."""
    *before, current = words or [""]
    done, comma, current = current.rpartition(",")
    found = [name for name in _choices([word for word in before if word != "="], current) if name.startswith(current)]
    # The shell puts these on the command line as they are.
    return [done + comma + name for name in found if all(char.isalnum() or char in "-_." for char in name)]


def _choices(before: list[str], current: str) -> list[str]:
    at = router.first_word(before)
    name = before[at] if at is not None and before[at] in router.names() else router.DEFAULT_COMMAND
    rest = [word for word in before[(at or 0) + 1 :] if not word.startswith("-")]
    match before[-1:], name, rest:
        case ["--provider"], _, _:
            return list(NAMES)
        case ["--access"], _, _:
            return list(ACCESS_LEVELS)
        case (["--plugin"], _, _) | (_, "plugin", ["remove" | "update", *_]) if not current.startswith("-"):
            from ro.content import index

            return sorted(index.available(project.find_root())[0])
        case _, "config", ["set" | "unset"] if not current.startswith("-"):
            return list(keys.every())
    command = router.load(name)
    subcommands = command.commands if isinstance(command, TyperGroup) else {}
    if current.startswith("-"):
        parameters = (subcommands.get(rest[0], command) if rest else command).params
        return [option for each in parameters for option in each.opts if not getattr(each, "hidden", False)]
    if before and before[-1] in router.VALUE_OPTIONS:
        return []
    if at is None:
        return router.names()
    if name in TAKE_A_RUN and not rest:
        from ro.runs import records

        return [record.id for record in records.select(*records.scope(project.find_root()), RECENT_RUNS)]
    return [] if rest else list(subcommands)
