"""What the rules share."""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int]

PLACEHOLDER_START = "[masked"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile at first use, and never again: the cache in `re` is slower, and forgets."""
    return re.compile(pattern, re.ASCII)


def occurrences(needle: str, text: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))


def words_of(name: str) -> list[str]:
    """In lower case, whatever style the name is in."""
    return [word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]
