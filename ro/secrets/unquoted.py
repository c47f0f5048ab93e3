"""Where a value without quotes ends, which depends on what it stands in."""

import re
from typing import Literal, NamedTuple

from ro.secrets.names import Name
from ro.secrets.patterns import Span, compiled

SIGN = r"(?::=|[?|]{0,2}=(?![=~>])|=>|:(?!:))"
LINE_END = r"(?:[ \t]{0,80}+(?:[\r\n]|$)|[ \t]{1,80}+#)"

_QUOTES = ("'", '"', "`")
_ASSIGNED = rf"""(?x) (?P<sign> =(?!=\w+[\s)]) | \*{{0,2}}[ \t]{{0,40}}+ {SIGN} (?:\*\*[ ])? [ \t]{{0,40}}+
      (?:[>|]-?\r?\n[+-]?[ \t]{{1,40}}+)? | [ ]is:?[ ] | [ ]++\|[ ]++(?=\S++[ ]++\|) | [ \t]{{1,40}}+ )
    (?P<value>[^\s"'`]{{6,4096}}+)"""
_DIRECTIVE = r"""(?P<sign>[ \t=])[ \t]{0,40}+(?P<value>[^\s"'`-][^\s"'`]{5,4096}+)"""


class Value(NamedTuple):
    span: Span
    # In a string, URL or command it is text. In a setting it is text unless it reads as an expression.
    place: Literal["text", "setting", "code", "sentence"]


def value_of(name: Name, text: str, limit: int) -> Value | None:
    if name.is_directive and (found := compiled(_DIRECTIVE).match(text, name.end, limit)):
        return _enclosed(name, found) or _on_line(name, found)
    if not (found := compiled(_ASSIGNED).match(text, name.end, limit)):
        return None
    if (
        found["sign"].strip() == "|"
    ):  # the next cell of a table, unless it is a union of types or a pipe
        return Value(found.span("value"), "code") if name.before.lstrip().startswith("|") else None
    if found["sign"].isspace():
        if not name.before.strip() and compiled(LINE_END).match(
            text, found.end()
        ):  # a name and a value, alone
            return Value(found.span("value"), "code")
        is_one_word = compiled(r"[\w+/=.-]+").fullmatch(found["value"])
        return Value(found.span("value"), "sentence") if is_one_word else None
    if name.before.endswith("${"):
        return _default(found)
    return _enclosed(name, found) or _on_line(name, found)


def _default(found: re.Match[str]) -> Value | None:
    """In `${NAME:-value}` or `${name:value}`."""
    if found["value"].startswith(("+", "?")):  # a shell's other operators, which take no default
        return None
    start, end = _up_to("}", found)
    if found["sign"] == ":" and found["value"].startswith("-"):
        start += 1
    return Value((start, end), "text")


def _enclosed(name: Name, found: re.Match[str]) -> Value | None:
    """In a URL's query, a connection string, or a string that begins with the name."""
    follows = found.string[found.end() : found.end() + 1]
    if found["sign"] == "=":
        if compiled(r"(?:[?&]|&amp;|[\w/]#)$").search(name.before[-5:]):
            return Value(_up_to("[&)>#]", found), "text")
        if name.before.endswith(";"):
            return Value(_up_to(";", found), "text")
        if name.before.endswith(","):
            return Value(_up_to(r"[,;)}]", found), "setting")
        if name.before.endswith(_QUOTES) and follows == " ":
            return Value(found.span("value"), "text")
    if follows in _QUOTES and name.before.endswith(follows):
        return Value(_up_to(r"[;&][A-Za-z][a-z_]{2}[A-Za-z_]*=|\\$|\\n", found), "text")
    return None


def _on_line(name: Name, found: re.Match[str]) -> Value | None:
    """A line of its own, as in .env or YAML, or else a part of one."""
    sign, text = found["sign"], found.string
    if compiled(r"""["'`][^\W_]""").match(text, found.end()):  # a call or a prefix, before a string
        return None
    is_variable = sign == "=" and name.text.isupper() and "(" not in name.before
    starts_line = name.before.lstrip(" \t#;%+*<>/-\ufeff") in ("", "export ")
    if (
        (is_variable or starts_line)
        and "is" not in sign
        and compiled(LINE_END).match(text, found.end())
    ):
        if found["value"].endswith((",", ";")) and not is_variable:
            return Value((found.start("value"), found.end() - 1), "code")
        return Value(_up_to(r";[A-Z][a-z]{2}\w*=", found), "setting")
    start, end = _up_to(r"[,;)}\]<>\\]|\.$", found)
    if compiled(r"[(\[{]").search(text, start, end):
        return None
    ends_word = text[end : end + 1] in " \r\n\"'"
    return Value(
        (start, end), "setting" if ends_word and (sign == "=" or sign.isspace()) else "code"
    )


def _up_to(ending: str, found: re.Match[str]) -> Span:
    start, end = found.span("value")
    cut = compiled(ending).search(found.string, start, end)
    return start, cut.start() if cut else end
