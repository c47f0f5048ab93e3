"""The value that a secret's name is given, in any language.

No language is parsed. Every literal near the name is a candidate, unless another name claims it. What stands directly
before a literal says how surely it belongs to the name, and the less sure that is, the more it must look like a secret.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ro.secrets import unquoted
from ro.secrets.names import STRING_BEFORE, Name
from ro.secrets.patterns import PLACEHOLDER_START, Span, compiled
from ro.secrets.values import Grade, grade, grade_unquoted, is_unlike_a_name

MAX_BRIDGE_CHARS = 160  # from a name to its value
MAX_VALUE_CHARS = 4096

_NEEDED = {"password": Grade.WORDS, "unsure": Grade.ODD, "key": Grade.RANDOM}
_ASKED_BY_PLACE = {"setting": Grade.WORDS, "code": Grade.ODD, "sentence": Grade.RANDOM}

_OPENING = r"""(?<![^\s(=,:{\[>@|?*"-])(?:[bruNL]|br|rb)?(?P<quote>\\?["'`])(?![\s,;)]\s|\\")"""
_LITERAL = _OPENING + r"(?P<value>(?:(?!(?P=quote))(?:\\.|[^\r\n\\]))++)(?P=quote)(?!\w)"
_STATEMENT = (
    r"(?:[^\n]*+(?:(?:(?<=[=(,|?])|(?<=[=(,|?]\r))\n|\n(?=\s*+(?:\|\||\?[?:]|\.\w))))?[^\n]*"
)
# From a name to its value with nothing between but a sign, and perhaps a type.
_ASSIGNS = rf"""(?x) \\?["'`]?[\])]{{0,2}}\*{{0,2}} \s*+
    (?: :[ ]?[\w&'\[\]|?<>. ]{{3,30}} | (?<=\s)(?:[Aa]s[ ])?(?i:string|text|\w*char2?\(\w+\))
      | \[\w*\] | \{{[ gets;]+\}} )?
    \s*+ (?: {unquoted.SIGN} | [=!]==? | <- | -> | to | [({{] ) \*{{0,2}} \s*+ (?: [({{] | [&!]+\w+ )? \s*+ [@"]?"""
# What stands directly before a value that is further off: a label for values,
_VALUE_LABEL = r"(?i)(?:default|fallback|\bvalue|\bwith|-body)\w*+ *+[=:(]?\s*+$"
# or a fallback, or a call that wraps, compares or enters it.
_LEADS_TO_VALUE = r"""(?x) (?: \|\| | \?[?:] | \bor | \)[ ](?:\{|[-=]>)
    | (?:_or|[oO]rElse)\w*+\((?:\|_?\|)? | SecureString
    | (?:[Ss]tr|String|Secret|Some|from|new|[Bb]ytes?|\bof|[Ee]quals?|toBe|fill|type|[Kk]eys|encode|make)\( )
    \s*+ [@"]? $"""
# What shows that the name's own field or statement is over.
_MOVES_ON = r"""[,;(]\s*\\?["']?[\w-]++\\?["']?\s*[:=]|["'] [\w:-]++=|;|\+=|\s(?:and|AND|&&|WHERE|VALUES)\s"""
# A record that has the name in one field and the value in a later one, with no other name between them.
_FIELD = r"""(?xi) (?= ["'](?!\s*[:=]>?[ ]?[^\s{]) | </ | , | :?[ ]?[{\r\n] | [ ]value ) (?:["']?:?\s*+\{)?
    (?: (?! (?:name|key)["']?[ ]*+[:=] | <[\w-]{0,20}(?:name|key)> | /> | \n\r?\n ) [^{};]){0,240}?
    (?: (?<![\w.])(?:\w{1,20}:|parameter|default)?(?:value|default)["']?[ ]{0,40}+[:=][ ]?
      | <(?:[\w-]{0,20}value|string)> )"""
_TAG_END = r"""["']?(?: [\w:]{1,30}="[^"\n]{0,200}"){0,3}>"""
_ELEMENT_TEXT = r"\s{0,80}+(?:<!\[CDATA\[(\S{6,400}?)\]\]>|([^<\s]++))\s{0,80}+</"
_UUID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_PAGE_ELEMENT = r"(?:a|b|button|div|h\d|label|li|option|p|span|strong|t[dh])>"


class Candidate(NamedTuple):
    span: Span
    grade: Grade
    at_least: Grade = Grade.WORDS  # what its place asks of it, whatever the name


def secret_of(name: Name, text: str, reach: Span) -> Span | None:
    """Where the secret is that this name is given, if it is given one. It begins within `reach`."""
    for candidates in (_unquoted, _in_field, _after, _before):
        for found in candidates(name, text, reach):
            if text.startswith(PLACEHOLDER_START, found.span[0]):
                return None
            if found.grade >= max(found.at_least, _NEEDED[name.kind]):
                return found.span
    return None


def _text(span: Span, text: str, at_least: Grade = Grade.WORDS) -> Candidate:
    return Candidate(span, grade(text[slice(*span)]), at_least)


def _unquoted(name: Name, text: str, reach: Span) -> Iterator[Candidate]:
    if not (value := unquoted.value_of(name, text, reach[1])):
        return
    if value.place == "text":
        yield _text(value.span, text)
    else:
        yield Candidate(
            value.span, grade_unquoted(text[slice(*value.span)]), _ASKED_BY_PLACE[value.place]
        )


def _in_field(name: Name, text: str, reach: Span) -> Iterator[Candidate]:
    limit = name.end + MAX_VALUE_CHARS
    near = text[name.end : min(reach[1], name.end + 2 * MAX_BRIDGE_CHARS)].lower()
    if not ("value" in near or "default" in near or ">" in near):
        return
    field = compiled(_TAG_END).match(text, name.end)
    if not (field and compiled(_ELEMENT_TEXT).match(text, field.end(), limit)):
        field = compiled(_FIELD).match(text, name.end, name.end + len(near))
    if not field:
        return
    if field[0].endswith(">"):
        if found := compiled(_ELEMENT_TEXT).match(text, field.end(), limit):
            is_shown = compiled(_PAGE_ELEMENT).match(text, found.end())
            yield _text(
                found.span(found.lastindex or 0), text, Grade.ODD if is_shown else Grade.WORDS
            )
    elif found := compiled(_LITERAL).match(text, field.end(), limit):
        yield _text(found.span("value"), text)
    elif found := compiled(rf"""[^\s"'`]++(?={unquoted.LINE_END})""").match(
        text, field.end(), limit
    ):
        yield Candidate(found.span(), grade_unquoted(found[0]))


def _literals(text: str, start: int, end: int) -> Iterator[tuple[int, Span]]:
    """Of each string that opens in this range: where it opens, and where its value is."""
    while opening := compiled(_OPENING).search(text, start, end):
        if literal := compiled(_LITERAL).match(
            text, opening.start(), opening.end() + MAX_VALUE_CHARS
        ):
            yield literal.start(), literal.span("value")
            start = literal.end()
        else:
            start = opening.start() + 1


def _after(name: Name, text: str, reach: Span) -> Iterator[Candidate]:
    """The strings in the rest of the name's statement."""
    statement = compiled(_STATEMENT).match(
        text, name.end, min(reach[1], name.end + MAX_BRIDGE_CHARS)
    )
    for opening, span in _literals(text, name.end + 1, statement.end() if statement else name.end):
        bridge = text[name.end : opening]
        value = text[slice(*span)]
        if value.startswith(PLACEHOLDER_START):
            yield Candidate(span, Grade.NONE)
        elif " " in value and name.text.lower().endswith("passphrase") and bridge.strip() == "=":
            yield Candidate(span, Grade.WORDS)
        elif (found := grade(value)) and (at_least := _asked_by(bridge, name, value)):
            yield Candidate(span, found, at_least)


def _before(name: Name, text: str, reach: Span) -> Iterator[Candidate]:
    """A call's first argument, as in `setValue("…", forHeader: "X-Api-Key")`, or what is compared or piped in."""
    start = name.end - len(name.text)
    if name.is_common_word or not compiled(STRING_BEFORE).search(name.before):
        return
    for opening, span in _literals(text, max(reach[0], start - len(name.before)), start):
        if not compiled(STRING_BEFORE).match(text, span[1], start):
            continue
        if text.startswith("|", span[1] + 2):
            if text.endswith(("echo ", "echo -n "), 0, opening):
                yield _text(span, text, Grade.WORDS if name.text.startswith("--") else Grade.ODD)
        elif text.endswith("(", 0, opening) or text.startswith("==", span[1] + 2):
            value = text[slice(*span)]
            if at_least := _asked_loosely(name, value):
                yield Candidate(span, grade(value), at_least)


def _asked_by(bridge: str, name: Name, value: str) -> Grade:
    """What a literal must look like that is so far from the name. NONE if it is not the name's."""
    if bridge.strip("\\\"'] ") in ("=", ":", "=>", ":=", ":-"):
        return Grade.WORDS
    if name.is_common_word and not name.before.endswith(("'", '"', "$")):
        return Grade.NONE
    if compiled(_ASSIGNS).fullmatch(bridge):
        return Grade.WORDS
    if compiled(_VALUE_LABEL).search(bridge) and ";" not in bridge and "\n" not in bridge:
        return Grade.WORDS
    if compiled(_MOVES_ON).search(bridge):
        return Grade.NONE
    if compiled(_LEADS_TO_VALUE).search(bridge):
        return Grade.WORDS
    if name.kind == "unsure":
        return Grade.RANDOM
    if bridge.strip('" \t') == "":  # `#define NAME "value"`, but also a sentence
        may_be_prose = name.text.isalpha() and name.text.islower() and name.before.strip(" \t{:@")
        return Grade.ODD if may_be_prose else Grade.WORDS
    if compiled(r"""["']?,\s*(?:[@"]|\w+\()?""").fullmatch(bridge):
        return Grade.WORDS if _is_first_of_pair(name) and not value.isupper() else Grade.ODD
    return _asked_loosely(name, value)


def _asked_loosely(name: Name, value: str) -> Grade:
    if "pass" in name.text.lower() and compiled(_UUID).fullmatch(
        value
    ):  # the account whose password it is
        return Grade.NONE
    return Grade.ODD if is_unlike_a_name(value) else Grade.RANDOM


def _is_first_of_pair(name: Name) -> bool:
    """Whether a word after its comma is its value, rather than the next name in a list."""
    if name.text.startswith("--") or (name.text.isupper() and name.before.endswith(("'", '"'))):
        return True
    return bool(compiled(r"""(?:\(\s*["':]#?|\{\s*["']?|set :|env:)$""").search(name.before[-12:]))
