"""The output contract: results on stdout, everything else on stderr, and all text harmless."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Sequence

from ro.errors import CANCELLED, FAILED, RoError

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Show control characters, which could rewrite the screen, as escapes."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def show(text: str) -> None:
    print(harmless(text), flush=True)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def result(as_json: bool, value: object, text: str) -> None:
    """Print a command's one result in the form that was asked for."""
    if as_json:
        show_json(value)
    elif text:
        show(text)


def show_markdown(text: str) -> None:
    """Rendered on a terminal, as it is in a pipe."""
    if not sys.stdout.isatty():
        return show(text)
    from ro.cli import markdown

    return markdown.show(harmless(text))


def say(text: str) -> None:
    """Progress or advice. A closed terminal must not stop the work."""
    with contextlib.suppress(OSError):
        sys.stderr.write(f"{harmless(text)}\n")
        sys.stderr.flush()


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns; the last is left ragged."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    sys.stderr.write(f"{harmless(question)} ")
    sys.stderr.flush()
    return sys.stdin.readline().strip()


def confirm(question: str, yes: bool = False) -> bool:
    """Ask, unless `--yes` answered already. Without a terminal that is the only way to agree."""
    if yes:
        return True
    if not can_ask():
        raise RoError(f"{question} There is no terminal to ask on; add --yes to agree.")
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def fail(args: Sequence[str], message: str, exit_code: int) -> int:
    say(f"ro: {message}")
    if "--json" in (args[: args.index("--")] if "--" in args else args):
        with contextlib.suppress(OSError):
            show_json(
                {"status": "cancelled" if exit_code == CANCELLED else "failed", "error": message}
            )
    return exit_code


def reader_left() -> int:
    """After `ro ... | head`: keep Python from complaining again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return FAILED
