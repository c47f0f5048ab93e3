"""Telling a command line's options from its words, by the parameters of the command."""

from collections.abc import Mapping
from itertools import takewhile

from typer.core import TyperCommand, TyperGroup, TyperOption

Command = TyperCommand | TyperGroup
Known = Mapping[str, bool]  # each option, and whether it takes a value

HELP = ("-h", "--help")


def options_of(command: Command) -> dict[str, bool]:
    listed = [parameter for parameter in command.params if isinstance(parameter, TyperOption)]
    known = {
        name: not option.is_flag
        for option in listed
        for name in (*option.opts, *option.secondary_opts)
    }
    return known | dict.fromkeys(HELP, False)


def grouped(args: list[str], known: Known) -> list[list[str]]:
    """Each option with its value, and each word alone. `--` and all after it are the last group."""
    groups, rest = [], iter(args)
    for arg in rest:
        group = [arg]
        if arg == "--":
            group.extend(rest)
        elif known.get(arg) and (value := next(rest, None)) is not None:
            group.append(value)
        groups.append(group)
    return groups


def first_word(args: list[str], known: Known) -> int | None:
    """The position of the first argument that is neither an option nor an option's value."""
    options = takewhile(lambda group: group[0].startswith("-"), grouped(args, known))
    at = sum(map(len, options))
    return at if at < len(args) else None


def possible_first_words(args: list[str]) -> list[int]:
    """The same while the command is unknown, so that any word after an option may be its value."""
    found = []
    for at, arg in enumerate(takewhile(lambda arg: arg != "--", args)):
        if not arg.startswith("-"):
            found.append(at)
            if at == 0 or not args[at - 1].startswith("-"):
                break
    return found


def are_options(args: list[str], known: Known) -> bool:
    """Whether `args` are known options, each with its value, and nothing else."""
    for first, *value in grouped(args, known):
        if name_of(first) not in known or (known.get(first) and not value):
            return False
    return True


def name_of(option: str) -> str:
    return option.partition("=")[0]
