"""A round's result. The verdict is computed here, never taken from a model."""

from typing import NamedTuple

from ro import templates
from ro.errors import FAILED, OK, UNAVAILABLE, USAGE
from ro.providers.protocol import Json
from ro.review.findings import Finding
from ro.review.sending.material import Omission


class Coverage(NamedTuple):
    """Who reviewed, and what they did not."""

    title: str
    complete: bool = True
    reviewers: tuple[str, ...] = ()
    author: str | None = None
    summary: str = ""
    left_out: tuple[Omission, ...] = ()
    not_reviewed: tuple[Omission, ...] = ()
    failures: tuple[str, ...] = ()  # also those that another member of the panel made up for
    is_misuse: bool = False
    notices: tuple[
        str, ...
    ] = ()  # what a reviewer had to do without, such as the files around the diff

    @classmethod
    def from_json(cls, report: Json) -> "Coverage":
        found = cls(**report)
        return found._replace(
            reviewers=tuple(found.reviewers),
            left_out=tuple(map(Omission._make, found.left_out)),
            not_reviewed=tuple(map(Omission._make, found.not_reviewed)),
            failures=tuple(found.failures),
            notices=tuple(found.notices),
        )


class Round(NamedTuple):
    number: int  # 0 when there was nothing to review
    findings: list[Finding]  # all of the work's, closed ones too
    coverage: Coverage
    fail_on: str
    unchanged: bool = False  # no model was asked
    trees: tuple[str, str] | None = None  # the changed files, before and after

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocks(self.fail_on)]

    @property
    def unverified(self) -> list[Finding]:
        """Those that are grave enough to block, and could not be checked."""
        return [finding for finding in self.findings if finding.might_block(self.fail_on)]

    @property
    def complete(self) -> bool:
        return self.coverage.complete and not self.unverified

    @property
    def outcome(self) -> str:
        if any(finding.is_live for finding in self.findings):
            return "findings"
        return "clean" if self.coverage.complete else "incomplete"

    @property
    def cross_model(self) -> bool | None:
        """None when the author is not known, or nobody reviewed."""
        author, reviewers = self.coverage.author, self.coverage.reviewers
        return any(name != author for name in reviewers) if author and reviewers else None

    @property
    def exit_code(self) -> int:
        if self.blocking:
            return FAILED
        if self.complete:
            return OK
        return USAGE if self.coverage.is_misuse and not self.coverage.complete else UNAVAILABLE

    def as_json(self) -> Json:
        coverage = self.coverage
        return {
            "round": self.number,
            "outcome": self.outcome,
            "target": coverage.title,
            "complete": self.complete,
            "unverified": [finding.id for finding in self.unverified],
            "unchanged": self.unchanged,
            "author": coverage.author,
            "reviewers": list(coverage.reviewers),
            "cross_model": self.cross_model,
            "fail_on": self.fail_on,
            "findings": [finding.as_json(self.fail_on) for finding in self.findings],
            "left_out": [omission._asdict() for omission in coverage.left_out],
            "not_reviewed": [omission._asdict() for omission in coverage.not_reviewed],
            "failures": list(coverage.failures),
            "notices": list(coverage.notices),
        }


def why_incomplete(review: Json) -> str:
    """For a round, as JSON, that is not `complete`."""
    if review["not_reviewed"]:
        gaps = templates.format_names(
            [f"{gap['file']} ({gap['reason']})" for gap in review["not_reviewed"]], 3
        )
        cause = " ".join(review["failures"][:3]) or f"it did not cover {gaps}."
    elif review.get("unverified"):
        cause = f"{unverified(review['unverified'])} Check by hand, or review again to ask for a new quote."
    else:
        cause = "every changed file was left out."
    return f"The review is incomplete: {cause}"


def unverified(ids: list[str]) -> str:
    return (
        f"{templates.format_names(ids, 6)} could not be verified, as the quoted code was not found."
    )
