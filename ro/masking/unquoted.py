"""Finds where a name's unquoted value ends, which depends on the syntax around it."""

import re
from typing import Literal, NamedTuple

from ro.masking.names import SecretName
from ro.masking.patterns import Span, compiled
from ro.masking.values import Grade, grade_unquoted

SIGN = r"(?::=|[?|]{0,2}=(?![=~>])|=>|:(?!:))"
LINE_END = r"(?:[ \t]{0,80}+(?:[\r\n]|$)|[ \t]{1,80}+\#)"

_QUOTES = ("'", '"', "`")
_SIGN_AND_VALUE = rf"""(?x)
    (?: (?:\]|:STRING) (?=[ ]?=) )?+
    (?P<sign> =(?!=\w+[\s)])
      | \*{{0,2}} [ \t]{{0,40}}+ {SIGN} (?:\*\*[ ])? [ \t]{{0,40}}+
        (?:[>|]-?\r?\n[+-]?[ \t]{{1,40}}+)?
      | [ ]is:?[ ] | [ ]++\|[ ]++(?=\S++[ ]++\|) | [ \t]{{1,40}}+ )
    (?P<value>[^\s"'`]{{6,4096}}+)"""
_DIRECTIVE_VALUE = r"""(?P<sign>[ \t=])[ \t]{0,40}+(?P<value>[^\s"'`-][^\s"'`]{5,4096}+)"""
# Perl, Ruby and Lua also write a string between brackets.
_RAW_STRING = r"(?:qq?|%[qQ])[{(](\S+)[})][,;]?$|\[\[(\S+)\]\][,;]?$"
# What may precede a name that has a line to itself: indentation, and comment and diff marks.
_LINE_MARKS = " \t#;%+*<>/-\ufeff@:"


class UnquotedValue(NamedTuple):
    span: Span
    # In a string, URL or command it is text. In a setting it is text unless it reads as code.
    place: Literal["text", "setting", "code", "sentence"]


def find_value(name: SecretName, text: str, limit: int) -> UnquotedValue | None:
    """Return the unquoted value that directly follows a name, if there is one."""
    if name.is_directive:
        found = compiled(_DIRECTIVE_VALUE).match(text, name.end, limit)
        if found:
            return _enclosed_value(name, found) or _value_on_line(name, found)
    if name.before.endswith(".env:"):
        default = compiled(r",([^\s}]{6,400}+)\}").match(text, name.end, limit)
        if default:
            return UnquotedValue(default.span(1), "text")
    found = compiled(_SIGN_AND_VALUE).match(text, name.end, limit)
    if not found:
        return None
    if found["sign"] == ":" and name.before.endswith("://"):
        return None  # a user in a URL, whose password `formats` finds
    if found["sign"].strip() == "|":
        is_table = name.before.lstrip().startswith("|")  # and no union of types, or a pipe
        return UnquotedValue(found.span("value"), "code") if is_table else None
    if found["sign"].isspace():
        return _value_after_space(name, found)
    raw_string = compiled(_RAW_STRING).match(text, *found.span("value"))
    if raw_string:
        return UnquotedValue(raw_string.span(raw_string.lastindex or 0), "text")
    if name.before.endswith("${"):
        return _default_value(found)
    return _enclosed_value(name, found) or _value_on_line(name, found)


def _value_after_space(name: SecretName, found: re.Match[str]) -> UnquotedValue | None:
    if not name.before.strip() and compiled(LINE_END).match(found.string, found.end()):
        return UnquotedValue(found.span("value"), "code")
    if compiled(r"(?!--)[\w+/=.-]+").fullmatch(found["value"]):
        return UnquotedValue(found.span("value"), "sentence")
    return None


def _default_value(found: re.Match[str]) -> UnquotedValue | None:
    """Return the value in `${NAME:-value}` or `${name:value}`."""
    if found["value"].startswith(("+", "?")):  # a shell's other operators, which take no default
        return None
    start, end = _cut_at("}", found)
    if found["sign"] == ":" and found["value"].startswith("-"):
        start += 1
    return UnquotedValue((start, end), "text")


