"""Decides whether a string literal is a secret, by its shape and the words near it.

The syntax between the words and the literal does not matter. Only a label of its own, as in
`host="db01"`, cuts a literal off from the words before that.
"""

import re
import string
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from ro.masking.clues import Clue
from ro.masking.hints import LOGINS, NAMES, Hint, admits, find_hints
from ro.masking.patterns import Span, compiled
from ro.masking.shapes import Shape, classify_shape
from ro.masking.values import skip_user_name

MAX_BEFORE_CHARS = 240
MAX_AFTER_CHARS = 100
EARLIER_LINES = 2

_DECLARATION_CHARS = string.ascii_letters + string.digits + "_ []<>*&:?.=|"
_KEY_LIKE = r"(?:\S{0,40}?(?:[\d!#&^@][A-Za-z]|[a-z][A-Z](?![a-z]{2}))){2}|[A-Z\d]{16}"
# A label whose value is still to come. The other branches skip what is closed, with its labels.
_LABEL = r"""(?x)
      (?<![\w.$-]) (?P<label>[\w.$-]++) (?:["']\]?)?+ [ \t]*+ (?: => | := | =(?!=) | :(?![:/\w-]) )
      (?! [ ]?(?:"[^"]*+"|'[^']*+')[,>] )
    | (?:"[^"]*+"|'[^']*+') (?!\]?[ ]*+[:=]) | \([^()]*+\) | \{[^{}]*+\}"""
# A label that says nothing about its value, which a name next to it describes.
_NEUTRAL_LABEL = r"""(?xi) value | default | fallback
    | \b(?: with | content | text | data | body | val | unset | setObject | \d+ | (?-i:S) )$"""
# The name of the block or section that a field is in.
_PARENT = r"""(?mx) (?<![\w.-]) ([\w.-]++) ["'\]]?[ ]? (?: [:=]?>?[ ]?[\[{] | [:\]]\r?$ )
    [^\]}]*+ \Z"""
_ASSIGNMENT_TARGET = r"(?<![\w.])(\w++) (?::?=|<-) .*+\Z"
_COMMENT_ABOVE = r"(?m)^[ \t]*+(?:#|//).*+(?=\n\s*+\Z)"
_COMMENT_BEHIND = r" (?:#|//|/\*) .*"
# A name with a value of its own, which says nothing about a literal before it.
_OTHER_FIELD = r"""(?<![\w-])[\w-]++["']?[ ]?[:=]"""
# A call that is still open, and its arguments so far.
_OPEN_CALL = r"""(?x) (?<![\w$.:>-]) (?P<callee>[\w$.:>-]++)
    (?: ! | \(["'][\w@/-]++["']\) | [ ]?=[ ]? )? \(
    (?P<arguments> (?: [^(){}\[\]]++ | \([^()]*+\) | \{[^{}]*+\} | \[[^\[\]]*+\] )*+ ) \Z"""
_CALL_WITHOUT_BRACKETS = r"""(?mx) (?:^|=) [ ]*+ (?P<callee>[\w$.:>-]++(?<!:)) [ ]
    (?P<arguments> (?: (?: :?\w++ | "[^"\n]*+" | '[^'\n]*+' ) ,[ ] )++ ["'] ) \Z"""
# A call around one argument only, such as `Some(`.
_WRAPPER = r"""(?<=, )[\w:.]++\((?=["']$)"""
_CONSTRUCTOR = r"(?:^|[.:])[A-Z]\w*$|^require$|^[A-Z]\w*(?:\.|::)(?:new|create|getInstance)$"
_GETTER = r"""(?x) (?:^|\W) (?i: get | find | fetch | delete | remove | retrieve | update )
    (?! [a-z] | Bytes | Instance ) \w*$"""
