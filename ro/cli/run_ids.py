"""Tells a run's id from the first word of a follow-up."""

import re
from pathlib import Path

from ro.errors import RoError
from ro.runs import records

ID_LENGTH = 8
SURE_PREFIX = 4  # a shorter one often fits some run by chance


def begins_with_id(root: Path, words: list[str]) -> bool:
    """Whether the first word is meant as a run's id.

    `6`, `404`, `add` and `e2e` are hexadecimal too, yet more often begin a sentence.
    """
    if not words or not re.fullmatch("[0-9a-f]{1,8}", words[0].lower()):
        return False
    first, *rest = words
    is_known = bool(records.with_prefix(root, first))
    is_set_apart = len(rest) == 1 and (rest[0] == "-" or len(rest[0].split()) > 1)
    if not rest or is_set_apart:
        return is_known or not first.isalpha()
    is_mixed = not (first.isalpha() or first.isdigit())
    if len(first) >= SURE_PREFIX:
        # A mistyped id must not become a follow-up to another run.
        return is_known or is_mixed or len(first) == ID_LENGTH
    if is_known and is_mixed and len(rest) > 1:
        raise RoError(
            f"`{first}` may be an id or a word. Quote the follow-up, with `{first}` or after it."
        )
    return is_known and is_mixed


def is_surely_an_id(root: Path, word: str) -> bool:
    return len(word) >= SURE_PREFIX and bool(records.with_prefix(root, word))
