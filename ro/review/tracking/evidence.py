"""Checking a finding's file, lines and quote against the code."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from ro import secrets
from ro.review.findings import Claim
from ro.review.sending import material
from ro.review.subject import PLAN_FILE, Subject

AROUND = 2
MAX_CODE_LINES = 14
MAX_CODE_WIDTH = 240


class Checker:
    """`read` gives a file of a tree. Files that `is_hidden` are never opened, so none of their text can show."""

    def __init__(
        self, subject: Subject, read: Callable[[str, str], bytes | None], is_hidden: Callable[[str], bool]
    ) -> None:
        self._subject, self._read, self._is_hidden = subject, read, is_hidden
        self._text = lru_cache(2)(self._load)

    def check(self, claim: Claim, renamed_from: str | None = None, earlier: Sequence[str] = ()) -> Claim:
        """With its place corrected from its quote, or unverified. Removed lines may be from `earlier` trees too."""
        for file in _spellings(claim.file) + [PLAN_FILE] * self._subject.is_plan:
            if found := self.in_code(claim._replace(file=file)):
                return found
            for tree in (self._subject.old, *earlier):
                if found := _placed(claim._replace(file=file), self._text(tree, renamed_from or file), "-"):
                    return found._replace(found_in="removed")
        # What was planned and is missing has no code to quote.
        if in_plan := _placed(claim, material.safe_text(_encoded(self._subject.plan)), "+"):
            return in_plan._replace(found_in="plan", line_start=claim.line_start, line_end=claim.line_end)
        return claim._replace(verified=False, found_in="", code="", code_start=0)

    def in_code(self, claim: Claim) -> Claim | None:
        """Where its quote stands now, if it still does."""
        found = _placed(claim, self._text(self._subject.new, claim.file), "+")
        return found and found._replace(found_in="code")

    def excerpt(self, claim: Claim) -> str:
        """What is at its place now."""
        claim = self.in_code(claim) or claim
        return _code(self._text(self._subject.new, claim.file), claim.line_start, claim.line_end)[0]

    def _load(self, tree: str, path: str) -> bytes:
        data = None if self._is_hidden(path) else self._read(tree, path)
        return material.safe_text(data or b"")


def is_in(claim: Claim, text: bytes) -> bool:
    return _placed(claim, text, "+") is not None


def squeezed(quote: str) -> str:
    return "".join(quote.split())


def _placed(claim: Claim, text: bytes, side: str) -> Claim | None:
    for quote in _readings(claim.evidence, side) if text else ():
        if place := min(_places(text, quote), key=lambda lines: abs(lines[0] - claim.line_start), default=None):
            is_right = claim.line_start <= place[0] and place[1] <= claim.line_end <= text.count(b"\n") + 1
            start, end = (claim.line_start, claim.line_end) if is_right else place
            code, code_start = _code(text, *place)
            return claim._replace(verified=True, line_start=start, line_end=end, code=code, code_start=code_start)
    return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _spellings(file: str) -> list[str]:
    """Models write `./a.py`, `b/a.py` as in the diff, or `a.py:12`."""
    plain = posixpath.normpath(re.sub(r":\d+(-\d+)?$", "", file.strip()))
    return list(dict.fromkeys([file, plain, re.sub("^[ab]/", "", plain)]))


def _readings(quote: str, side: str) -> Iterator[str]:
    """As it is; out of its backticks; and without the marks of a diff or the numbers of a listing."""
    yield quote
    quote = re.sub(r"\A\s*```\w*\n", "", quote).strip().strip("`")
    yield quote
    other_side = "-" if side == "+" else "+"
    yield "\n".join(line.removeprefix(side) for line in quote.split("\n") if not line.startswith(other_side))
    yield re.sub(r"(?m)^[ \t]*\d+[:|\t→ ]", "", quote)


def _places(text: bytes, quote: str) -> Iterator[tuple[int, int]]:
    """The first and last line of each occurrence, whatever the spacing. A line of dots stands for any text."""
    passages = [_encoded(passage).split() for passage in re.split(r"(?m)^[ \t]*(?:\.\.\.|…)[ \t]*$", quote)]
    plain = quote.replace(secrets.MASK, "")
    if not re.search(r"\w", plain) or len(squeezed(plain)) < 3:
        return
    first, *rest = (_pattern(words) for words in passages if words)
    line, counted = 1, 0
    for found in first.finditer(text):
        end = found.end()
        for passage in rest:
            if not (later := passage.search(text, end)):
                return
            end = later.end()
        line, counted = line + text.count(b"\n", counted, found.start()), found.start()
        yield line, line + text.count(b"\n", counted, end)


def _pattern(words: list[bytes]) -> re.Pattern[bytes]:
    """A quote is masked by itself, and so may have a mask where the whole file needs none."""
    exact = rb"\s*".join(map(re.escape, words))
    return re.compile(exact.replace(re.escape(secrets.MASK.encode()), rb"(?:\[masked\]|[\w+/=.-]{1,200}+)"))


def _code(text: bytes, start: int, end: int) -> tuple[str, int]:
    first = max(1, start - AROUND)
    count = min(end + AROUND - first + 1, MAX_CODE_LINES)
    skipped = re.match(rb"(?:[^\n]*+\n){%d}+((?:[^\n]*+\n?){%d}+)" % (first - 1, count), text)
    lines = skipped[1].decode().removesuffix("\n").split("\n") if skipped else []
    return "\n".join(line.rstrip("\r")[:MAX_CODE_WIDTH] for line in lines), first
