"""The value that a secret's name is given, in any language.

No language is parsed. What stands between the name and a value says how surely the two belong together, and the less
sure that is, the more the value must look like a secret.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ro.secrets import unquoted
from ro.secrets.names import Name
from ro.secrets.patterns import PLACEHOLDER_START, Span, compiled
from ro.secrets.values import Grade, grade, grade_unquoted, has_jargon

MAX_BRIDGE_CHARS = 160  # from a name to its value
MAX_VALUE_CHARS = 4096

_NEEDED = {"password": Grade.WORDS, "unsure": Grade.ODD, "key": Grade.RANDOM}
_ASKED_BY_PLACE = {"setting": Grade.WORDS, "code": Grade.ODD, "sentence": Grade.RANDOM}

_LITERAL = r"""(?x) (?<![^\s(=,:{\[>@|?*"-]) (?:[bruNL]|br|rb)? (?P<quote>\\?["'`]) (?![\s,;)]\s|\\")
    (?P<value>(?:(?!(?P=quote))(?:\\.|[^\r\n\\]))++) (?P=quote) (?!\w)"""
_STATEMENT = r"""(?:[^\n]*+(?:(?<=[=(,])|(?<=[=(,]\r))\n)?[^\n]*"""
# What leads from a name to its value: a sign, perhaps with a type and a conversion; an operator; a setter; a default.
_GIVES = rf"""(?x) \\?["'`]?[\])]{{0,2}}\*{{0,2}} \s*+ (?:
      (?: :[ ]?[\w&'\[\]|?<>. ]{{3,30}} | (?:[Aa]s[ ])?(?i:string|text|n?(?:var)?char2?\(\w+\))
        | \[\d*\] | \{{[ gets;]+\}} )? \s*+ {unquoted.SIGN} \*{{0,2}} \s*+
      (?: [({{] | [&!]+\w+ | (?:new[ ])?[\w:.\[\]]*(?:[Ss]tr|String|Secret|Some|from|new|byte|of)\(
        | ConvertTo-SecureString )?
    | [=!]==? | <- | -> | to | [({{] | (?:\(\))?\)?\.(?:equals|toBe|toEqual)\(
    | .*(?: \|\| | \?[?:] | \bor | [Dd]efault\w*[ ]*[=:(]? | (?:_or|[oO]rElse)\w*\((?:\|_?\|)?
        | ["'\w]\)[ ]\{{ | ,[ ]with: )
    ) \s*+ [@"]?"""
# What shows that the name's own field or statement is over.
_MOVES_ON = r"""[,;]\s*\\?["']?[\w-]+\\?["']?\s*[:=]|["'] [\w:-]+=|;|\n|\+=|\s(?:and|AND|&&|WHERE)\s"""
# A record that has the name in one field and the value in a later one.
_FIELD = r"""(?xi) ["']?(?:</[\w-]+>|:?[ ]\{|,|:)?
    (?: [\s+]{1,80}+ ["']?(?!name|key|value|default)\w{1,20}+["']?[ ]{0,40}+[:=] [^\n<>{}]{0,100}+ ){0,3}
    >?[\s+-]{0,80}+
    (?: ["']?(?:\w{1,20}:|parameter|default)?(?:value|default)["']?[ ]{0,40}+[:=][ ]?
      | <(?:(?:\w{1,20}-)?value|string)> )"""
_TAG_END = r"""["']?(?: [\w:]{1,30}="[^"\n]{0,200}"){0,3}>"""
_ELEMENT_TEXT = r"\s{0,80}+(?:<!\[CDATA\[(\S{6,400}?)\]\]>|([^<\s]++))\s{0,80}+</"


class Candidate(NamedTuple):
    span: Span
    grade: Grade
    at_least: Grade = Grade.WORDS  # what its place asks of it, whatever the name


def secret_of(name: Name, text: str) -> Span | None:
    """Where the secret is that this name is given, if it is given one."""
    for candidates in (_unquoted, _in_field, _in_statement):
        for found in candidates(name, text):
            if text.startswith(PLACEHOLDER_START, found.span[0]):
                return None
            if found.grade >= max(found.at_least, _NEEDED[name.kind]):
                return found.span
    return None


def _text(span: Span, text: str, at_least: Grade = Grade.WORDS) -> Candidate:
    return Candidate(span, grade(text[slice(*span)]), at_least)


def _unquoted(name: Name, text: str) -> Iterator[Candidate]:
    if not (value := unquoted.value_of(name, text)):
        return
    if value.place == "text":
        yield _text(value.span, text)
    else:
        yield Candidate(value.span, grade_unquoted(text[slice(*value.span)]), _ASKED_BY_PLACE[value.place])


def _in_field(name: Name, text: str) -> Iterator[Candidate]:
    limit = name.end + MAX_VALUE_CHARS
    near = text[name.end : name.end + 2 * MAX_BRIDGE_CHARS].lower()
    if not ("value" in near or "default" in near or "</" in near):
        return
    field = compiled(_FIELD).match(text, name.end) or compiled(_TAG_END).match(text, name.end)
    if not field:
        return
    if field[0].endswith(">"):
        if found := compiled(_ELEMENT_TEXT).match(text, field.end(), limit):
            yield _text(found.span(found.lastindex or 0), text)
    elif found := compiled(_LITERAL).match(text, field.end(), limit):
        yield _text(found.span("value"), text)
    elif found := compiled(rf"""[^\s"'`]++(?={unquoted.LINE_END})""").match(text, field.end(), limit):
        yield Candidate(found.span(), grade_unquoted(found[0]))


def _in_statement(name: Name, text: str) -> Iterator[Candidate]:
    """The string literals after the name."""
    at = name.end + 1
    limit = name.end + MAX_BRIDGE_CHARS
    if statement := compiled(_STATEMENT).match(text, name.end, limit):
        limit = statement.end()
    while opening := compiled(r"""(?:[bruNL]|br|rb)?\\?["'`]""").search(text, at, limit):
        literal = compiled(_LITERAL).match(text, opening.start(), opening.end() + MAX_VALUE_CHARS)
        if not literal:
            at = opening.start() + 1
            continue
        at = literal.end()
        bridge = text[name.end : literal.start()]
        value = literal["value"]
        if value.startswith(PLACEHOLDER_START):
            return
        if " " in value and name.text.lower().endswith("passphrase") and bridge.strip() == "=":
            yield Candidate(literal.span("value"), Grade.WORDS)
        elif found := grade(value):
            at_least = _asked_by(bridge, name, value)
            if at_least:
                yield Candidate(literal.span("value"), found, at_least)


def _asked_by(bridge: str, name: Name, value: str) -> Grade:
    """What a literal must look like that is so far from the name. NONE if it is not the name's."""
    if bridge.strip("\\\"'] ") in ("=", ":", "=>", ":=", ":-"):
        return Grade.WORDS
    if name.text.lower() in ("key", "pass") and not name.before.endswith(("'", '"', "$")):
        return Grade.NONE
    if compiled(_GIVES).fullmatch(bridge):
        return Grade.WORDS
    if name.kind == "unsure":
        return Grade.NONE if compiled(_MOVES_ON).search(bridge) else Grade.RANDOM
    if bridge.strip('" \t') == "":  # `#define NAME "value"`, but also a sentence
        may_be_prose = name.text.isalpha() and name.text.islower() and name.before.strip(" \t{:@")
        return Grade.ODD if may_be_prose else Grade.WORDS
    if compiled(r"""["']?,\s*(?:[@"]|\w+\()?""").fullmatch(bridge):
        return Grade.WORDS if _is_first_of_pair(name) and not value.isupper() else Grade.ODD
    if compiled(_MOVES_ON).search(bridge):
        return Grade.NONE
    is_unlike_names = compiled(r"(?=.*\d)(?:.*[A-Z!@#$%&*?]|.*\d\d)").match(value) and not has_jargon(value)
    return Grade.ODD if is_unlike_names else Grade.RANDOM


def _is_first_of_pair(name: Name) -> bool:
    """Whether a word after its comma is its value, rather than the next name in a list."""
    if name.text.startswith("--") or (name.text.isupper() and name.before.endswith(("'", '"'))):
        return True
    return bool(compiled(r"""(?:\(\s*["':]#?|\{\s*["']?|set :)$""").search(name.before[-12:]))
