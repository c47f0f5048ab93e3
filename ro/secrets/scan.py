"""One pass over a text, which loads and calls only the rules whose clues it holds."""

from collections.abc import Iterable, Iterator

from ro.secrets import formats
from ro.secrets.patterns import Span, compiled

PIECE_CHARS = 2**20  # looked at in one go, to bound the copies
OVERLAP_CHARS = 2**10  # so that a name on one side of a cut finds its value on the other
LEAD_CHARS = 120  # from a call's name to a secret among its arguments

_NAME_CLUES = ("pass", "pwd", "secret", "token", "key")
_AUTH_NAMES = ("_auth", "authorization", '"auth"')  # `auth` alone is common in prose
_STRING_CLUES = (
    "identified ",
    "securestring",
    "'root',",
    '"root",',
    "'admin',",
    '"admin",',
    "localhost",
)
_CALL_CLUES = (
    *("auth", "login", "signin", "credential", "connect", "new pdo", "mysqli"),
    *("jwt", "hmac", "fernet", "stripe", "client("),
)
_COMMAND_CLUES = ("login ", "mysql", "mariadb", "sshpass", "redis-cli", "curl ", " -u ")


def secret_spans(text: str) -> Iterator[Span]:
    """Where the secrets are. The spans may overlap, and come in no order."""
    yield from formats.private_keys(text)
    start = 0
    while start < len(text):
        end = _line_end(text, start + PIECE_CHARS)
        piece = text[start : _line_end(text, end + OVERLAP_CHARS)]
        yield from ((start + first, start + last) for first, last in _in_piece(piece))
        start = end


def _line_end(text: str, at: int) -> int:
    return text.find("\n", at) + 1 or len(text)


def _in_piece(text: str) -> Iterator[Span]:
    # Outside ASCII, str.lower() can change the length.
    lower = text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()
    yield from formats.tokens(text)
    yield from formats.credentials(lower)
    for clue in _among(_NAME_CLUES, lower):
        yield from _named(clue, text, lower)
    if "auth" in lower and _among(_AUTH_NAMES, lower):
        yield from _named("auth", text, lower)
    for clue in _login_clues(lower):
        from ro.secrets import logins

        yield from logins.passwords(clue, text, lower)


def _named(clue: str, text: str, lower: str) -> Iterator[Span]:
    from ro.secrets import names

    found = list(names.around(clue, text, lower))
    if not found:
        return
    from ro.secrets import assignments

    # A name reaches back to the last name and on to the next but one, so that crowded names do not all read one text.
    ends = [0, *(name.end for name in found), len(text), len(text)]
    done = 0
    for name, previous, following in zip(found, ends, ends[3:], strict=False):
        if name.end >= done and (span := assignments.secret_of(name, text, (previous, following))):
            yield span
            done = span[1]


def _login_clues(lower: str) -> list[str]:
    clues = _among(["@tcp("], lower)
    if "'" in lower or '"' in lower:
        leads = _before_strings(lower)
        clues += _among(_STRING_CLUES, leads)
        if "(" in leads:
            clues += _among(_CALL_CLUES, leads)
    if "-" in lower and compiled("-(?<= -)(?:p|[au] |-user )").search(lower):
        clues += _among(_COMMAND_CLUES, lower)
    return clues


def _before_strings(text: str) -> str:
    """What leads up to each string that could be a secret. In a long text, that is far less to search."""
    if len(text) < formats.LONG_TEXT_CHARS:
        return text
    strings = (
        compiled(rf"""{quote}(?<![=:[]{quote})(?=[^\s{quote}]{{6,200}}+{quote}(?!:))""")
        for quote in "'\""
    )
    starts = [found.start() for string in strings for found in string.finditer(text)]
    if len(starts) * LEAD_CHARS > len(text):
        return text
    return "".join([text[max(0, start - LEAD_CHARS) : start] for start in starts])


def _among(clues: Iterable[str], lower: str) -> list[str]:
    return [clue for clue in clues if clue in lower]
