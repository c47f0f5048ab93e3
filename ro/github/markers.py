"""The hidden lines with which ro's reviews and comments begin.

Only those at the very start count, so text that ro's account merely quotes is never one. Other
workflows may share that account and begin a review with a stranger's text, so a ledger is signed.
"""

import base64
import hmac
import itertools
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ro.review.findings import LIVE, Finding

MAX_PART = 40_000  # characters, which leaves a review room for its text
_MARKER = re.compile(r"<!-- ro:(\w+) ([^\n>]*) -->\s*")
_LABEL = re.compile(r"(\S+) ([0-9]{1,9})")
_PART = re.compile(r"(\w+) ([0-9]{1,9})/([0-9]{1,9}) (\S+)")


class FindingLabel(NamedTuple):
    """Names one posting of a finding. One that was closed and has come back is posted again."""

    fingerprint: str
    returns: int

    @property
    def marker(self) -> str:
        return f"<!-- ro:finding {self.fingerprint} {self.returns} -->"


class LedgerPart(NamedTuple):
    """A piece of the packed ledger, small enough for one review."""

    digest: str  # of all the pieces, with the key
    number: int
    total: int
    text: str

    @property
    def marker(self) -> str:
        return f"<!-- ro:ledger {self.digest} {self.number}/{self.total} {self.text} -->"


def label_of(finding: Finding) -> FindingLabel:
    statuses = ["open", *(decision.status for decision in finding.decisions)]
    steps = itertools.pairwise(statuses)
    returns = sum(before not in LIVE and after in LIVE for before, after in steps)
    return FindingLabel(finding.fingerprint, returns)


def read_labels(body: str) -> list[FindingLabel]:
    return [FindingLabel(found[1], int(found[2])) for found in _read(body, "finding", _LABEL)]


def read_parts(body: str) -> list[LedgerPart]:
    return [
        LedgerPart(found[1], int(found[2]), int(found[3]), found[4])
        for found in _read(body, "ledger", _PART)
    ]


def pack(data: bytes, key: bytes) -> list[LedgerPart]:
    text = base64.b64encode(zlib.compress(data, 9)).decode()
    pieces = [text[start : start + MAX_PART] for start in range(0, len(text), MAX_PART)]
    digest = _digest(text, key)
    return [LedgerPart(digest, index, len(pieces), piece) for index, piece in enumerate(pieces, 1)]


def unpack(bodies: Sequence[str], key: bytes) -> Iterator[bytes | None]:
    """Yield each ledger whose last part was posted, the oldest first. None is a false one."""
    parts = [part for body in bodies for part in read_parts(body)]
    pieces: dict[str, dict[int, str]] = {}
    for part in parts:
        pieces.setdefault(part.digest, {}).setdefault(part.number, part.text)
    for part in parts:
        if part.number != part.total:
            continue
        text = "".join(piece for _, piece in sorted(pieces[part.digest].items()))
        if _digest(text, key) == part.digest:
            yield zlib.decompress(base64.b64decode(text))
        else:
            yield None


def _read(body: str, kind: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    marker = _MARKER.match(body)
    while marker:
        found = pattern.fullmatch(marker[2])
        if found and marker[1] == kind:
            yield found
        marker = _MARKER.match(body, marker.end())


def _digest(text: str, key: bytes) -> str:
    return hmac.new(key, text.encode(errors="replace"), "sha256").hexdigest()[:32]
