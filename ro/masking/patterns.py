"""Helpers for searching text, shared by the masking rules."""

import re
from collections.abc import Iterator
from functools import cache

# Where a stretch of text starts and ends, as `re.Match.span` gives it.
Span = tuple[int, int]

# In a shorter text, compiling a pattern takes longer than several plain searches.
LONG_TEXT_CHARS = 2**11


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern at its first use only. The cache in `re` is slower, and forgets."""
    return re.compile(pattern, re.ASCII)


def find_all(needle: str, text: str) -> Iterator[Span]:
    """Yield each occurrence of a plain string."""
    start = text.find(needle)
    while start >= 0:
        end = start + len(needle)
        yield start, end
        start = text.find(needle, end)


def split_words(name: str) -> list[str]:
    """Return the words of an identifier in lower case, whatever style it is written in."""
    return [word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]
