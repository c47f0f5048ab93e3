"""Finds the secrets in a text, by running each rule where one of its clues turns up.

| Rule          | Finds                                               | Its clues                |
| `formats`     | Issuers' tokens, private keys, logins in URLs       | Their prefixes           |
| `assignments` | Any word that is assigned to a secret's name        | `pass`, `key`, ...       |
| `logins`      | Any word where a login call takes a password        | `login`, `connect`, ...  |
| `literals`    | An odd string near a credential word, or in a call  | An odd word in quotes    |
| `bare_words`  | An odd word in a note or a table                    | Those, and `user`        |
| `commands`    | An odd argument of a command about a login          | Those, and `-p`, `-u`    |

A rule is imported and compiled only once it has a clue, and reads only the text near it. So the
time is linear in the text, and next to nothing for a text without clues.
"""

from collections.abc import Iterator

from ro.masking import formats
from ro.masking.clues import (
    LOGIN_CLUES,
    NAME_CLUES,
    Clue,
    find_clues,
    find_suspect_lines,
    find_suspect_literals,
)
from ro.masking.patterns import Span

PIECE_CHARS = 2**20  # looked at in one go, to bound the copies
OVERLAP_CHARS = 2**10  # so that a name on one side of a cut finds its value on the other


def find_secrets(text: str) -> Iterator[Span]:
    """Yield where the secrets are. The spans may overlap, and come in no order."""
    yield from formats.find_private_keys(text)
    offset = 0
    while offset < len(text):
        next_offset = _next_line_start(text, offset + PIECE_CHARS)
        piece = text[offset : _next_line_start(text, next_offset + OVERLAP_CHARS)]
        for start, end in _find_in_piece(piece):
            yield offset + start, offset + end
        offset = next_offset


def _next_line_start(text: str, position: int) -> int:
    newline = text.find("\n", position)
    if newline < 0:
        return len(text)
    return newline + 1


def _find_in_piece(text: str) -> list[Span]:
    lower = _lower_case(text)
    clues = find_clues(lower)
    exact = list(formats.find_url_and_header_secrets(lower))
    exact += _find_assigned(text, lower, clues)
    exact += _find_in_logins(text, lower, clues)
    # Those rules know which part of a string or word is the secret, so the others give way.
    literals = _without_overlaps(find_suspect_literals(text), exact, len(text))
    words = _without_overlaps(list(_find_in_lines(text, clues)), exact, len(text))
    return [*formats.find_tokens(text), *exact, *_find_in_literals(text, literals, clues), *words]


def _lower_case(text: str) -> str:
    """Return a text of the same length in lower case. Outside ASCII, `str.lower` can change it."""
    if text.isascii():
        return text.lower()
    return text.encode("ascii", "replace").lower().decode()


def _find_assigned(text: str, lower: str, clues: list[Clue]) -> Iterator[Span]:
    name_clues = [clue for clue in clues if clue.word in NAME_CLUES]
    if not name_clues:
        return
    from ro.masking.names import find_names

    names = list(find_names(text, lower, name_clues))
    if not names:
        return
    from ro.masking.assignments import find_assigned_secret

    # A name reaches to the next but one, so that crowded names do not all read the same text.
    limits = [name.end for name in names[2:]] + [len(text), len(text)]
    done = 0
    for name, limit in zip(names, limits, strict=False):
        if name.end < done:
            continue
        span = find_assigned_secret(name, text, limit)
        if span:
            yield span
            done = span[1]


def _find_in_logins(text: str, lower: str, clues: list[Clue]) -> Iterator[Span]:
    login_clues = [clue for clue in clues if clue.word in LOGIN_CLUES]
    if login_clues and ('"' in text or text.count("'") > 1):
        from ro.masking.logins import find_login_passwords

        yield from find_login_passwords(text, lower, login_clues)


def _find_in_literals(text: str, spans: list[Span], clues: list[Clue]) -> Iterator[Span]:
    if spans:
        from ro.masking.literals import find_secrets_in_literals

        yield from find_secrets_in_literals(text, spans, clues)


def _find_in_lines(text: str, clues: list[Clue]) -> Iterator[Span]:
    lines = list(find_suspect_lines(text, clues))
    if lines:
        from ro.masking.bare_words import find_secrets_near_line

        for line in lines:
            yield from find_secrets_near_line(text, line)


def _without_overlaps(spans: list[Span], others: list[Span], length: int) -> list[Span]:
    """Return those of the spans that overlap none of the others."""
    if not spans or not others:
        return spans
    taken = bytearray(length)
    for start, end in others:
        taken[start:end] = b"x" * (end - start)
    return [span for span in spans if taken.find(b"x", *span) < 0]
