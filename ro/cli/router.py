"""Deciding which command a line names, and running it."""

import io
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple, cast

import typer
from typer.core import TyperGroup

from ro import __version__
from ro.cli import arguments, commands, output, typos
from ro.cli.arguments import Command
from ro.cli.options import new_app
from ro.errors import OK, RoError

DEFAULT_COMMAND = "auto"
TASK_COMMANDS = (DEFAULT_COMMAND, "build", "write", "analyze")
WORKER = "_worker"  # started by ro itself, and not listed
PROVIDER = "--provider"
OVERVIEW_LINES = (["--help"], ["-h"], ["help"])
GROUPS = ("Task", "Any run", "Set-up", "Knowledge", "Review", "Workflow")
OVERVIEW = """\
ro: one layer over Codex and Claude Code.

  ro "fix the failing test" --verify pytest     run a task, with fallback
  ro review                                     have the other model check it
  ro undo                                       take it back
  ro                                            start the prompt loop

{commands}

Common options: --provider codex,claude  --dry-run  --background  --json
`ro COMMAND --help` explains a command; `ro auto --help`, a task's options."""


class Route(NamedTuple):
    """A command line, with the words that name its command taken out."""

    path: tuple[str, ...]  # such as ("plan", "review")
    command: Command
    args: list[str]


def names() -> list[str]:
    modules = sorted(os.listdir(commands.__path__[0]))
    return [
        file[:-3].replace("_", "-")
        for file in modules
        if file.endswith(".py") and not file.startswith("_")
    ]


def dispatch(args: list[str]) -> int:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed, as by `2>&-`
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                errors="backslashreplace"
            )  # an ASCII locale, or a name that is not UTF-8
    if args == ["--version"]:
        output.show(f"ro {__version__}")
        return OK
    if args in OVERVIEW_LINES:
        output.show(overview())
        return OK
    if found := _help_route(args) or find(args):
        return run(found)
    _refuse_mistaken_command(args)
    return run(task_route(args))


def find(args: list[str]) -> Route | None:
    """The command that a line names, at any depth. Options before its name become its own."""
    known, misused = (*names(), WORKER), None
    for at in arguments.possible_first_words(args):
        if args[at] not in known:
            continue
        leading, route = args[:at], _route(args[at], args[at + 1 :])
        if arguments.are_options(leading, arguments.options_of(route.command)):
            return _with_leading(route, leading)
        # `ro --model X status` is wrong usage of that command, and no task. In `ro --verify build it`, it is a value.
        start = arguments.first_word(args, _task_options())
        if start == at or not arguments.are_options(args[:start], _task_options()):
            misused = _with_leading(route, leading)
    return misused


def is_about_ro(args: list[str]) -> bool:
    """Whether the line asks only for the version or the overview."""
    return args == ["--version"] or args in OVERVIEW_LINES


def task_route(args: list[str]) -> Route:
    return Route((DEFAULT_COMMAND,), load(DEFAULT_COMMAND), args)


def with_provider(args: list[str], provider: str) -> list[str]:
    """Add `--provider` if the line's command takes it and the line names none."""
    if is_about_ro(args) or _help_route(args):
        return args
    route = find(args) or task_route(args)
    known = arguments.options_of(route.command)
    given = {arguments.name_of(group[0]) for group in arguments.grouped(route.args, known)}
    if PROVIDER in given or PROVIDER not in known:
        return args
    return [f"{PROVIDER}={provider}", *args]


@cache
def load(name: str) -> Command:
    module = _module(name)
    if hasattr(module, "STANDS_FOR"):
        alias = _built(module.STANDS_FOR[0])
        alias.help = module.__doc__
        return alias
    return _built(name)


def stands_for(name: str) -> tuple[str, ...]:
    """The command and options that an alias means; nothing for any other command."""
    return getattr(_module(name), "STANDS_FOR", ())


def _built(name: str) -> Command:
    module = _module(name)
    app = getattr(module, "app", None) or new_app()
    if hasattr(module, "command"):
        app.command(name)(module.command)
    return cast(Command, typer.main.get_command(app))


def _module(name: str) -> ModuleType:
    return import_module(f"{commands.__name__}.{name.replace('-', '_')}")


def groups() -> dict[str, list[str]]:
    """The commands under their headings."""
    found: dict[str, list[str]] = {group: [] for group in GROUPS}
    for name in names():
        found[_module(name).GROUP].append(name)
    return found


