"""Telling what a task asks for from what it only quotes."""

import re

END_CHARS = 2000  # of a long task, only this much of each end is read

_CODE_LINE = r"""(?m)^(?:[ \t]++(?![-*] )|[#@]|//|\"{3}|(?:from \S+ )?import )"""
_GIVEN_A_VALUE = r"\b(?:set|rename|change|switch|flip) (?:the )?(\S+) (?:\w+ )?(?:to|from) "


def passages(task: str) -> list[str]:
    """The whole task, and each end unless it is code: the request stands before or after what was pasted."""
    task = task.strip("\n").rstrip()
    start, end = task[:END_CHARS], task[-END_CHARS:]
    opening, closing = start, ""
    if "\n" in task:
        first_line = re.sub(r"\A#+ (?=.*\n\n)", "", start).partition("\n")[
            0
        ]  # a title is no comment
        opening = _prose(first_line)
        closing = _prose(re.split(r"\n\s*\n|```", end)[-1]) or _prose(end.rpartition("\n")[2])
    whole = task if len(task) <= 2 * END_CHARS else f"{start}\n{end}"
    return [whole, re.split(r"[.?!]\s", opening, maxsplit=1)[0], closing]


def variables(task: str) -> str:
    """Words that name a thing to edit and not a subject, as in "set debug to false"."""
    return " ".join(re.findall(_GIVEN_A_VALUE, task[:END_CHARS].lower()))


def _prose(text: str) -> str:
    """The text, or "" for code: that is indented, commented or thick with signs."""
    bare = re.sub(r"`[^`\n]*`", "word", text).removesuffix(":")
    is_code = re.search(_CODE_LINE, bare) or 2 * sum(map(bare.count, "()[]{}=_;:<>")) > len(
        bare.split()
    )
    return "" if is_code else text
