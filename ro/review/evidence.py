"""Checks a finding's file, lines and quote against the code."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache

from ro.git import revisions, trees
from ro.git.object_store import ObjectStore
from ro.review import file_filter, quotes
from ro.review.findings import Claim
from ro.review.subject import PLAN_FILE, Subject

CONTEXT_LINES = 2
MAX_NAMESAKES = 50
MAX_CODE_LINES = 14
MAX_CODE_WIDTH = 240
_LINE_NUMBERS = (
    r"(?i)((:\d+)+(-\d+)?|#L\d[-LC\d]*|,? ?\(?\blines? \d[-–\d ,]*\)?| ?\(\d[-\d, ]*\))$"
)


class EvidenceChecker:
    """Looks for quotes in a subject's trees.

    `read_file` takes a tree and a path, and `list_files` a tree. A file that `is_hidden` is never
    opened, so none of its text can show.
    """

    def __init__(
        self,
        subject: Subject,
        read_file: Callable[[str, str], bytes | None],
        is_hidden: Callable[[str], bool],
        list_files: Callable[[str], list[str]] = lambda tree: [],
    ) -> None:
        self._subject = subject
        self._read_file = read_file
        self._is_hidden = is_hidden
        self._list_files = cache(list_files)
        self._masked_text = lru_cache(2)(self._read_masked)

    def check(
        self, claim: Claim, former_names: Mapping[str, str] = {}, earlier_trees: Sequence[str] = ()
    ) -> Claim:
        """Return the claim with its place corrected from its quote, or else as unverified.

        Removed lines may be from the `earlier_trees` too, and from under a file's former name.
        """

        def find_in(file: str) -> Claim | None:
            there = claim._replace(file=file)
            return self.find_in_code(there) or self._find_removed(
                there, former_names.get(file, file), earlier_trees
            )

        plan_file = self._subject.plan_file
        if self._subject.is_plan and PLAN_FILE in claim.file:
            claim = claim._replace(file=plan_file)
        candidates = _spellings(claim.file)
        if self._subject.is_plan:
            candidates.append(plan_file)
        for file in candidates:
            found = find_in(file)
            if found:
                return found

        namesakes = self._find_namesakes(claim.file)
        if len(namesakes) <= MAX_NAMESAKES:
            matches = list(filter(None, map(find_in, namesakes)))
            if len(matches) == 1:
                return matches[0]

        if len(namesakes) == 1:
            claim = claim._replace(file=namesakes[0])
        # What was asked for and is missing has no code to quote.
        for found_in, text in (("plan", self._subject.plan), *self._subject.purpose):
            masked = file_filter.mask_content(text.encode(errors="replace"))
            found = _locate(claim, masked, "+", found_in)
            if found:
                return found._replace(line_start=claim.line_start, line_end=claim.line_end)
        return claim._replace(verified=False, found_in="", code="", code_start=0)

    def find_in_code(self, claim: Claim) -> Claim | None:
        """Return the claim at the place where its quote stands now, if it still does."""
        return _locate(claim, self._masked_text(self._subject.new, claim.file), "+", "code")

    def find_again(self, claim: Claim) -> Claim | None:
        """Return a claim at its place in this change, if the same code stands or is removed."""
        if claim.found_in == "code":
            return self.find_in_code(claim)
        if self.has_left_its_file(claim):
            return self._find_removed(claim, claim.file, ())
        return None

    def has_left_its_file(self, claim: Claim) -> bool:
        """Whether the change takes the claim's quote out of its file."""
        return not self.find_in_code(claim) and bool(self._find_removed(claim, claim.file, ()))

    def code_at(self, claim: Claim) -> str:
        """Return the lines that are at the claim's place now."""
        claim = self.find_in_code(claim) or claim
        text = self._masked_text(self._subject.new, claim.file)
        return _excerpt(text, claim.line_start, claim.line_end)

    def _find_removed(
        self, claim: Claim, old_name: str, earlier_trees: Sequence[str]
    ) -> Claim | None:
        for tree in (self._subject.old, *earlier_trees):
            found = _locate(claim, self._masked_text(tree, old_name), "-", "removed")
            if found:
                return found
        return None

    def _find_namesakes(self, file: str) -> list[str]:
        """Return the files whose path ends in this one, or else the longest that this ends in."""
        endings = tuple(f"/{spelling}" for spelling in _spellings(file))
        paths = {*self._list_files(self._subject.new), *self._list_files(self._subject.old)}
        longer = [path for path in paths if f"/{path}".endswith(endings)]
        if longer:
            return longer
        shorter = [path for path in paths if any(ending.endswith(f"/{path}") for ending in endings)]
        return sorted(shorter, key=len)[-1:]

    def _read_masked(self, tree: str, path: str) -> bytes:
        blank_lines = b""
        if path == self._subject.plan_file:
            path = PLAN_FILE
            blank_lines = b"\n" * self._subject.plan_offset
        if self._is_hidden(path):
            return b""
        return blank_lines + file_filter.mask_content(self._read_file(tree, path) or b"")


