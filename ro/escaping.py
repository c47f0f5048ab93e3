"""Spells out the characters with which other people's text could rewrite a screen or hide words.

The edit hook imports this, so it must stay light.
"""

import os
import re

# Control characters but for tab and newline, and those that reverse the direction of text.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
# What takes no room, and bytes that are not UTF-8. Joiners stay, since many scripts need them.
_INVISIBLE = (
    "\xad\u061c\u200b\u200e\u200f\u2028\u2029\u2060-\u206f\ufeff\ufff9-\ufffb"
    "\ud800-\udfff\U000e0000-\U000e007f"
)


def escape_controls(
    text: str, *, one_line: bool = False, invisible_too: bool = False, template: str = ""
) -> str:
    """Replace each control character with its Python escape, such as `\\x1b`.

    `one_line` escapes newlines too. A `template` such as `U+{:04X}` spells the code instead.
    """

    def spell(found: re.Match[str]) -> str:
        if template:
            return template.format(ord(found[0]))
        return ascii(found[0])[1:-1]

    characters = _CONTROLS
    if one_line:
        characters += "\n"
    if invisible_too:
        characters += _INVISIBLE
    return re.sub(f"[{characters}]", spell, text.replace("\r\n", "\n"))


def is_actions_log() -> bool:
    """Whether the runner of GitHub Actions reads what is printed."""
    return os.environ.get("GITHUB_ACTIONS") == "true"


def escape_for_output(text: str) -> str:
    """Escape control characters and, in GitHub Actions, what its runner would obey."""
    text = escape_controls(text)
    if not is_actions_log():
        return text
    # A command is `::name` after any indentation, or `##[name]` anywhere.
    return re.sub(r"(?m)^[^\S\n]*:(?=:)|#(?=#\[)", "\\g<0>\u200b", text)