def _enclosed_value(name: SecretName, found: re.Match[str]) -> UnquotedValue | None:
    """Return a value in a URL's query, a connection string or another string."""
    next_char = found.string[found.end() : found.end() + 1]
    if found["sign"] == "=":
        if compiled(r"(?:[?&]|&amp;|[\w/]#)$").search(name.before[-5:]):
            return UnquotedValue(_cut_at("[&)>#]", found), "text")
        if name.before.endswith(";") or (name.before.endswith("; ") and ";" in found["value"]):
            return UnquotedValue(_cut_at(";", found), "text")
        if name.before.endswith((",", "[")):
            return UnquotedValue(_cut_at(r"[,;)}]", found), "setting")
        if name.before.endswith(_QUOTES) and next_char == " ":
            return UnquotedValue(_cut_at(";$", found), "text")
    if next_char in _QUOTES and compiled(r"""["']s/""").search(name.before):  # a script for sed
        return UnquotedValue(_cut_at("/g?$", found), "text")
    if next_char in _QUOTES and name.before.endswith(next_char):
        return UnquotedValue(_cut_at(r"[;&][A-Za-z][a-z_]{2}[A-Za-z_]*=|\\$|\\n", found), "text")
    ends_string = next_char in _QUOTES and name.before.count(next_char) % 2 == 1
    if ends_string and _is_one_random_word(found["value"]):
        return UnquotedValue(found.span("value"), "text")
    return None


def _value_on_line(name: SecretName, found: re.Match[str]) -> UnquotedValue | None:
    """Return a value that ends its line, as in .env or YAML, or else one that is a part of it."""
    sign = found["sign"]
    text = found.string
    if compiled(r"""["'`][^\W_]""").match(text, found.end()):  # a call or a prefix before a string
        return None
    is_sentence = "is" in sign and not _is_one_random_word(found["value"])
    if not is_sentence and compiled(LINE_END).match(text, found.end()):
        value = _value_to_line_end(name, found)
        if value:
            return value
    start, end = _cut_at(r"[,;)}\]<>\\]|\.$", found)
    if compiled(r"[(\[{]").search(text, start, end):
        return None
    ends_word = text[end : end + 1] in " \r\n\"'"
    if (ends_word and sign.isspace()) or (sign == "=" and (ends_word or name.text.isupper())):
        return UnquotedValue((start, end), "setting")
    return UnquotedValue((start, end), "code")


def _value_to_line_end(name: SecretName, found: re.Match[str]) -> UnquotedValue | None:
    """Return the last word of a line, unless punctuation in it may belong to the code around it."""
    value = found["value"]
    is_variable = found["sign"] == "=" and name.text.isupper()
    if name.before.lstrip(_LINE_MARKS) in ("", "export ") or name.before.endswith("/:"):
        if value.endswith((",", ";")) and not is_variable:
            return UnquotedValue((found.start("value"), found.end() - 1), "code")
        return UnquotedValue(_cut_at(r";[A-Z][a-z]{2}\w*=", found), "setting")
    if value.endswith(";") or compiled(r"[({][^)}]*$").search(name.before):
        return None
    if is_variable or (name.before.endswith((" ", ":")) and _is_one_random_word(value)):
        return UnquotedValue(_cut_at(r"[;,](?:[A-Za-z][a-z]{2}|[A-Z]{3})\w*=", found), "setting")
    return None


def _is_one_random_word(value: str) -> bool:
    return not value.endswith((",", ".", ">")) and grade_unquoted(value) is Grade.RANDOM


def _cut_at(ending: str, found: re.Match[str]) -> Span:
    """Return the span of the matched value, up to the first match of `ending` in it."""
    start, end = found.span("value")
    cut = compiled(ending).search(found.string, start, end)
    if cut:
        end = cut.start()
    return start, end
