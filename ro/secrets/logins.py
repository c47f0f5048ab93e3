"""Passwords that have no name, and are known by their place in a call or a command that logs in."""

from collections.abc import Iterator

from ro.secrets.patterns import Span, compiled, occurrences

_QUOTED = r"""'([^'\s]{6,200}+)'|"([^"\s]{6,200}+)\""""
_WORD = rf"""(?:{_QUOTED}|([^\s'"`;|&)]{{6,200}}+))"""
_OPTIONS = r"(?:[^\s|;&]{1,100}+ ){0,12}?"

_LAST_ARGUMENT = rf"(?:s|ion|enticate)?(?: ?= ?)?\((?:[^(),\n]{{1,100}}+, ?){{1,2}}(?:{_QUOTED})[),]"
# By the clue that they follow. The group that matched is the password.
_AFTER = {
    **dict.fromkeys(("auth", "login", "credential", "connect", "new pdo"), _LAST_ARGUMENT),
    "login ": rf"{_OPTIONS}-p {_WORD}",
    "identified ": rf"(?:with \w{{1,40}} )?by (?:{_QUOTED})",
    **dict.fromkeys(("mysql", "mariadb"), rf"[\w-]{{0,6}} {_OPTIONS}-p{_WORD}"),
    "sshpass": rf" -p ?{_WORD}",
    "redis-cli": rf" {_OPTIONS}-a {_WORD}",
    "curl ": rf"""{_OPTIONS}(?:-u|--user) (?:(["'])[^\s:]{{0,100}}+:(\S{{6,200}}?)\1|[^\s:'"]{{0,100}}+:{_WORD})""",
}
_BEFORE_GO_ADDRESS = r"""(?<![^\s"'`=])[\w.-]++:([^\s"'`]++)$"""


def passwords(clue: str, text: str, lower: str) -> Iterator[Span]:
    for at in occurrences(clue, lower):
        if clue == "@tcp(":
            found = compiled(_BEFORE_GO_ADDRESS).search(lower, max(0, at - 200), at)
        else:
            found = compiled(_AFTER[clue]).match(lower, at + len(clue))
        if found:
            from ro.secrets.values import grade

            start, end = found.span(found.lastindex or 0)
            if grade(text[start:end]):
                yield start, end
