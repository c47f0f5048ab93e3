"""Finding a model's quote in a text, although models lay code out anew and leave parts of it out."""

import re
from collections.abc import Callable, Iterator

from ro import secrets

LEAST_CHARACTERS = 3

_MASK = secrets.ANY_PLACEHOLDER
_WORD = "[A-Za-z0-9_]+"
_MARKS = "'\"`‘’“”"
_CLOSERS = ")]}>"
_DOTS = r"(?:\.\.\.|…)"
_LINE_OF_DOTS = rf"(?m)^[ \t]*(?:#|//|/\*)?[ \t]*{_DOTS}[ \t]*(?:\*/)?[ \t]*$"
_ANY_DOTS = rf"{_LINE_OF_DOTS}|/\*\s*{_DOTS}\s*\*/|\[{_DOTS}\]|,?\s?{_DOTS},?"
_SPACE = r"\s|\\\r?\n|\xc2\xa0"
# What breaking a long line adds to the code, by the signs that it could be mistaken for.
_WRAPPING = {"(": r"\(\r?\n", ")": r"\n[ \t]*+\)", _MARKS: r"""['"]\r?\n\s*+[frb]{0,2}['"]"""}
_COMMENTS = {
    "#": "#++",
    "/": "//[/!]?+",
    "*": r"\*(?!/)",
    "-": "--",
    ";": ";++",
}  # each line's mark, by its first sign
_WRAPPING |= {sign: rf"\n[ \t]*+{mark}[ \t]" for sign, mark in _COMMENTS.items()}


def places(text: bytes, quote: str, side: str) -> list[tuple[int, int]]:
    """The first and last line of each occurrence. `side` is the mark that the text's lines have in a diff."""
    for dots in (_LINE_OF_DOTS, _ANY_DOTS):  # inline dots may be the code's own
        for reading in dict.fromkeys(_readings(quote, side)):
            if found := list(_occurrences(text, re.split(dots, reading))):
                return found
    return []


def _readings(quote: str, side: str) -> Iterator[str]:
    """As it is; out of its backticks; without the marks of a diff, listing or comment; and with `\\n` as a break."""
    yield quote
    quote = re.sub(r"\A\s*```\w*\n", "", quote).strip().strip("`")
    yield quote
    other_side = "-" if side == "+" else "+"
    yield "\n".join(
        line.removeprefix(side) for line in quote.split("\n") if not line.startswith(other_side)
    )
    yield re.sub(r"(?m)^[ \t]*\d+[:|\t→ ]", "", quote)
    yield re.sub(rf"\n[ \t]*(?:{'|'.join(_COMMENTS.values())})[ \t]", "\n", quote)
    yield re.sub(r"\\[nrt]", "\n", quote)


def _occurrences(text: bytes, passages: list[str]) -> Iterator[tuple[int, int]]:
    """Of these passages in this order, with any text between them."""
    plain = re.sub(rf"{_MASK}|\s", "", "".join(passages))
    if not re.search(r"\w", plain) or len(plain) < LEAST_CHARACTERS:
        return
    words = re.findall(_WORD, re.sub(_MASK, " ", " ".join(passages)))
    if not all(
        word.encode() in text for word in set(words)
    ):  # far quicker than to compile a pattern
        return
    first, *rest = (_pattern(tokens) for tokens in map(_tokens, passages) if tokens)
    latest = [(-1, -1)] * len(
        rest
    )  # kept, so that many beginnings do not each search the whole text
    line_of_start, line_of_end = _line_counter(text), _line_counter(text)
    for found in first.finditer(text):
        end = found.end()
        for index, passage in enumerate(rest):
            if latest[index][0] < end:
                if not (later := passage.search(text, end)):
                    return
                latest[index] = later.span()
            end = latest[index][1]
        yield line_of_start(found.start()), line_of_end(end)


def _line_counter(text: bytes) -> Callable[[int], int]:
    """From an offset to its line, for offsets that only grow."""
    line, counted = 1, 0

    def line_of(offset: int) -> int:
        nonlocal line, counted
        line += text.count(b"\n", counted, offset)
        counted = offset
        return line

    return line_of


def _tokens(passage: str) -> list[str]:
    """Words and single signs, less the backslashes and commas that only layout calls for."""
    passage = re.sub(rf"(?m)\\(?=[{_MARKS}]|\s*$)", "", passage)
    passage = re.sub(rf",(?=\s*(?:[{re.escape(_CLOSERS)}]|\Z))", "", passage)
    return re.findall(rf"{_MASK}|{_WORD}|\S", passage)


def _pattern(tokens: list[str]) -> re.Pattern[bytes]:
    first, *rest = tokens
    parts = [_token_pattern(first)]
    for token in rest:
        layout = [added for signs, added in _WRAPPING.items() if token not in signs]
        layout += [_SPACE, ","] if token in _CLOSERS else [_SPACE]
        parts.append(f"(?:{'|'.join(layout)})*+{_token_pattern(token)}")
    return re.compile("".join(parts).encode(errors="replace"))


def _token_pattern(token: str) -> str:
    if re.fullmatch(
        _MASK, token
    ):  # a quote is masked by itself, so it may have a mask where the file needs none
        return rf"""(?>{_MASK}|(?<=['"])[^\s'"]{{1,200}}+|[\w+/=.-]{{1,200}}+)"""
    if token in _MARKS:
        return rf"\\?(?:{'|'.join(_MARKS)})"
    return re.escape(token.encode(errors="replace").decode())
