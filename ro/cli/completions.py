"""What a shell offers when Tab is pressed."""

from typer.core import TyperGroup

from ro.cli import arguments, router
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
    found = [
        name
        for name in _choices([word for word in before if word != "="], current)
        if name.startswith(current)
    ]
    # The shell puts these on the command line as they are.
    return [
        done + comma + name
        for name in found
        if all(char.isalnum() or char in "-_." for char in name)
    ]


def _choices(before: list[str], current: str) -> list[str]:
    named = router.find(before)
    route = named or router.task_route(before)
    known = arguments.options_of(route.command)
    rest = [
        group[0] for group in arguments.grouped(route.args, known) if not group[0].startswith("-")
    ]
    match before[-1:], route.path, rest:
        case ["--provider"], _, _:
            return list(NAMES)
        case ["--access"], _, _:
            return list(ACCESS_LEVELS)
        case (["--plugin"], _, _) | (_, ("plugin", "remove" | "update"), _) if (
            not current.startswith("-")
        ):
            from ro.content import index

            return sorted(index.available(project.find_root())[0])
        case _, ("config", "set" | "unset"), [] if not current.startswith("-"):
            return list(keys.every())
    if current.startswith("-"):
        return [
            option
            for each in route.command.params
            for option in each.opts
            if not getattr(each, "hidden", False)
        ]
    if rest or (before and known.get(before[-1])):
        return []
    if not named:
        return router.names()
    if route.path[0] in TAKE_A_RUN:
        from ro.runs import records

        return [
            record.id for record in records.select(*records.scope(project.find_root()), RECENT_RUNS)
        ]
    return list(route.command.commands) if isinstance(route.command, TyperGroup) else []
