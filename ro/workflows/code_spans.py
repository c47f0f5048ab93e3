"""Quotes file names, test names and a model's words in a workflow's messages."""

from collections.abc import Iterable

from ro import templates

MAX_NAMED = 5


def quote(text: str) -> str:
    """Make a one-line code span of someone else's words, so that they cannot pass for our own."""
    line = " ".join(text.replace("`", "'").split())
    return f"`{line}`"


def quote_names(names: Iterable[str]) -> str:
    """Quote the first few names, and count the rest."""
    return templates.format_names([quote(name) for name in names], MAX_NAMED)
