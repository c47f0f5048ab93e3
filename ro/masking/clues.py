"""Quick tests for the places in a text that may hold a secret, and so are worth a closer look."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ro.masking.patterns import LONG_TEXT_CHARS, Span, compiled

MAX_LINE_CHARS = 400  # a longer line is data, and no command or sentence

# The clues, by a letter that they share, so that one search finds them all.
_CLUES = {
    "p": ("pass", "pw", "psk", "_pat", "appid", "crypt", "smtp", "ftp", "new pdo", " /p "),
    "k": ("key", "token"),
    "u": ("auth", "user", "securestring", "sudo -s"),
    "c": ("secret", "credential", "connect"),
    "l": ("salt", "login", "mysqli", "sql"),
    "d": ("identified", "admin"),
    "-": (" -p", " -u ", " -w ", " -a ", " -k "),
}
# What must follow the clues that are mostly part of another word, or have no value in sight.
_CONDITIONS = {
    "pass": r"(?!ed\b|es\b|ing\b|(?<![\w.-]pass)\r?\n|(?<=--- pass))",
    "_pat": r"\b",
    "appid": r"(?<=[?&]appid)(?==)",  # several web services call their key so
    "key": (
        r"(?!s\b(?!:)|word|error)"
        r"(?:(?<=[\w.-]key)|(?<=api key)|(?=[\w-]|\W{0,2} ?[:= ]>? ?\W{0,2}[\w+/=%$*!-]{16}))"
    ),
    "token": r"(?!s\b(?!:)|iz)",
    "auth": r"(?!ors?\b)",
    "connect": r"(?=\w{0,3}\()",
}
NAME_CLUES = frozenset(
    {*_CLUES["k"], "pass", "pw", "psk", "_pat", "appid", "auth", "secret", "salt"}
)
LOGIN_CLUES = frozenset(
    {"auth", "login", "credential", "connect", "new pdo", "mysqli", "identified", "securestring"}
)

# A string of one word, perhaps after a scheme such as `Token`. It is no key of a mapping, short
# word, plain name or placeholder.
_QUOTED = r"""(?x) QUOTE (?<![^\s()=,:{\[<>@|?*\#$bfruNL+\\-]QUOTE)
    (?! (?: [a-z]{0,8}+ | [a-z]*+[_.][a-z_]*+ ) QUOTE | \[masked )
    (?= (?: [A-Z][a-z]{2,11}+[ ](?=[^\sQUOTE]{20}) )?+
        ([^\sQUOTE\\]{6,200}+) (?:\\[rn])*+ \\?QUOTE (?:sv?|u8)?+ (?![\w:]|[ ]=>) )"""
# The pattern of each kind of literal, by a mark that it has. The group is the value.
_LITERALS = {
    **{quote: _QUOTED.replace("QUOTE", quote) for quote in "\"'`"},
    'R"(': r'R"\((\S{6,200}?)\)"',
    "</": r">([^\s<>]{6,200}+)</",
    "${": r"\$\{\w{1,80}+:?-([^\s}]{6,200}+)\}",
}
# Long words, or a digit, a symbol or mixed case in what is no name, path, pattern or template.
_SUSPECT_LITERAL = r"""(?x)
      (?: [a-z]{2,20}+: )?+ (?: [a-z]{9,}+$ | [a-z]{4,}+[.-][a-z]{4,}+[.-][a-z]{4,}+[a-z.-]*+$ )
    | (?! [a-z]*+[_./-][a-z_./:-]*+\d{0,3}+[a-z_./:-]*+$ (?<![a-z]{4}\d\d) | [A-Z_]++$ | https?:
        | [\d\W]++$ | (?:\#|0x)[\dA-Fa-f]++$ | \$?\{[a-z:]{2} | \[\w-\w )
      (?: \D*+\d | .*? (?: [a-z][A-Z][a-z]?[A-Z] | [A-Z]{2}[a-z][A-Z] | \w[!\#%&*+?@^~] ) )"""

# A digit or a symbol inside a word.
_ODD_CHARACTER = r"[\d!@#%^+](?:(?<=[A-Za-z].)|(?<=[A-Za-z][_&*?$-].)|(?<=\d)[A-Za-z])"
_LONG_WORD = r"[ :%>][A-Za-z-]{9,}+(?!\S)"
# A line that may name a value on another line: a table's header, or a field of a record.
_HEADER = r"[|\w ]++[,|\t;] ?\w[\w ,|\t;-]*+(?<!,)\r?$|\s*+(?:name|key): \S++\r?$"
# A word on the next line, or the one after a block's start, and nothing else.
LONE_WORD = r"""(?:\n[ \t]*+\w++: [|>]-?\r?)?\n[ \t]*+(?:- )?([^\s"'`]{6,400}+)\r?(?:\n|$)"""
# One of these makes a line prose or code, and no command.
_NOT_IN_COMMANDS = """the a an is are was be to of and or in as for that this it not if when with by
    can will import return from raise class def type var const let new else except only but
    # = == += || && * // /**"""
_STOP_WORDS = frozenset(_NOT_IN_COMMANDS.split())


class Clue(NamedTuple):
    """A plain string in a text, such as `pass`, that has to do with secrets."""

    end: int
    word: str


class SuspectLine(NamedTuple):
    span: Span
    may_be_command: bool


def find_clues(lower: str) -> list[Clue]:
    """Return the clues in a text, in order."""
    clues = []
    for letter, words in _CLUES.items():
        if len(lower) >= LONG_TEXT_CHARS or any(word in lower for word in words):
            matches = _clue_pattern(letter).finditer(lower)
            clues += [Clue(found.end(), found[found.lastindex or 0]) for found in matches]
    return sorted(clues)


@cache
def _clue_pattern(letter: str) -> re.Pattern[str]:
    """Return a pattern that captures a clue. It starts with a literal, which makes it quick."""
    branches = []
    for word in _CLUES[letter]:
        rest = word.partition(letter)[2]
        branches.append(f"{rest}(?<=({word})){_CONDITIONS.get(word, '')}")
    return compiled(f"{letter}(?:{'|'.join(branches)})")


def find_suspect_literals(text: str) -> list[Span]:
    """Return the values of the strings, XML elements and shell defaults that may be secrets."""
    literals: list[re.Match[str]] = []
    for mark, pattern in _LITERALS.items():
        if len(text) >= LONG_TEXT_CHARS or _has_mark(text, mark):
            literals += compiled(pattern).finditer(text)
    if not literals:
        return []
    is_suspect = compiled(_SUSPECT_LITERAL).match
    return [literal.span(1) for literal in literals if is_suspect(literal[1])]


def _has_mark(text: str, mark: str) -> bool:
    if mark == "'":
        return text.count(mark) > 1  # one alone is an apostrophe
    return mark in text


def find_suspect_lines(text: str, clues: list[Clue]) -> Iterator[SuspectLine]:
    """Yield the lines with a clue that may have a secret without quotes on or next to them."""
    end = -1
    for clue in clues:
        if clue.end <= end:
            continue
        start = text.rfind("\n", 0, clue.end) + 1
        end = text.find("\n", clue.end)
        if end < 0:
            end = len(text)
        line = text[start:end]
        if len(line) > MAX_LINE_CHARS:
            continue
        if "<<" in line or (" -" in line and compiled(r" --?[A-Za-z]").search(line)):
            yield SuspectLine((start, end), may_be_command=True)
        elif " = " not in line and not _has_call(line):
            may_be_command = _STOP_WORDS.isdisjoint(line.lower().split())
            if _has_odd_word(line, may_be_command) or _may_be_heading(text, line, end):
                yield SuspectLine((start, end), may_be_command)


def _has_call(line: str) -> bool:
    return "(" in line and bool(compiled(r"\((?<=[\w\]]\()").search(line))


def _has_odd_word(line: str, may_be_command: bool) -> bool:
    if len(line.split(maxsplit=1)) < 2:  # the clue and the secret are two words
        return False
    if compiled(_ODD_CHARACTER).search(line):
        return True
    return may_be_command and bool(compiled(_LONG_WORD).search(line))


def _may_be_heading(text: str, line: str, end: int) -> bool:
    if line.rstrip().endswith((":", "=", "|", ">")) and compiled(LONE_WORD).match(text, end):
        return True
    return "/" not in line and bool(compiled(_HEADER).match(line))