_AFTER_COMMA = r""",\s*+[@bu]?["']$"""
_AFTER_USER = r"""["'](?:admin|root|sa|[\w.+-]++@[\w.-]++)["'],\s*+["']$"""
_AFTER_USER_IN_PAIR = r"""\[["'][^"']++["'], ["']$"""
# A list of words, whose items say nothing about each other.
_WORD_LIST = r"""(?:(?:["'][\w.+?-]++["'],\s*+){4}|\bin [(\[{](?:["'][^"']*+["'],\s*+)*+)["']$"""
_SHORT_WORD_LIST = r"""(?:\[|^)\s*+(?:["'][a-z][\w.]*+["'],\s*+){2,}+["']$"""


class LiteralContext(NamedTuple):
    """The text around a literal that may describe it."""

    before: str
    after: str
    label: str = ""  # if the literal has one that describes it
    cut_off: str = ""  # what precedes that label


def find_secrets_in_literals(text: str, spans: list[Span], clues: list[Clue]) -> Iterator[Span]:
    """Yield those of these literals that are secrets, or their part after `user:`."""
    clue_ends = [clue.end for clue in clues if clue.word not in ("key", "token")]
    for span in spans:
        if _is_worth_judging(text, span, clue_ends):
            secret = _secret_in_literal(text, span)
            if secret:
                yield secret


def _is_worth_judging(text: str, span: Span, clue_ends: list[int]) -> bool:
    """Rule out most literals quickly: those that are no key, and have nothing to do with logins."""
    start, end = span
    next_clue = bisect_left(clue_ends, start - MAX_BEFORE_CHARS)
    if next_clue < len(clue_ends) and clue_ends[next_clue] < end + MAX_AFTER_CHARS:
        return True
    if compiled(_KEY_LIKE).match(text, start, end):
        return True
    line = text[max(0, start - MAX_BEFORE_CHARS) : start].rpartition("\n")[2]
    if "," not in line[-4:] or not compiled(r"\(|\w [\"']").search(line):
        return False
    return not text[start:end].islower() or not find_hints(line).isdisjoint(LOGINS)


def _secret_in_literal(text: str, span: Span) -> Span | None:
    password = skip_user_name(text, span)
    shape = classify_shape(text[slice(*password)])
    if shape in (Shape.NONE, Shape.PLAIN):
        return None
    context = _read_context(text, span)
    if shape is not Shape.GENERATED and compiled(_WORD_LIST).search(context.before):
        return None
    if shape is Shape.WORDS and compiled(_SHORT_WORD_LIST).search(context.before):
        return None
    near = f"{context.before} {context.after}"
    if shape is Shape.WORDS and text[slice(*span)] in near.lower():
        return None  # a name, as in `if ACME_KEY: return "acme"`
    hints = find_hints(context.before if context.label else near)
    if password != span:
        user = text[span[0] : password[0]]
        hints |= find_hints(user)
        is_login = user.endswith(":") and not hints.isdisjoint(LOGINS)
        is_digest = shape is Shape.HASH and Hint.PUBLIC in hints
        return password if is_login and not is_digest else None
    return span if _is_secret(shape, hints, context) else None


def _is_secret(shape: Shape, hints: set[Hint], context: LiteralContext) -> bool:
    before = context.before
    if shape is Shape.WORDS:
        before = compiled(_WRAPPER).sub("", before)
    call = compiled(_OPEN_CALL).search(before) or compiled(_CALL_WITHOUT_BRACKETS).search(before)
    if call:
        return _is_secret_argument(shape, hints, call)
    return _is_secret_value(shape, hints, context)


