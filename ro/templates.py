"""Rendering the jinja templates that ship inside the package."""

from functools import cache
from typing import TYPE_CHECKING

from ro import paths

if TYPE_CHECKING:
    from jinja2 import Environment


def render(name: str, /, **values: object) -> str:
    """Render a template by its path in the package, such as `prompts/task.md`. HTML is escaped."""
    return _environment().get_template(name).render(values)


def fenced(text: str) -> str:
    """Put text in a code fence that nothing in the text can close."""
    import re

    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text.rstrip()}\n{fence}"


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
