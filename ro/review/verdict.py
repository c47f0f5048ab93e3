"""A round's verdict. It is computed here, and never taken from a model."""

from typing import NamedTuple

from ro.errors import FAILED, OK, UNAVAILABLE, USAGE
from ro.review.findings import Finding
from ro.review.result import Coverage, ReviewResult, view_finding
from ro.runs import provider_choice


class Round(NamedTuple):
    """What came of one round of review."""

    number: int  # 0 when there was nothing to review
    findings: list[Finding]  # all of the thread's, closed ones too
    coverage: Coverage
    fail_on: str
    unchanged: bool = False  # no model was asked
    trees: tuple[str, ...] | None = None  # of the changed files, before and after

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocks(self.fail_on)]

    @property
    def unverified(self) -> list[Finding]:
        """The findings that are grave enough to block, and could not be checked."""
        return [finding for finding in self.findings if finding.might_block(self.fail_on)]

    @property
    def complete(self) -> bool:
        return self.coverage.complete and not self.unverified

    @property
    def is_cut_short(self) -> bool:
        """Whether it is incomplete for want of an answer, so that asking again may help."""
        return bool(self.coverage.failures) and not self.coverage.complete

    @property
    def outcome(self) -> str:
        if any(finding.is_live for finding in self.findings):
            return "findings"
        if self.coverage.complete:
            return "clean"
        return "incomplete"

    @property
    def cross_model(self) -> bool | None:
        """Whether another family reviewed. None if the author is unknown, or nobody reviewed."""
        author = self.coverage.author
        reviewers = self.coverage.reviewers
        if not (author and reviewers):
            return None
        return not all(provider_choice.is_same_family(name, author) for name in reviewers)

    @property
    def exit_code(self) -> int:
        if self.blocking:
            return FAILED
        if self.complete:
            return OK
        if self.coverage.is_misuse and not self.coverage.complete:
            return USAGE
        return UNAVAILABLE

    def to_result(self) -> ReviewResult:
        """Return the round as it is stored and shown."""
        return ReviewResult(
            round=self.number,
            outcome=self.outcome,
            target=self.coverage.title,
            complete=self.complete,
            unverified=[finding.id for finding in self.unverified],
            unchanged=self.unchanged,
            author=self.coverage.author,
            reviewers=self.coverage.reviewers,
            cross_model=self.cross_model,
            fail_on=self.fail_on,
            findings=[view_finding(finding, self.fail_on) for finding in self.findings],
            left_out=self.coverage.left_out,
            not_reviewed=self.coverage.not_reviewed,
            failures=self.coverage.failures,
            notices=self.coverage.notices,
            trees=self.trees,
        )
