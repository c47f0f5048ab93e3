"""Finds a model's quote in a text, although models lay code out anew and leave parts of it out."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ro import masking

MIN_CHARACTERS = 3

_MASK = masking.ANY_PLACEHOLDER
_WORD = "[A-Za-z0-9_]+"
_QUOTE_MARKS = "'\"`‘’“”"
_CLOSERS = ")]}>"
_DOTS = r"(?:\.\.\.|…)"
_LINE_OF_DOTS = rf"(?m)^[ \t]*(?:#|//|/\*)?[ \t]*{_DOTS}[ \t]*(?:\*/)?[ \t]*$"
_ANY_DOTS = rf"{_LINE_OF_DOTS}|/\*\s*{_DOTS}\s*\*/|\[{_DOTS}\]|,?\s?{_DOTS},?"
_SPACE = r"\s|\\\r?\n|\xc2\xa0"
# The mark that begins each line of a comment, by its first sign.
_COMMENT_MARKS = {"#": "#++", "/": "//[/!]?+", "*": r"\*(?!/)", "-": "--", ";": ";++"}
# What breaking a long line adds to the code, by the signs that it could be mistaken for.
_LINE_BREAKS = {
    "(": r"\(\r?\n",
    ")": r"\n[ \t]*+\)",
    _QUOTE_MARKS: r"""['"]\r?\n\s*+[frb]{0,2}['"]""",
    **{sign: rf"\n[ \t]*+{mark}[ \t]" for sign, mark in _COMMENT_MARKS.items()},
}


class LineRange(NamedTuple):
    first: int
    last: int


def find_quote(text: bytes, quote: str, side: str) -> list[LineRange]:
    """Return the lines of each occurrence. `side` is the mark of the text's lines in a diff."""
    for dots in (_LINE_OF_DOTS, _ANY_DOTS):  # inline dots may be the code's own
        for variant in dict.fromkeys(_variants(quote, side)):
            found = list(_find_passages(text, re.split(dots, variant)))
            if found:
                return found
    return []


def _variants(quote: str, side: str) -> Iterator[str]:
    """Yield the quote as it is, and then without each thing that a model may have added."""
    yield quote
    # Backticks.
    quote = re.sub(r"\A\s*```\w*\n", "", quote).strip().strip("`")
    yield quote
    # The marks of a diff, and the lines of its other side.
    other_side = "-" if side == "+" else "+"
    lines = [line for line in quote.split("\n") if not line.startswith(other_side)]
    yield "\n".join(line.removeprefix(side) for line in lines)
    # The line numbers of a listing.
    yield re.sub(r"(?m)^[ \t]*\d+[:|\t→ ]", "", quote)
    # The marks of a comment that was wrapped anew.
    yield re.sub(rf"\n[ \t]*(?:{'|'.join(_COMMENT_MARKS.values())})[ \t]", "\n", quote)
    # Escapes in place of line breaks.
    yield re.sub(r"\\[nrt]", "\n", quote)


def _find_passages(text: bytes, passages: list[str]) -> Iterator[LineRange]:
    """Yield each place that has these passages in this order, with any text between them."""
    plain = re.sub(rf"{_MASK}|\s", "", "".join(passages))
    if not re.search(r"\w", plain) or len(plain) < MIN_CHARACTERS:
        return
    # This is far quicker than to compile a pattern.
    words = re.findall(_WORD, re.sub(_MASK, " ", " ".join(passages)))
    if not all(word.encode() in text for word in set(words)):
        return

    first, *rest = (_compile(tokens) for tokens in map(_tokenize, passages) if tokens)
    # Each later passage's last match is kept, so that not every beginning searches the whole text.
    last_matches: dict[int, re.Match[bytes]] = {}
    line_of_start = _line_counter(text)
    line_of_end = _line_counter(text)
    for found in first.finditer(text):
        end = found.end()
        for index, pattern in enumerate(rest):
            match = last_matches.get(index)
            if not match or match.start() < end:
                match = pattern.search(text, end)
                if not match:
                    return
                last_matches[index] = match
            end = match.end()
        yield LineRange(line_of_start(found.start()), line_of_end(end))


def _line_counter(text: bytes) -> Callable[[int], int]:
    """Return a function from an offset to its line, for offsets that only grow."""
    line = 1
    counted = 0

    def line_of(offset: int) -> int:
        nonlocal line, counted
        line += text.count(b"\n", counted, offset)
        counted = offset
        return line

    return line_of


def _tokenize(passage: str) -> list[str]:
    """Split into words and single signs, less the backslashes and commas that are only layout."""
    passage = re.sub(rf"(?m)\\(?=[{_QUOTE_MARKS}]|\s*$)", "", passage)
    passage = re.sub(rf",(?=\s*(?:[{re.escape(_CLOSERS)}]|\Z))", "", passage)
    return re.findall(rf"{_MASK}|{_WORD}|\S", passage)


def _compile(tokens: list[str]) -> re.Pattern[bytes]:
    """Return a pattern for these tokens, with any layout between them."""
    first, *rest = tokens
    parts = [_token_pattern(first)]
    for token in rest:
        layout = [added for signs, added in _LINE_BREAKS.items() if token not in signs]
        layout.append(_SPACE)
        if token in _CLOSERS:
            layout.append(",")
        parts.append(f"(?:{'|'.join(layout)})*+{_token_pattern(token)}")
    return re.compile("".join(parts).encode(errors="replace"))


def _token_pattern(token: str) -> str:
    # A quote is masked by itself, so it may have a mask where the file needs none.
    if re.fullmatch(_MASK, token):
        return rf"""(?>{_MASK}|(?<=['"])[^\s'"]{{1,200}}+|[\w+/=.-]{{1,200}}+)"""
    if token in _QUOTE_MARKS:
        return rf"\\?(?:{'|'.join(_QUOTE_MARKS)})"
    return re.escape(token.encode(errors="replace").decode())
