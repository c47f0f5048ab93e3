"""Converts between UTF-8 and the encoding in which Python reads file names and arguments here.

Models and hosts speak UTF-8 in any locale.
"""

import os


def as_path(text: str) -> str:
    """Return a path that came in JSON, as Python spells that file's name."""
    return os.fsdecode(_to_bytes(text))


def as_text(text: str) -> str:
    """Return text that has file names or arguments in it, as it reads in UTF-8."""
    return _to_bytes(text).decode(errors="replace")


def _to_bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of a surrogate pair
        return text.encode(errors="replace")