def overview() -> str:
    import textwrap

    listing = [
        textwrap.fill(
            "  ".join(members),
            79,
            initial_indent=f"  {group:11}",
            subsequent_indent=" " * 13,
            break_on_hyphens=False,
        )
        for group, members in groups().items()
    ]
    return OVERVIEW.format(commands="\n".join(filter(None, listing)))


def run(route: Route) -> int:
    name = " ".join(("ro", *route.path))
    args = [*stands_for(route.path[0])[1:], *route.args]  # the typed ones come last, and so win
    try:
        return int(
            route.command.main(args, name, standalone_mode=False, help_option_names=arguments.HELP)
            or OK
        )
    except typer.TyperException as error:
        is_task = route.path[0] in TASK_COMMANDS and error.format_message().startswith(
            "No such option"
        )
        advice = " If it is part of the task, put `--` before the task." if is_task else ""
        raise RoError(f"{error.format_message()}\nSee `{name} --help`.{advice}") from error


def _task_options() -> arguments.Known:
    return arguments.options_of(load(DEFAULT_COMMAND))


def _route(name: str, args: list[str]) -> Route:
    return _innermost(Route((name,), load(name), args))


def _innermost(route: Route) -> Route:
    """Follow the line into subcommands. Options may stand before each name."""
    for at, command in _subcommands(route):
        leading = route.args[:at]
        if arguments.are_options(leading, arguments.options_of(command)):
            return _innermost(
                Route((*route.path, route.args[at]), command, leading + route.args[at + 1 :])
            )
    return route


def _subcommands(route: Route) -> Iterator[tuple[int, Command]]:
    """Each word that could name a subcommand, by its position."""
    for at in arguments.possible_first_words(route.args):
        word = route.args[at]
        if isinstance(route.command, TyperGroup) and word in route.command.commands:
            yield at, cast(Command, route.command.commands[word])
        elif route.path == ("flow", "run"):
            from ro.cli import flow_command

            if flow_command.exists(word):
                yield at, flow_command.load(word)


def _with_leading(route: Route, leading: list[str]) -> Route:
    """Like `ro-claude`, a leading `--provider` may stand before a command that asks no model.

    Set-up commands refuse it, since it would seem to spare the other host.
    """
    known = arguments.options_of(route.command)
    if (
        leading
        and PROVIDER not in known
        and getattr(_module(route.path[0]), "GROUP", "") != "Set-up"
    ):
        options = arguments.grouped(leading, known | {PROVIDER: True})
        leading = [
            arg for option in options if arguments.name_of(option[0]) != PROVIDER for arg in option
        ]
    return route._replace(args=leading + route.args)


def _help_route(args: list[str]) -> Route | None:
    """`ro help plan review` explains a command, while `ro help review the code` is a task."""
    if len(args) < 2 or args[0] != "help" or args[1] not in names():
        return None
    route = _route(args[1], args[2:])
    return None if route.args else route._replace(args=["--help"])


def _refuse_mistaken_command(args: list[str]) -> None:
    """For a line that names no command. After `--`, any words are a task."""
    groups = arguments.grouped(args, _task_options())
    words = [group[0] for group in groups if not group[0].startswith("-")]
    if not words:
        return
    # A shell makes `:review` of `$ro:review`.
    if of_chat := re.match(r"(?:[/$]ro)?:([a-z][\w-]{0,40})(?=\s|$)", words[0]):
        meant = "plan review" if of_chat[1] == "plan" else of_chat[1]
        raise RoError(
            f"`{of_chat[0]}` is typed in a chat. Did you mean `ro {meant}`?\n"
            f"To send it as a task: ro -- {of_chat[0]} ..."
        )
    if len(words) == 2 and words[0] == "help" and typos.is_bare_word(words[1]):
        raise RoError(
            f"No command `{words[1][:40]}`. `ro --help` lists them.\nTo send it as a task: ro -- help ..."
        )
    has_more = len(words) > 1 or ["-"] in groups or (groups[-1][0] == "--" and len(groups[-1]) > 1)
    if not has_more and ["--dry-run"] not in groups and typos.is_bare_word(words[0]):
        raise typos.bare_word_error(words[0], names())
    typos.refuse_near_miss(words[0], names())
