"""Prints results on stdout and all else on stderr, with control characters escaped."""

import contextlib
import json
import os
import sys
from collections.abc import Sequence

from ro.errors import CANCELLED, FAILED, RoError
from ro.escaping import escape_controls, escape_for_output


def show(text: str) -> None:
    print(escape_for_output(text), flush=True)


def show_json(value: object) -> None:
    # The same JSON, in which the runner of GitHub Actions finds no command.
    print(json.dumps(value, indent=2).replace("##[", "#\\u0023["), flush=True)


def result(as_json: bool, value: object, text: str) -> None:
    """Print a command's one result in the form that was asked for."""
    if as_json:
        show_json(value)
    elif text:
        show(text)


def show_markdown(text: str) -> None:
    """Print Markdown: rendered on a terminal, and as it is in a pipe."""
    if not sys.stdout.isatty():
        return show(text)
    from ro.cli import markdown

    return markdown.show(escape_controls(text))


def say(text: str) -> None:
    """Print progress or advice. A closed terminal must not stop the work."""
    with contextlib.suppress(OSError):
        sys.stderr.write(f"{escape_for_output(text)}\n")
        sys.stderr.flush()


def table(rows: Sequence[Sequence[str]]) -> str:
    """Align the rows in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    sys.stderr.write(f"{escape_controls(question)} ")
    sys.stderr.flush()
    return sys.stdin.readline().strip()


def confirm(question: str, yes: bool = False) -> bool:
    """Ask, unless `--yes` answered already. Without a terminal that is the only way to agree."""
    if yes:
        return True
    if not can_ask():
        raise RoError(f"{question} There is no terminal to ask on; add --yes to agree.")
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def fail(message: str, exit_code: int, as_json: bool) -> int:
    """Print why a command failed, and return its exit code."""
    say(f"ro: {message}")
    if as_json:
        status = "cancelled" if exit_code == CANCELLED else "failed"
        with contextlib.suppress(OSError):
            show_json({"status": status, "error": message})
    return exit_code


def reader_left() -> int:
    """Return the exit code after `ro ... | head`, and keep Python from complaining too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return FAILED
