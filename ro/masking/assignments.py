"""Finds the value that is assigned to a secret's name, in any language.

No language is parsed. Only syntax that surely ties a value to the name is known here, so nearly
any word counts as the secret. `literals` and `bare_words` cover all other syntax, and ask more of
the value.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ro.masking import placeholders, unquoted
from ro.masking.names import SecretName
from ro.masking.patterns import Span, compiled
from ro.masking.values import Grade, grade_text, grade_unquoted, is_passphrase, skip_user_name

MAX_BRIDGE_CHARS = 160  # the bridge is the text between a name and its value
MAX_VALUE_CHARS = 4096

_MIN_GRADE_BY_KIND = {"password": Grade.WORDS, "unsure": Grade.ODD, "key": Grade.RANDOM}
_MIN_GRADE_BY_PLACE = {"setting": Grade.WORDS, "code": Grade.ODD, "sentence": Grade.RANDOM}

_OPENING = r"""(?x) (?: (?<![^\s(=,:{\[>@|?*"$-]) | (?<='') ) (?:[bfruNL]|br|rb)?
    (?P<quote>\\?["'`]) (?![\s,;)]\s|\\")"""
_LITERAL = _OPENING + r"(?P<value>(?:(?!(?P=quote))(?:\\.|[^\r\n\\]))++)(?P=quote)(?!\w)"
# A field's value without quotes, in a YAML block or between braces.
_FIELD_WORD = rf"""(?x) (?: [>|]-?\r?\n[+-]?[ \t]{{1,40}}+ )?
    ( [^\s"'`]++(?={unquoted.LINE_END}|[ ]\}}) | [^\s"'`,}}]++(?=[,}}]) )"""
# What a string may have around the secret: more quotes, or a key to press.
_PADDED_VALUE = r"""(["'])(\S+)\1|(\S+)\{enter\}"""
# The rest of a line, and the next one if an operator joins the two.
_STATEMENT = r"""(?x)
    (?: [^\n]*+ (?: (?:(?<=[=(,|?])|(?<=[=(,|?]\r))\n | \n(?=\s*+(?:\|\||\?[?:]|\.\w)) ) )?
    [^\n]*"""
# A bridge of nothing but a sign, and perhaps a type.
_ASSIGNMENT = rf"""(?x) \\?["'`]?[\])]{{0,2}}\*{{0,2}} \s*+
    (?: :[ ]?[\w&'"\[\]|?<>. ]{{3,30}} | (?<=\s)(?:[Aa]s[ ])?(?i:string|text|\w*char2?\(\w+\))
      | \[\w*\] | \{{[ gets;]+\}} )?
    \s*+ (?: {unquoted.SIGN} | [=!]==? | <- | -> | to | [({{] ) \*{{0,2}}
    \s*+ (?: [({{] | [&!]+\w+ )? \s*+ (?: @ | "{1, 2} | '' )?"""
# A bridge that ends in a label for values.
_VALUE_LABEL = r"(?i)(?:default|fallback|\bvalue|\bwith|-body)\w*+ *+[=:(]?\s*+$"
# A bridge that ends in a fallback, or in a call that wraps, compares or enters the value.
_FALLBACK_OR_WRAPPER = r"""(?x) (?: \|\| | \?[?:] | \bor | \)[ ](?:\{|[-=]>) | SecureString
      | (?:_or|[oO]rElse)\w*+\((?:\|_?\|)?
      | (?: [Ss]tr | String | Secret | Some | from | new | [Bb]ytes? | \bof | encode | make
          | [Ee]quals? | toBe | fill | type | [Kk]eys ) \( )
    \s*+ [@"]? $"""
# What shows that the name's own field or statement is over.
_NEXT_FIELD = r"""(?x) [,;(]\s*\\?["']?[\w-]++\\?["']?\s*[:=] | ["'][ ][\w:-]++= | ; | \+=
    | \s(?:and|AND|&&|WHERE|VALUES)\s"""
_NEXT_ARGUMENT = r"""["']?,\s*(?:[@"]|\w+\()?"""
_START_OF_PAIR = r"""(?:\(\s*["':]#?|\{\s*["']?|set :|env:)$"""
# A record with the name in one field and the value in a later one, and no other name between.
_VALUE_FIELD = r"""(?xi)
    (?= ["'](?!\s*[:=]>?[ ]?[^\s{]) | </ | , | :?[ ]?[{\r\n] | [ ]value ) (?:["']?:?\s*+\{)?
    (?: (?! (?:name|key)["']?[ ]*+[:=] | <[\w-]{0,20}(?:name|key)> | /> | \n\r?\n ) [^{};]){0,240}?
    (?: (?<![\w.])(?:\w{1,20}:|parameter|default)?(?:value|default|example)["']?[ ]{0,40}+[:=][ ]?
      | <(?:[\w-]{0,20}value|string)> )"""
_TAG_END = r"""["']?(?: [\w:]{1,30}="[^"\n]{0,200}"){0,3}>"""
_ELEMENT_TEXT = r"\s{0,80}+(?:<!\[CDATA\[(\S{6,400}?)\]\]>|([^<\s]++))\s{0,80}+</"
_HTML_ELEMENT = r"(?:a|b|button|div|h\d|label|li|option|p|span|strong|t[dh])>"


class ValueCandidate(NamedTuple):
    span: Span
    grade: Grade
    min_grade: Grade = Grade.WORDS  # what its place asks of it, whatever the name


def find_assigned_secret(name: SecretName, text: str, limit: int) -> Span | None:
    """Return where the secret of this name is, if it has one that begins before `limit`."""
    for find_candidates in (_unquoted_value, _value_field, _strings_in_statement):
        for candidate in find_candidates(name, text, limit):
            if text.startswith(placeholders.PREFIX, candidate.span[0]):
                return None
            if name.text.lower().endswith(("auth", "userpwd")):
                login = skip_user_name(text, candidate.span)
                if login != candidate.span and grade_text(text[slice(*login)]):
                    return login
            if candidate.grade >= max(candidate.min_grade, _MIN_GRADE_BY_KIND[name.kind]):
                return candidate.span
    return None


def _text_candidate(text: str, span: Span, min_grade: Grade = Grade.WORDS) -> ValueCandidate:
    return ValueCandidate(span, grade_text(text[slice(*span)]), min_grade)


def _unquoted_value(name: SecretName, text: str, limit: int) -> Iterator[ValueCandidate]:
    found = unquoted.find_value(name, text, limit)
    if not found:
        return
    value = text[slice(*found.span)]
    if found.place == "text" or is_passphrase(value):
        yield _text_candidate(text, found.span)
    else:
        yield ValueCandidate(found.span, grade_unquoted(value), _MIN_GRADE_BY_PLACE[found.place])


def _value_field(name: SecretName, text: str, limit: int) -> Iterator[ValueCandidate]:
    """Yield the text of the name's XML element, or the `value` field of its record."""
    near = text[name.end : min(limit, name.end + 2 * MAX_BRIDGE_CHARS)].lower()
    if not ("value" in near or "default" in near or "example" in near or ">" in near):
        return
    value_limit = name.end + MAX_VALUE_CHARS
    field = compiled(_TAG_END).match(text, name.end)
    if not (field and compiled(_ELEMENT_TEXT).match(text, field.end(), value_limit)):
        field = compiled(_VALUE_FIELD).match(text, name.end, name.end + len(near))
    if not field:
        return
    if field[0].endswith(">"):
        yield from _element_text(text, field.end(), value_limit)
    elif literal := compiled(_LITERAL).match(text, field.end(), value_limit):
        yield _text_candidate(text, literal.span("value"))
    elif word := compiled(_FIELD_WORD).match(text, field.end(), value_limit):
        yield ValueCandidate(word.span(1), grade_unquoted(word[1]))


def _element_text(text: str, start: int, limit: int) -> Iterator[ValueCandidate]:
    found = compiled(_ELEMENT_TEXT).match(text, start, limit)
    if found:
        is_caption = compiled(_HTML_ELEMENT).match(text, found.end())
        min_grade = Grade.ODD if is_caption else Grade.WORDS
        yield _text_candidate(text, found.span(found.lastindex or 0), min_grade)


def _strings_in_statement(name: SecretName, text: str, limit: int) -> Iterator[ValueCandidate]:
    """Yield the strings in the rest of the name's statement that belong to the name."""
    statement = compiled(_STATEMENT).match(text, name.end, min(limit, name.end + MAX_BRIDGE_CHARS))
    if not statement:
        return
    for opening, span in _find_strings(text, name.end + 1, statement.end()):
        bridge = text[name.end : opening]
        value = text[slice(*span)]
        if value.startswith(placeholders.PREFIX):
            yield ValueCandidate(span, Grade.NONE)
        elif " " in value and name.text.lower().endswith("passphrase") and bridge.strip() == "=":
            yield ValueCandidate(span, Grade.WORDS)
        elif grade := grade_text(value):
            min_grade = _min_grade_after(bridge, name, value)
            if min_grade:
                yield ValueCandidate(span, grade, min_grade)


def _find_strings(text: str, start: int, end: int) -> Iterator[tuple[int, Span]]:
    """Yield where each string in this range opens, and the span of its value."""
    while opening := compiled(_OPENING).search(text, start, end):
        literal = compiled(_LITERAL).match(text, opening.start(), opening.end() + MAX_VALUE_CHARS)
        if literal:
            span = literal.span("value")
            padded = compiled(_PADDED_VALUE).fullmatch(text, *span)
            if padded:
                span = padded.span(padded.lastindex or 0)
            yield literal.start(), span
            start = literal.end()
        else:
            start = opening.start() + 1


def _min_grade_after(bridge: str, name: SecretName, value: str) -> Grade | None:
    """Return the grade that a string needs after this bridge, or None if it is not the name's."""
    if bridge.strip("\\\"'] ") in ("=", ":", "=>", ":=", ":-"):
        return Grade.WORDS
    if name.is_common_word and not name.before.endswith(("'", '"', "$")):
        return None
    if compiled(_ASSIGNMENT).fullmatch(bridge):
        return Grade.WORDS
    if compiled(_VALUE_LABEL).search(bridge) and ";" not in bridge and "\n" not in bridge:
        return Grade.WORDS
    if compiled(_NEXT_FIELD).search(bridge):
        return None
    if compiled(_FALLBACK_OR_WRAPPER).search(bridge):
        return Grade.WORDS
    if name.kind == "unsure":
        return None
    if not bridge.strip('" \t'):  # `#define NAME "value"`, but also a sentence
        may_be_prose = name.text.isalpha() and name.text.islower() and name.before.strip(" \t{:@")
        return Grade.ODD if may_be_prose else Grade.WORDS
    if compiled(_NEXT_ARGUMENT).fullmatch(bridge):
        return Grade.WORDS if _is_first_of_pair(name) and not value.isupper() else Grade.ODD
    return None


def _is_first_of_pair(name: SecretName) -> bool:
    """Return whether a word after the name's comma is its value, and not the next of a list."""
    if name.text.startswith("--") or (name.text.isupper() and name.before.endswith(("'", '"'))):
        return True
    return bool(compiled(_START_OF_PAIR).search(name.before[-12:]))
