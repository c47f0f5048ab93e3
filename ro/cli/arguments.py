"""Tells a command line's options from its words, by the parameters of the command."""

from collections.abc import Mapping
from itertools import islice

from typer.core import TyperCommand, TyperGroup, TyperOption

Command = TyperCommand | TyperGroup
KnownOptions = Mapping[str, bool]  # each option, and whether it takes a value

HELP = ("-h", "--help")


def options_of(command: Command) -> dict[str, bool]:
    """Return each option of a command, and whether it takes a value."""
    known = dict.fromkeys(HELP, False)
    for parameter in command.params:
        if isinstance(parameter, TyperOption):
            names = (*parameter.opts, *parameter.secondary_opts)
            known |= dict.fromkeys(names, not parameter.is_flag)
    return known


def grouped(args: list[str], known: KnownOptions) -> list[list[str]]:
    """Group each option with its value. A word is alone, and `--` takes all that follows it."""
    groups = []
    rest = iter(args)
    for arg in rest:
        group = [arg]
        if arg == "--":
            group.extend(rest)
        elif known.get(arg):
            group.extend(islice(rest, 1))
        groups.append(group)
    return groups


def words_of(args: list[str], known: KnownOptions) -> list[str]:
    """Return the arguments before `--` that are neither options nor their values."""
    return [group[0] for group in grouped(args, known) if not group[0].startswith("-")]


def first_word(args: list[str], known: KnownOptions) -> int | None:
    """Return the position of the first argument that is neither an option nor its value."""
    position = 0
    for group in grouped(args, known):
        if not group[0].startswith("-"):
            return position
        position += len(group)
    return None


def possible_first_words(args: list[str]) -> list[int]:
    """Return where the first word may be while the command, and so its options, are unknown."""
    found = []
    for position, arg in enumerate(args):
        if arg == "--":
            break
        if arg.startswith("-"):
            continue
        found.append(position)
        may_be_a_value = position > 0 and args[position - 1].startswith("-")
        if not may_be_a_value:
            break
    return found


def are_options(args: list[str], known: KnownOptions) -> bool:
    """Whether `args` are known options, each with its value, and nothing else."""
    for option, *value in grouped(args, known):
        lacks_value = known.get(option) and not value
        if name_of(option) not in known or lacks_value:
            return False
    return True


def name_of(option: str) -> str:
    return option.partition("=")[0]
