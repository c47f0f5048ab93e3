"""Finds the places where a call or a statement takes a password, so that any word is one."""

from collections.abc import Iterator

from ro.masking.clues import Clue
from ro.masking.patterns import Span, compiled
from ro.masking.values import grade_text

_STRING = r"""(?: '([^'\s]{6,200}+)' | "([^"\s]{6,200}+)" )"""
_ARGUMENT = r"""(?: (?: "[^"\n]{0,100}+" | '[^'\n]{0,100}+' | [^(),\n]{1,100}+ ) , \s{0,40}+ )"""
# The password follows the user, who may follow a host. A port or an address is neither.
_LOGIN_CALL = rf"""(?x) (?: s | ion | enticate | entication )? (?:[ ]?=[ ]?)? \( \s{{0,40}}+
    {_ARGUMENT}? (?! \d | ["'][\w-]++\.[\w.]++["'] ) {_ARGUMENT}
    (?!.[\w.-]++:\d) {_STRING} \s?[),]"""
# What follows each clue, in lower case. The group that matched is the password.
_AFTER_CLUE = {
    **dict.fromkeys(("auth", "login", "credential", "connect", "new pdo", "mysqli"), _LOGIN_CALL),
    "identified": rf"(?x) [ ] (?:with[ ]\w{{1,40}}[ ])? by[ ] {_STRING}",
    "securestring": rf"(?x) (?:[ ]-\w{{1,20}}+){{0,4}} [ ] {_STRING}",
}


def find_login_passwords(text: str, lower: str, clues: list[Clue]) -> Iterator[Span]:
    for clue in clues:
        found = compiled(_AFTER_CLUE[clue.word]).match(lower, clue.end)
        if found:
            span = found.span(found.lastindex or 0)
            if grade_text(text[slice(*span)]):
                yield span
