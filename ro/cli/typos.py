"""Refuses a line that was probably meant as a command, before it becomes a paid run."""

import re
import unicodedata
from collections.abc import Sequence

from ro.cli import arguments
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
MIN_PREFIX = 3  # letters, for a word to count as the start of a command
# Scripts that put no space between words, as Unicode names their letters.
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "BOPOMOFO", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def refuse_mistaken_command(
    args: list[str], task_options: arguments.KnownOptions, commands: Sequence[str]
) -> None:
    """Raise RoError if a line that names no command seems meant as one. After `--`, none is."""
    words = arguments.words_of(args, task_options)
    if not words:
        return
    _refuse_chat_command(words[0])
    if len(words) == 2 and words[0] == "help" and is_bare_word(words[1]):
        raise RoError(
            f"No command `{words[1][:40]}`. `ro --help` lists them.\n"
            "To send it as a task: ro -- help ..."
        )
    groups = arguments.grouped(args, task_options)
    has_words_after_dashes = groups[-1][0] == "--" and len(groups[-1]) > 1
    has_more = len(words) > 1 or ["-"] in groups or has_words_after_dashes
    if not has_more and ["--dry-run"] not in groups and is_bare_word(words[0]):
        raise bare_word_error(words[0], commands)
    _refuse_near_miss(words[0], commands)


def is_bare_word(text: str) -> bool:
    """Whether a text is one word and no more. `@file`, `$skill` and a URL point at a task."""
    if len(text.split()) != 1 or text.startswith(("@", "$")) or "://" in text:
        return False
    return not any(unicodedata.name(char, "").startswith(UNSPACED) for char in text)


def bare_word_error(word: str, commands: Sequence[str]) -> RoError:
    name = re.sub(r"^[/$](ro:)?", "", word.strip().lower())
    near = _guess_command(name, commands)
    advice = (
        f"Did you mean `ro {OTHER_NAMES.get(near, near)}`?" if near else "`ro --help` lists them."
    )
    return RoError(f"No command `{word[:40]}`. {advice}\nTo send it as a task: ro -- {word[:40]}")


def _guess_command(word: str, commands: Sequence[str]) -> str:
    """Return the name that a word misspells or shortens, or "". `refactor` is only a word."""
    names = [*commands, *OTHER_NAMES]
    for name in sorted(names, key=len):
        is_start = len(word) >= MIN_PREFIX and name.startswith(word)
        if is_start or word == f"{name}s" or sorted(word) == sorted(name):
            return name
    return _find_slip(word, names)


def _refuse_chat_command(word: str) -> None:
    # A shell makes `:review` of `$ro:review`.
    found = re.match(r"(?:[/$]ro)?:([a-z][\w-]{0,40})(?=\s|$)", word)
    if not found:
        return
    meant = "plan review" if found[1] == "plan" else found[1]
    raise RoError(
        f"`{found[0]}` is typed in a chat. Did you mean `ro {meant}`?\n"
        f"To send it as a task: ro -- {found[0]} ..."
    )


def _refuse_near_miss(word: str, commands: Sequence[str]) -> None:
    """Raise RoError if the first of several words is one slip away from a command."""
    if not word.replace("-", "").isalpha():
        return
    near = _find_slip(word, commands)
    if near:
        raise RoError(
            f"No command `{word}`. Did you mean `ro {near}`?\n"
            f"To send it as a task: ro -- {word} ..."
        )


def _find_slip(word: str, names: Sequence[str]) -> str:
    import difflib

    # A slip swaps, changes, drops or doubles a letter. `rewrite` or `trace` is just a word.
    similar = [
        name
        for name in names
        if 0 <= len(name) - len(word) <= 1
        or re.fullmatch("".join(f"{letter}+" for letter in name), word)
    ]
    return next(iter(difflib.get_close_matches(word.lower(), similar, 1, 0.8)), "")
