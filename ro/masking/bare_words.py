"""Decides whether a word without quotes is a secret, by its shape and the words near it.

This covers notes, tables and values on a line of their own, and leaves commands to `commands`.
"""

from collections.abc import Iterator

from ro.masking import commands
from ro.masking.clues import LONE_WORD, SuspectLine
from ro.masking.hints import NAMES, Hint, admits, find_hints
from ro.masking.patterns import Span, compiled
from ro.masking.shapes import Shape, classify_shape
from ro.masking.values import is_expression, skip_user_name

MAX_ROW_CHARS = 1000

# A word that is more than letters and punctuation.
_ODD_WORD = r"""(?x) (?<!\S) \(? (?! [A-Za-z_.,:;-]++(?!\S) )
    ([^\s"'`(<>]{6,}?) (?= \)?[,;.]?(?:\s|$) )"""
_WORD_AND_NUMBER = r"(?:[a-z]++|[A-Z][a-z]++[_-])(?!(?:16|32|64|128|256|512)$)\d{2,}"
# The end of a line that announces a value on the next one.
_HEADING = r"(?:[:=|>]|<<\S+|- --[\w-]+)\s*$"
# A line of code that ends in a colon, and that a statement follows.
_BRANCH = r"[\s+-]*+(?:case|if|elif|else|while|for|except|def|class)\b"
_VALUE_ABOVE = r"""- (?:value|default): ([^\s"'`]{6,400}+)\r?\n$"""
_TABLE_HEADER = r"\|?[\w -]++(?P<separator>[,|\t;])[\w -]++(?:(?P=separator)[\w -]++)*+\|?\r?"


def find_secrets_near_line(text: str, line: SuspectLine) -> Iterator[Span]:
    """Yield the secrets among the words of a line, and those next to it that it names."""
    if line.may_be_command and commands.is_command(text, line.span):
        yield from commands.find_secrets_in_command(text, line.span)
    else:
        yield from _secrets_in_prose(text, line.span)
    yield from _secret_on_adjacent_line(text, line.span)
    yield from _secrets_in_columns(text, line.span)


def _secrets_in_prose(text: str, line: Span) -> Iterator[Span]:
    """Yield the odd words that follow a secret's name or a word about logging in."""
    for found in compiled(_ODD_WORD).finditer(text, *line):
        word = found[1]
        shape = classify_shape(word)
        is_numbered = shape is Shape.NUMBERED and compiled(_WORD_AND_NUMBER).fullmatch(word)
        if shape not in (Shape.PASSWORD, Shape.GENERATED) and not is_numbered:
            continue
        if compiled(commands.OPTION_OR_SETTING).match(word) or is_expression(word):
            continue
        hints = find_hints(text[line[0] : found.start()])
        if admits(hints - {Hint.SERVICE}, shape):
            yield found.span(1)


def _secret_on_adjacent_line(text: str, line: Span) -> Iterator[Span]:
    """Yield a lone word below a heading, or the `- value:` above a record's name."""
    start, end = line
    content = text[start:end]
    found = compiled(LONE_WORD).match(text, end)
    if content.lstrip().startswith(("name:", "key:")):
        found = compiled(_VALUE_ABOVE).search(text, max(0, start - MAX_ROW_CHARS), start)
    elif found and (compiled(_BRANCH).match(content) or not compiled(_HEADING).search(content)):
        return
    if not found:
        return
    span = skip_user_name(text, found.span(1))
    value = text[slice(*span)]
    if admits(find_hints(content) & NAMES, classify_shape(value)) and not is_expression(value):
        yield span


def _secrets_in_columns(text: str, line: Span) -> Iterator[Span]:
    """Yield the cells below each secret's name in this line, if it is a table's header."""
    header = compiled(_TABLE_HEADER).fullmatch(text, *line)
    if not header:
        return
    separator = header["separator"]
    columns = [find_hints(title) & NAMES for title in header[0].split(separator)]
    if not any(columns):
        return
    end = line[1]
    while row := compiled(r"\n([^\n]*+)").match(text, end, end + MAX_ROW_CHARS):
        cells = row[1].split(separator)
        if len(cells) != len(columns):
            return
        yield from _secrets_in_row(cells, columns, row.start(1))
        if compiled(_TABLE_HEADER).fullmatch(row[1]) and find_hints(row[1]) & NAMES:
            return  # it is read as a header in its turn, and no row must be read for each
        end = row.end()


def _secrets_in_row(cells: list[str], columns: list[set[Hint]], start: int) -> Iterator[Span]:
    for cell, hints in zip(cells, columns, strict=True):
        value = cell.strip()
        if hints and admits(hints, classify_shape(value)):
            value_start = start + cell.index(value)
            yield value_start, value_start + len(value)
        start += len(cell) + 1
