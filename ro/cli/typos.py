"""Refusing a line that was probably meant as a command, before it becomes a paid run."""

import re
import unicodedata
from collections.abc import Sequence

from ro.errors import RoError

# What git, the two CLIs and similar tools call our commands.
OTHER_NAMES = {
    "diff": "result --diff",
    "show": "result",
    "continue": "resume",
    "retry": "resume",
    "login": "doctor",
    "log": "history",
    "list": "history",
    "stop": "cancel",
    "revert": "undo",
    "version": "--version",
    "help": "--help",
}
# Scripts that put no space between words, as Unicode names their letters.
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "BOPOMOFO", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def is_bare_word(text: str) -> bool:
    """`@file`, `$skill` and a URL point at a task, and so are more than a word."""
    if len(text.split()) != 1 or text.startswith(("@", "$")) or "://" in text:
        return False
    return not any(unicodedata.name(char, "").startswith(UNSPACED) for char in text)


def bare_word_error(word: str, commands: Sequence[str]) -> RoError:
    name = re.sub(r"^[/$](ro:)?", "", word.strip().lower())
    near = _nearest(name, [*commands, *OTHER_NAMES], 0.6)
    advice = (
        f"Did you mean `ro {OTHER_NAMES.get(near, near)}`?" if near else "`ro --help` lists them."
    )
    return RoError(f"No command `{word[:40]}`. {advice}\nTo send it as a task: ro -- {word[:40]}")


def refuse_near_miss(word: str, commands: Sequence[str]) -> None:
    """For the first of several words."""
    if not word.replace("-", "").isalpha():
        return
    # A slip swaps, changes, drops or doubles a letter. `rewrite` or `trace` is just a word.
    similar = [
        name
        for name in commands
        if 0 <= len(name) - len(word) <= 1
        or re.fullmatch("".join(f"{letter}+" for letter in name), word)
    ]
    if near := _nearest(word.lower(), similar, 0.8):
        raise RoError(
            f"No command `{word}`. Did you mean `ro {near}`?\nTo send it as a task: ro -- {word} ..."
        )


def _nearest(word: str, names: Sequence[str], cutoff: float) -> str:
    import difflib

    return next(iter(difflib.get_close_matches(word, names, 1, cutoff)), "")
