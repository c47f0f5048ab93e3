"""Checking a finding's file, lines and quote against the code."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache

from ro.review import quotes
from ro.review.findings import Claim
from ro.review.sending import material
from ro.review.subject import PLAN_FILE, Subject

AROUND = 2
MAX_NAMESAKES = 50
MAX_CODE_LINES = 14
MAX_CODE_WIDTH = 240
_LINE_NUMBERS = (
    r"(?i)((:\d+)+(-\d+)?|#L\d[-LC\d]*|,? ?\(?\blines? \d[-–\d ,]*\)?| ?\(\d[-\d, ]*\))$"
)


class Checker:
    """`read` gives a file of a tree, and `files` its paths.

    Files that `is_hidden` are never opened, so none of their text can show.
    """

    def __init__(
        self,
        subject: Subject,
        read: Callable[[str, str], bytes | None],
        is_hidden: Callable[[str], bool],
        files: Callable[[str], list[str]] = lambda tree: [],
    ) -> None:
        self._subject, self._read, self._is_hidden = subject, read, is_hidden
        self._text, self._files = lru_cache(2)(self._load), cache(files)

    def check(
        self, claim: Claim, former: Mapping[str, str] = {}, earlier: Sequence[str] = ()
    ) -> Claim:
        """With its place corrected from its quote, or unverified.

        Removed lines may be from `earlier` trees too, and from under a file's `former` name.
        """

        def found_in(file: str) -> Claim | None:
            there = claim._replace(file=file)
            if found := self.in_code(there):
                return found
            for tree in (self._subject.old, *earlier):
                if found := _placed(there, self._text(tree, former.get(file, file)), "-"):
                    return found._replace(found_in="removed")
            return None

        for file in _spellings(claim.file) + [PLAN_FILE] * self._subject.is_plan:
            if found := found_in(file):
                return found
        namesakes = self._namesakes(claim.file)
        holders = (
            [found for file in namesakes if (found := found_in(file))]
            if len(namesakes) <= MAX_NAMESAKES
            else []
        )
        if len(holders) == 1:
            return holders[0]
        # What was planned and is missing has no code to quote.
        if in_plan := _placed(
            claim, material.safe_text(self._subject.plan.encode(errors="replace")), "+"
        ):
            return in_plan._replace(
                found_in="plan", line_start=claim.line_start, line_end=claim.line_end
            )
        file = namesakes[0] if len(namesakes) == 1 else claim.file
        return claim._replace(file=file, verified=False, found_in="", code="", code_start=0)

    def in_code(self, claim: Claim) -> Claim | None:
        """Where its quote stands now, if it still does."""
        found = _placed(claim, self._text(self._subject.new, claim.file), "+")
        return found and found._replace(found_in="code")

    def excerpt(self, claim: Claim) -> str:
        """What is at its place now."""
        claim = self.in_code(claim) or claim
        return _code(self._text(self._subject.new, claim.file), claim.line_start, claim.line_end)[0]

    def _namesakes(self, file: str) -> list[str]:
        """The files whose path ends in this one; else the longest path in which this one ends."""
        endings = tuple(f"/{spelling}" for spelling in _spellings(file))
        paths = {*self._files(self._subject.new), *self._files(self._subject.old)}
        if found := [path for path in paths if f"/{path}".endswith(endings)]:
            return found
        inner = [path for path in paths if any(ending.endswith(f"/{path}") for ending in endings)]
        return sorted(inner, key=len)[-1:]

    def _load(self, tree: str, path: str) -> bytes:
        data = None if self._is_hidden(path) else self._read(tree, path)
        return material.safe_text(data or b"")


def is_in(claim: Claim, text: bytes) -> bool:
    return _placed(claim, text, "+") is not None


def squeezed(quote: str) -> str:
    return "".join(quote.split())


def _placed(claim: Claim, text: bytes, side: str) -> Claim | None:
    if not (places := text and quotes.places(text, claim.evidence, side)):
        return None
    place = min(places, key=lambda lines: abs(lines[0] - claim.line_start))
    is_right = claim.line_start <= place[0] and place[1] <= claim.line_end <= text.count(b"\n") + 1
    start, end = (claim.line_start, claim.line_end) if is_right else place
    code, code_start = _code(text, *place)
    return claim._replace(
        verified=True, line_start=start, line_end=end, code=code, code_start=code_start
    )


def _spellings(file: str) -> list[str]:
    """Models write `./a.py`, `b/a.py` as in the diff, `a.py:12`, `a.py#L12`, `a.py (line 12)` or `.../a.py`."""
    plain = re.sub(rf"{_LINE_NUMBERS}|^\.\.\./", "", file.strip().strip("`").replace("\\", "/"))
    plain = posixpath.normpath(plain)
    return list(dict.fromkeys([file, plain, re.sub("^[ab]/", "", plain)]))


def _code(text: bytes, start: int, end: int) -> tuple[str, int]:
    first = max(1, start - AROUND)
    count = min(end + AROUND - first + 1, MAX_CODE_LINES)
    skipped = re.match(rb"(?:[^\n]*+\n){%d}+((?:[^\n]*+\n?){%d}+)" % (first - 1, count), text)
    lines = skipped[1].decode().removesuffix("\n").split("\n") if skipped else []
    return "\n".join(line.rstrip("\r")[:MAX_CODE_WIDTH] for line in lines), first
