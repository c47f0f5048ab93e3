"""Deciding which command a line names, and running it."""

import io
import os
import re
import sys
from importlib import import_module
from types import ModuleType
from typing import cast

import typer
from typer.core import TyperCommand, TyperGroup

from ro import __version__
from ro.cli import commands, output
from ro.cli.options import new_app
from ro.errors import OK, RoError

# Options that may stand before the command and take a value, which is then not the command.
VALUE_OPTIONS = (
    *("--provider", "--model", "--effort", "--access", "--verify", "--retries", "--timeout"),
    *("--plugin", "--context", "--share", "--memory-mode"),
)
DEFAULT_COMMAND = "auto"
TASK_COMMANDS = (DEFAULT_COMMAND, "build", "write", "analyze")
WORKER = "_worker"  # started by ro itself, and not listed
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


def names() -> list[str]:
    modules = sorted(os.listdir(commands.__path__[0]))
    return [file[:-3].replace("_", "-") for file in modules if file.endswith(".py") and not file.startswith("_")]


def dispatch(args: list[str]) -> int:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed, as by `2>&-`
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # an ASCII locale, or a name that is not UTF-8
    if args == ["--version"]:
        output.show(f"ro {__version__}")
        return OK
    if args in (["--help"], ["-h"], ["help"]):
        output.show(overview())
        return OK
    return _run(*split(args))


def split(args: list[str]) -> tuple[str, list[str]]:
    """The command and its arguments. A line that names none is a task."""
    at = first_word(args)
    if at is None:
        return DEFAULT_COMMAND, args
    if args[at] in (*names(), WORKER):
        return args[at], args[:at] + args[at + 1 :]
    if args[at] == "help" and len(args) == 2 and args[1] in names():
        return args[1], ["--help"]
    _refuse_typo(args[at], alone=first_word(args[at + 1 :]) is None)
    return DEFAULT_COMMAND, args


def with_provider(args: list[str], provider: str) -> list[str]:
    """Add `--provider` if the line's command takes it and the line names none."""
    at = first_word(args)
    if args in (["--version"], ["--help"], ["-h"], ["help"]) or any(a.startswith("--provider") for a in args):
        return args
    if len(args) == 2 and args[0] == "help":
        return args
    if at is not None and args[at] in names():
        command = load(args[at])
        if not any("--provider" in parameter.opts for parameter in command.params):
            return args
    return ["--provider", provider, *args]


def load(name: str) -> TyperCommand | TyperGroup:
    module = _module(name)
    app = getattr(module, "app", None) or new_app()
    if hasattr(module, "command"):
        app.command(name)(module.command)
    return cast(TyperCommand | TyperGroup, typer.main.get_command(app))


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
            "  ".join(members), 79, initial_indent=f"  {group:11}", subsequent_indent=" " * 13, break_on_hyphens=False
        )
        for group, members in groups().items()
    ]
    return OVERVIEW.format(commands="\n".join(filter(None, listing)))


def _run(name: str, args: list[str]) -> int:
    try:
        return int(load(name).main(args, prog_name=f"ro {name}", standalone_mode=False) or OK)
    except typer.TyperException as error:
        is_task = name in TASK_COMMANDS and error.format_message().startswith("No such option")
        advice = " If it is part of the task, put `--` before the task." * is_task
        raise RoError(f"{error.format_message()}\nSee `ro {name} --help`.{advice}") from error


def first_word(args: list[str]) -> int | None:
    skip = False
    for at, arg in enumerate(args):
        if arg == "--" and not skip:
            return None
        if not skip and not arg.startswith("-"):
            return at
        skip = not skip and arg in VALUE_OPTIONS
    return None


def _refuse_typo(word: str, alone: bool) -> None:
    """A near miss of a command must not become a paid run."""
    if not word.replace("-", "").isalpha():
        return
    import difflib

    # A slip swaps, changes, drops or doubles a letter. Before more words, `rewrite` or `trace` is just a word.
    known = [
        name
        for name in (*names(), "help", "version")
        if alone or 0 <= len(name) - len(word) <= 1 or re.fullmatch("".join(f"{letter}+" for letter in name), word)
    ]
    if near := difflib.get_close_matches(word.lower(), known, 1, 0.72 if alone else 0.8):
        meant = "--version" if near == ["version"] else near[0]
        raise RoError(f"No command `{word}`. Did you mean `ro {meant}`?\nTo send it as a task: ro -- {word} ...")
