"""The package's jinja templates, and formatting for phrases that are too small for one."""

import re
import time
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ro import paths

if TYPE_CHECKING:
    from jinja2 import Environment


def render(name: str, /, **values: object) -> str:
    """Render a template by its path in the package, such as `prompts/repair.md`.

    Values are escaped in HTML templates only.
    """
    return _environment().get_template(name).render(values)


def fence_code(text: str) -> str:
    """Put text in a code fence that nothing in the text can close."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}\n{text.rstrip()}\n{fence}"


def format_count(number: int, noun: str) -> str:
    """Format a number with its noun: "1 file", "1,200 files"."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number:,} {noun}s"


def format_dollars(amount: float) -> str:
    """Format money with its cents, and with what a small amount has beyond them: "$0.015"."""
    if amount < 1 and round(amount, 2) != amount:
        return f"${amount:.6f}".rstrip("0")
    return f"${amount:,.2f}"


def format_names(names: Sequence[str], most: int) -> str:
    """Join the first `most` names, and count the rest: "a, b and 3 more"."""
    listed = ", ".join(names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most} more"
    return listed


def format_day_and_time(moment: float) -> str:
    """Format a Unix time in the local zone: "Mar 01 14:30"."""
    return time.strftime("%b %d %H:%M", time.localtime(moment))


def format_time(moment: float) -> str:
    """Format a Unix time in the local zone, with the date unless it is today."""
    local = time.localtime(moment)
    if local[:3] == time.localtime()[:3]:
        return time.strftime("%H:%M", local)
    return format_day_and_time(moment)


def format_span(seconds: float) -> str:
    """Format a length of time roughly: "40 s", "12 min", "2 h 5 min", "3 days"."""
    minutes = int(seconds // 60)
    if minutes < 1:
        return f"{max(0, seconds):.0f} s"
    if minutes < 60:
        return f"{minutes} min"
    if minutes < 48 * 60:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes // (24 * 60)} days"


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
    environment.filters["fenced"] = fence_code
    return environment
