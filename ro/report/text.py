"""Making other people's text fit to be passed on."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from ro import secrets

MAX_TEXT = 100_000

# Controls, characters that reorder or hide text, and bytes that are not UTF-8. Joiners stay: scripts need them.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def private(text: str) -> str:
    """Without secrets, and with `~` for the home folder. Lines keep their numbers."""
    return _home(Path.home()).sub("~", secrets.mask(text))


def name(folder: Path) -> str:
    """The home folder's own name is the user's."""
    return private(str(folder)).rpartition("/")[2]


def shown(value: Any) -> Any:
    """A JSON value with each string private and within the limit."""
    if isinstance(value, str):
        # Masked before it is cut, since half a secret is no longer recognised.
        text = private(value[: MAX_TEXT + secrets.MAX_KEY_CHARS])
        if len(value) > MAX_TEXT:
            text = f"{text[:MAX_TEXT]}\n\n[Cut here: {len(value) - MAX_TEXT:,} more characters are not shown.]"
        return text.replace("\r\n", "\n")
    if isinstance(value, dict):
        return {key: shown(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown(item) for item in value]
    return value


def visible(html: str) -> str:
    """Spell out what would be unseen. For HTML that has no foreign text in its title or attributes."""
    return _UNSEEN.sub(lambda found: f"<mark>U+{ord(found[0]):04X}</mark>", html)


@cache
def _home(folder: Path) -> re.Pattern[str]:
    names = sorted({str(folder), os.path.realpath(folder)} - {"/"}, key=len, reverse=True)
    # Not the end of a longer path, an address or a closing tag; but it may follow `\n`, a colour code or `-I`.
    start = r"(?:(?<![\w.~<-])|(?<=\\[nt])|(?<=\dm)|(?<=-[IL]))"
    either = "|".join(f"{name}(?<={start}{name})" for name in map(re.escape, names))
    return re.compile(rf"(?:{either or '(?!)'})(?![\w-]|\.\w)")
