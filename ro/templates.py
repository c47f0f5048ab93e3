"""Putting values into words: the jinja templates in the package, and the phrases that are too small for one."""

import re
import time
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ro import paths

if TYPE_CHECKING:
    from jinja2 import Environment


def render(name: str, /, **values: object) -> str:
    """Render a template by its path in the package, such as `prompts/repair.md`. HTML is escaped."""
    return _environment().get_template(name).render(values)


def fenced(text: str) -> str:
    """Put text in a code fence that nothing in the text can close."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text.rstrip()}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Sequence[str], most: int) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def day_and_time(moment: float) -> str:
    return time.strftime("%b %d %H:%M", time.localtime(moment))


@cache
def _environment() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(paths.PACKAGE),
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(paths.state_dir("cache"))),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html"]),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["fenced"] = fenced
    return environment