@contextmanager
def open_checker(
    store: ObjectStore, subject: Subject, is_hidden: Callable[[str], bool]
) -> Iterator[EvidenceChecker]:
    """Yield a checker for use in one thread. It starts git only once it has to read a file."""
    with ExitStack() as stack:
        get_reader = cache(lambda: stack.enter_context(revisions.open_reader(store.root)))
        yield EvidenceChecker(
            subject,
            read_file=lambda tree, path: get_reader()(tree, path),
            is_hidden=is_hidden,
            list_files=lambda tree: list(trees.list_entries(store, tree)),
        )


def is_quoted_from(claim: Claim, text: bytes) -> bool:
    return bool(text and quotes.find_quote(text, claim.evidence, "+"))


def _locate(claim: Claim, text: bytes, side: str, found_in: str) -> Claim | None:
    """Return the claim, verified, at the nearest place where this text has its quote."""
    if not text:
        return None
    places = quotes.find_quote(text, claim.evidence, side)
    if not places:
        return None
    first, last = min(places, key=lambda place: abs(place.first - claim.line_start))
    line_count = text.count(b"\n") + 1
    if not (claim.line_start <= first and last <= claim.line_end <= line_count):
        claim = claim._replace(line_start=first, line_end=last)
    code = _excerpt(text, first, last)
    return claim._replace(
        verified=True, found_in=found_in, code=code, code_start=_excerpt_start(first)
    )


def _spellings(file: str) -> list[str]:
    """Return the paths that a model may mean.

    Models write `./a.py`, `b/a.py` as in the diff, `a.py:12`, `a.py#L12`, `a.py (line 12)` or
    `.../a.py`.
    """
    plain = file.strip().strip("`").replace("\\", "/")
    plain = posixpath.normpath(re.sub(rf"{_LINE_NUMBERS}|^\.\.\./", "", plain))
    return list(dict.fromkeys([file, plain, re.sub("^[ab]/", "", plain)]))


def _excerpt_start(line: int) -> int:
    return max(1, line - CONTEXT_LINES)


def _excerpt(text: bytes, first: int, last: int) -> str:
    """Return these lines with a few around them, cut to a size that is fit to show."""
    start = _excerpt_start(first)
    count = min(last + CONTEXT_LINES - start + 1, MAX_CODE_LINES)
    # A pattern, since splitting a large file into lines takes much memory.
    found = re.match(rb"(?:[^\n]*+\n){%d}+((?:[^\n]*+\n?){%d}+)" % (start - 1, count), text)
    if not found:
        return ""
    lines = found[1].decode().removesuffix("\n").split("\n")
    return "\n".join(line.rstrip("\r")[:MAX_CODE_WIDTH] for line in lines)
