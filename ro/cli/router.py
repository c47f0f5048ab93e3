"""Deciding which command a line names, and running it."""

import io
import os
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


def names() -> list[str]:
    modules = sorted(os.listdir(commands.__path__[0]))
    return [file[:-3].replace("_", "-") for file in modules if file.endswith(".py") and not file.startswith("_")]


def dispatch(args: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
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
    at = _first_word(args)
    if at is None:
        return DEFAULT_COMMAND, args
    if args[at] in names():
        return args[at], args[:at] + args[at + 1 :]
    if args[at] == "help" and len(args) == 2 and args[1] in names():
        return args[1], ["--help"]
    _refuse_typo(args[at], alone=_first_word(args[at + 1 :]) is None)
    return DEFAULT_COMMAND, args


def with_provider(args: list[str], provider: str) -> list[str]:
    """Add `--provider` if the line's command takes it and the line names none."""
    at = _first_word(args)
    if args in (["--version"], ["--help"], ["-h"], ["help"]) or any(a.startswith("--provider") for a in args):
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


def overview() -> str:
    groups: dict[str, list[str]] = {}
    for name in names():
        if group := _module(name).GROUP:
            groups.setdefault(group, []).append(name)
    return output.table([(group, " ".join(members)) for group, members in groups.items()])


def _run(name: str, args: list[str]) -> int:
    try:
        return int(load(name).main(args, prog_name=f"ro {name}", standalone_mode=False) or OK)
    except typer.TyperException as error:
        raise RoError(f"{error.format_message()}\nSee `ro {name} --help`.") from error


def _first_word(args: list[str]) -> int | None:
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

    if near := difflib.get_close_matches(word.lower(), [*names(), "help", "version"], 1, 0.72 if alone else 0.8):
        meant = "--version" if near == ["version"] else near[0]
        raise RoError(f"No command `{word}`. Did you mean `ro {meant}`?\nTo send it as a task: ro -- {word} ...")
