"""One pass over a text, which loads and calls only the rules whose clues it holds."""

from collections.abc import Iterable, Iterator

from ro.secrets import formats
from ro.secrets.patterns import Span, compiled

PIECE_CHARS = 2**20  # looked at in one go, to bound the copies
OVERLAP_CHARS = 2**10  # so that a name on one side of a cut finds its value on the other

_NAME_CLUES = ("pass", "pwd", "secret", "token", "key", "_auth")
_CALL_CLUES = ("auth", "login", "credential", "connect", "new pdo")
_COMMAND_CLUES = ("login ", "mysql", "mariadb", "sshpass", "redis-cli", "curl ")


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
    lower = text.encode("ascii", "replace").lower().decode()  # str.lower() can change the length
    yield from formats.tokens(text)
    yield from formats.credentials(lower)
    for clue in _among(_NAME_CLUES, lower):
        yield from _named(clue, text, lower)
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
    clues = ["identified "]
    if "(" in lower:
        clues += [*_CALL_CLUES, "@tcp("]
    if "-" in lower and compiled("-(?<= -)(?:p|[au] |-user )").search(lower):
        clues += _COMMAND_CLUES
    return _among(clues, lower)


def _among(clues: Iterable[str], lower: str) -> list[str]:
    return [clue for clue in clues if clue in lower]
