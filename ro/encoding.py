"""Models and hosts speak UTF-8, whatever the encoding in which Python reads file names and arguments here."""

import os


def as_path(text: str) -> str:
    """A path out of JSON, as Python spells that file."""
    return os.fsdecode(_bytes(text))


def as_text(text: str) -> str:
    """Text with file names or arguments in it, as it reads in UTF-8."""
    return _bytes(text).decode(errors="replace")


def _bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of a surrogate pair
        return text.encode(errors="replace")
