"""Makes other people's text fit for a page that may be passed on."""

import os
import re
from functools import cache
from pathlib import Path
from typing import TypeVar

from ro import codec, escaping, masking

T = TypeVar("T")

MAX_TEXT = 100_000
MAX_QUOTE = 60
_MARK = "<mark>U+{:04X}</mark>"


def redact(text: str) -> str:
    """Mask secrets, and put `~` for the home folder. Lines keep their numbers."""
    return _home_pattern(Path.home()).sub("~", masking.mask(text))


def redact_and_cut(text: str) -> str:
    """Redact a text, and cut it to the limit for one text on a page."""
    # It is masked before it is cut, since half a secret is no longer recognised.
    redacted = redact(text[: MAX_TEXT + masking.MAX_KEY_CHARS])
    excess = len(text) - MAX_TEXT
    if excess > 0:
        note = f"[Cut here: {excess:,} more characters are not shown.]"
        redacted = f"{redacted[:MAX_TEXT]}\n\n{note}"
    return redacted.replace("\r\n", "\n")


def shorten(redacted: str, most: int) -> str:
    """Cut a text that is redacted already to this many characters, and show that it was."""
    if len(redacted) > most:
        return f"{redacted[:most]}…"
    return redacted


def quote(redacted: str, most: int = MAX_QUOTE) -> str:
    """Mark a text as code within one of our sentences, so that it cannot pass for our words."""
    inside = shorten(redacted.replace("`", "'"), most)
    return f"`{inside}`"


def redact_record(record: T) -> T:
    """Return a record with each of its strings, at any depth, redacted and cut."""
    return codec.decode(type(record), masking.map_strings(codec.encode(record), redact_and_cut))


def redact_folder_name(folder: Path) -> str:
    """Return a folder's name, or `~` for the home folder, whose name is the user's."""
    return redact(str(folder)).rpartition("/")[2]


def mark_invisible(html: str) -> str:
    """Spell out the characters that would be unseen.

    The HTML must have no foreign text in its title or its attributes, where markup cannot stand.
    """
    html = html.replace("\r", _MARK.format(ord("\r")))  # also at a line's end, which a diff needs
    return escaping.escape_controls(html, invisible_too=True, template=_MARK)


@cache
def _home_pattern(home: Path) -> re.Pattern[str]:
    names = sorted({str(home), os.path.realpath(home)} - {"/"}, key=len, reverse=True)
    # It is not the end of a longer path, an address or a closing tag. But it may follow `\n`, a
    # colour code or `-I`.
    start = r"(?:(?<![\w.~<-])|(?<=\\[nt])|(?<=\dm)|(?<=-[IL]))"
    either = "|".join(f"{name}(?<={start}{name})" for name in map(re.escape, names))
    return re.compile(rf"(?:{either or '(?!)'})(?![\w-]|\.\w)")
