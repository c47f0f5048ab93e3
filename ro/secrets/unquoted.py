"""Where a value without quotes ends, which depends on what it stands in."""

from typing import Literal, NamedTuple

from ro.secrets.names import Name
from ro.secrets.patterns import Span, compiled

SIGN = r"(?::=|[?|]{0,2}=(?![=~>])|=>|:(?!:))"
LINE_END = r"(?:[ \t]{0,80}+(?:[\r\n]|$)|[ \t]{1,80}+#)"

_ASSIGNED = rf"""(?x) (?P<sign> =(?!=\w+[\s)]) | \*{{0,2}}[ \t]{{0,40}}+ {SIGN} (?:\*\*[ ])? [ \t]{{0,40}}+
      (?:[>|]-?\r?\n[+-]?[ \t]{{1,40}}+)? | [ ]is[ ] | [ \t]{{1,40}}+ ) (?P<value>[^\s"'`]{{6,4096}}+)"""
_DIRECTIVE = r"""(?P<sign>[ \t=])[ \t]{0,40}+(?P<value>[^\s"'`-][^\s"'`]{5,4096}+)"""


class Value(NamedTuple):
    span: Span
    # Inside a string, URL or command, it is text. In a setting it is text unless it reads as an expression.
    place: Literal["text", "setting", "code", "sentence"]


def value_of(name: Name, text: str) -> Value | None:
    found = name.is_directive and compiled(_DIRECTIVE).match(text, name.end)
    if not found:
        found = compiled(_ASSIGNED).match(text, name.end)
        if not found:
            return None
        if found["sign"].isspace():
            return Value(found.span("value"), "sentence") if compiled(r"[\w+/=.-]+").fullmatch(found["value"]) else None
    sign, word, start = found["sign"], found["value"], found.start("value")
    follows = text[found.end() : found.end() + 2]

    def up_to(ending: str) -> Span:
        return start, start + len(compiled(ending).split(word, 1)[0])

    if name.before.endswith("${"):
        if word.startswith(("+", "?")):  # a shell's other operators, which take no default
            return None
        is_shell_default = sign == ":" and word.startswith("-")
        start += len("-") if is_shell_default else 0
        return Value((start, found.start("value") + len(word.partition("}")[0])), "text")
    if sign == "=" and compiled(r"(?:[?&]|&amp;|[\w/]#)$").search(name.before[-5:]):
        return Value(up_to("[&)>#]"), "text")
    if sign == "=" and name.before.endswith(";"):
        return Value(up_to(";"), "text")
    if sign == "=" and name.before.endswith(","):
        return Value(up_to(r"[,;)}]"), "setting")
    if sign == "=" and name.before.endswith(("'", '"')) and follows.startswith(" "):
        return Value(found.span("value"), "text")
    if follows and follows[0] in "\"'`":
        if not name.before.endswith(follows[0]):
            return _in_code(up_to(r"[,;)}\]<>\\]"), sign, text) if not follows[1:].isalnum() else None
        return Value(up_to(r"[;&][A-Za-z][a-z_]{2}[A-Za-z_]*=|\\$|\\n"), "text")
    is_variable = sign == "=" and name.text.isupper() and "(" not in name.before
    if (is_variable or _starts_line(name)) and sign != " is " and compiled(LINE_END).match(text, found.end()):
        if word.endswith((",", ";")) and not is_variable:
            return Value((start, found.end() - 1), "code")
        return Value(up_to(r";[A-Z][a-z]{2}\w*="), "setting")
    return _in_code(up_to(r"[,;)}\]<>\\]|\.$"), sign, text)


def _in_code(span: Span, sign: str, text: str) -> Value | None:
    if compiled(r"[(\[{]").search(text, *span):
        return None
    ends_word = text[span[1] : span[1] + 1] in " \r\n\"'"
    return Value(span, "setting" if ends_word and (sign == "=" or sign.isspace()) else "code")


def _starts_line(name: Name) -> bool:
    return name.before.lstrip(" \t#;+*-\ufeff") in ("", "export ")
