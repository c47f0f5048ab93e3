"""Writes docs/limits.md from the code: .tools/venv/bin/python -m tests.manual.limits

In the template, `{unit source}` stands for a figure. The source is a constant's dotted name below
`ro`, or a setting's key in backticks. The unit is `size`, `megabytes`, `time`, `share`, `count` or
a noun.
"""

import pkgutil
import re
from pathlib import Path

from ro.config import settings
from tests.support.world import REPO

PAGE = REPO / "docs/limits.md"
TEMPLATE = Path(__file__).with_name("limits_template.md")
FIGURE = re.compile(r"\{(\w+) ([^{}]+)\}")
BYTES = {"GiB": 2**30, "MiB": 2**20, "MB": 10**6, "KB": 1000, "KiB": 2**10}
SECONDS = {"day": 24 * 3600, "hour": 3600, "minute": 60}


def format_size(size):
    for unit, factor in BYTES.items():
        if size % factor == 0:
            return f"{size // factor:,} {unit}"
    return f"{size:,} bytes"


def format_time(seconds):
    unit = next((unit for unit, factor in SECONDS.items() if seconds % factor == 0), "second")
    number = seconds / SECONDS.get(unit, 1)
    return f"{number:g} {unit}{'s' * (number != 1)}"


def format_figure(unit, value):
    match unit:
        case "size":
            return format_size(value)
        case "megabytes":
            return format_size(value * BYTES["MiB"])
        case "time":
            return format_time(value)
        case "share":
            return f"{value * 100:g} percent"
        case "count":
            return f"{value:,}"
    return f"{value:,} {unit}"


def fill(placeholder):
    unit, source = placeholder.groups()
    if source.startswith("`"):
        default = settings.all_settings()[source.strip("`")].default
        return f"{format_figure(unit, default)} ({source})"
    name, _, key = source.removesuffix("]").partition("[")
    value = pkgutil.resolve_name(f"ro.{name}")
    return format_figure(unit, value[key] if key else value)


def render():
    return FIGURE.sub(fill, TEMPLATE.read_text())


if __name__ == "__main__":
    PAGE.write_text(render())