def _read_context(text: str, span: Span) -> LiteralContext:
    start, end = span
    *earlier, line = text[max(0, start - MAX_BEFORE_CHARS) : start].split("\n")
    earlier = earlier[-EARLIER_LINES:]
    after, _, later = text[end : end + MAX_AFTER_CHARS].partition("\n")
    after = compiled(_OTHER_FIELD).sub("", after)
    labels = [found for found in compiled(_LABEL).finditer(line) if found["label"]]
    if labels and not compiled(_NEUTRAL_LABEL).search(labels[-1]["label"]):
        # The label may be only the last word of a declaration, as in `key?: string =`.
        outside = line[: labels[-1].start()]
        if labels[-1][0].endswith(" ="):
            outside = outside.rstrip(_DECLARATION_CHARS)
        cut_off = "\n".join([*earlier, outside])
        return LiteralContext(line[len(outside) :], after, labels[-1]["label"], cut_off)
    if labels or line.lstrip().startswith(("@", "[")):
        after += " " + later.partition("\n")[0]  # an attribute stands above its field
    elif compiled(r"\w\(").search(line) and not line.lstrip().startswith((".", "return ")):
        earlier = []  # the call is a statement of its own
    return LiteralContext("\n".join([*earlier, line]), after)


def _is_secret_value(shape: Shape, hints: set[Hint], context: LiteralContext) -> bool:
    """Judge a literal that is no argument of a call."""
    # A table of users and their passwords.
    if context.label in ("admin", "root") or compiled(_AFTER_USER).search(context.before):
        return admits({Hint.PASSWORD}, shape) and shape is not Shape.HASH
    if context.label and not hints and shape not in (Shape.WORDS, Shape.NUMBERED):
        return admits(_hints_beyond_label(context) & NAMES, shape)
    follows_user = compiled(_AFTER_USER_IN_PAIR).search(context.before)
    if (Hint.LOGIN in hints and follows_user) or "| sudo -S" in context.after:
        return admits(hints | {Hint.PASSWORD}, shape)
    # Outside a call, these two speak of a user's name or a client's id.
    return admits(hints - {Hint.ACCOUNT, Hint.SERVICE}, shape)


def _hints_beyond_label(context: LiteralContext) -> set[Hint]:
    """Return the hints of what describes a whole block or statement, and so its fields too."""
    parts = compiled(_PARENT).findall(context.cut_off)
    parts += compiled(_ASSIGNMENT_TARGET).findall(context.cut_off)
    parts += compiled(_COMMENT_ABOVE).findall(context.cut_off)
    parts += compiled(_COMMENT_BEHIND).findall(context.after)
    return find_hints(" ".join(parts))


def _is_secret_argument(shape: Shape, hints: set[Hint], call: re.Match[str]) -> bool:
    """Judge an argument. Calls take few odd strings, so some are secrets without any hint."""
    callee = call["callee"]
    is_first = not compiled(_AFTER_COMMA).search(call["arguments"])
    takes_password = callee.endswith((".auth", "->auth")) or (not is_first and _takes_login(call))
    if shape is Shape.WORDS and takes_password:
        return True
    callee_hints = find_hints(callee)
    if callee_hints and Hint.PUBLIC not in callee_hints:
        hints = hints - {Hint.PUBLIC}  # an id among the arguments of a login goes with its key
    if shape is Shape.HASH:
        if "pass" in callee.lower():  # the account whose password it is
            return False
        # `client.get(id)` fetches something, and `Client(key)` takes a key.
        if compiled(_GETTER).search(callee):
            return admits(hints & {*NAMES, Hint.PUBLIC}, shape)
        if compiled(_CONSTRUCTOR).search(callee) and Hint.ACCOUNT not in callee_hints:
            return admits(hints | {Hint.SERVICE}, shape)
    needs_no_hint = shape is Shape.GENERATED or (shape is Shape.PASSWORD and not is_first)
    if needs_no_hint and Hint.PUBLIC not in hints:
        return True
    return admits(hints, shape)


def _takes_login(call: re.Match[str]) -> bool:
    """Return whether a call's name or its arguments so far suggest that a password is next."""
    arguments = call["arguments"]
    if compiled(_AFTER_USER).search(arguments):
        return True
    if not find_hints(call["callee"]).isdisjoint(LOGINS):
        return True
    follows_host_and_user = arguments.count(",") > 1
    return follows_host_and_user and Hint.ACCOUNT in find_hints(arguments)
