"""Secrets that have no name, and are known by their place in a call or a command that logs in, signs or encrypts."""

import re
from collections.abc import Iterator

from ro.secrets.patterns import Span, compiled, occurrences

_QUOTED = r"""'([^'\s]{6,200}+)'|"([^"\s]{6,200}+)\""""
_WORD = rf"""(?:{_QUOTED}|([^\s'"`;|&)]{{6,200}}+))"""
_OPTIONS = r"(?:[^\s|;&]{1,100}+ ){0,12}?"
_ARGUMENT = r"(?:[^(),\n]{1,100}+,\s{0,40}+)"

_USER_AND_PASSWORD = rf"(?:s|ion|enticate|withemailandpassword)?(?: ?= ?)?\(\s{{0,40}}+{_ARGUMENT}{{1,2}}(?:{_QUOTED})\s?[),]"
_REST_OF_CALLEE = r"""\w{0,12}+(?:(?:\.|::)\w{1,12}+|["']\))?\("""
_LONG_ARGUMENT = rf"""{_REST_OF_CALLEE}{_ARGUMENT}{{0,2}}?b?(?=["'][^"']{{16}})(?:{_QUOTED})"""

# By the clue that they follow. The group that matched is the secret, which may be any word,
_PASSWORD_AFTER = {
    **dict.fromkeys(
        ("auth", "login", "signin", "credential", "connect", "new pdo", "mysqli"),
        _USER_AND_PASSWORD,
    ),
    "securestring": rf" {_OPTIONS}(?:{_QUOTED})",
    "login ": rf"{_OPTIONS}-p {_WORD}",
    "identified ": rf"(?:with \w{{1,40}} )?by (?:{_QUOTED})",
    **dict.fromkeys(("mysql", "mariadb"), rf"[\w-]{{0,6}} {_OPTIONS}-p{_WORD}"),
    " -u ": rf"{_OPTIONS}-p (?![\d.:]++[\s/]|[a-z]{{1,9}}\s){_WORD}",
    "sshpass": rf" -p ?{_WORD}",
    "redis-cli": rf" {_OPTIONS}-a {_WORD}",
    "curl ": rf"""{_OPTIONS}(?:-u|--user) (?:(["'])[^\s:]{{0,100}}+:(\S{{6,200}}?)\1|[^\s:'"]{{0,100}}+:{_WORD})""",
}
# must be odd,
_ODD_AFTER = {
    "localhost": rf"""["'], ?(?:\d++, ?)?["'][a-z]\w{{1,40}}+["'], ?(?:{_QUOTED})""",
    **dict.fromkeys(
        ("'root',", '"root",', "'admin',", '"admin",'),
        rf" ?(?![^,]{{1,80}}@\w+\.[a-z])(?:{_QUOTED})",
    ),
}
# or must look generated.
_KEY_AFTER = {
    **dict.fromkeys(("jwt", "hmac", "fernet", "stripe"), _LONG_ARGUMENT),
    "client(": rf"{_ARGUMENT}?(?:{_QUOTED})\)",
}
_AFTER = _PASSWORD_AFTER | _ODD_AFTER | _KEY_AFTER
_BEFORE_GO_ADDRESS = r"""(?<![^\s"'`=])[\w.-]++:([^\s"'`]++)$"""


def passwords(clue: str, text: str, lower: str) -> Iterator[Span]:
    for found in _places(clue, lower):
        start, end = found.span(found.lastindex or 0)
        if _is_secret(text[start:end], clue):
            yield start, end


def _places(clue: str, lower: str) -> Iterator[re.Match[str]]:
    if clue in _AFTER:
        return compiled(f"{re.escape(clue)}(?={_AFTER[clue]})").finditer(lower)
    before = compiled(_BEFORE_GO_ADDRESS)
    return filter(
        None, (before.search(lower, max(0, at - 200), at) for at in occurrences(clue, lower))
    )


def _is_secret(value: str, clue: str) -> bool:
    from ro.secrets.values import Grade, grade

    if clue in _KEY_AFTER:
        return grade(value) is Grade.RANDOM
    return grade(value) >= (Grade.ODD if clue in _ODD_AFTER else Grade.WORDS)
