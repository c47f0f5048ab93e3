"""The results of reviews and consultations, as they are stored and as `--json` shows them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro import templates
from ro.codec import Omittable
from ro.review.findings import LIVE, UNTESTED, Claim, Decision, Finding, ProofTest
from ro.runs.changed_tests import ChangedTest
from ro.runs.requests import KeptPatch, Omission


class ClaimView(NamedTuple):
    """A `Claim` as `--json` shows it."""

    provider: str
    severity: str
    title: str
    body: str
    file: str
    line_start: int
    line_end: int
    evidence: str
    confidence: float
    recommendation: str
    verified: bool
    found_in: str
    code: str
    code_start: int


class FindingView(NamedTuple):
    """A `Finding` as `--json` shows it, with the fields of its main claim among its own."""

    id: str
    status: str
    blocking: bool
    regression: bool
    reported_by: Sequence[str]
    provider: str
    severity: str
    title: str
    body: str
    file: str
    line_start: int
    line_end: int
    evidence: str
    confidence: float
    recommendation: str
    verified: bool
    found_in: str
    code: str
    code_start: int
    also: Sequence[ClaimView]
    decisions: Sequence[Decision]
    fingerprint: str
    first_round: int
    proof: str = UNTESTED
    proof_note: str = ""
    test: ProofTest | None = None

    @property
    def is_live(self) -> bool:
        return self.status in LIVE


class PostReport(NamedTuple):
    """What came of `--post`."""

    status: str  # "posted", "unchanged", "annotated", "partial" or "failed"
    lines: Sequence[str] = ()  # what was done, and what was not


class FixResult(NamedTuple):
    """What `--fix` changed."""

    providers: Sequence[str]
    files: Sequence[str]
    applied: bool
    tested: str  # the summary of the last test run; "" if there was none
    reviewed: bool = True  # whether a review saw the last fix
    changed_tests: Sequence[ChangedTest] = ()
    excused_tests: Sequence[str] = ()  # which fail, as they did before the fix


class FollowUpResult(NamedTuple):
    """What `--prove` and `--fix` did beyond reviewing."""

    finished: bool  # whether it took all its steps, even if it failed
    calls: int
    patches: Sequence[KeptPatch]  # the fix, and the test of each confirmed finding
    notes: Sequence[str]
    fix: FixResult | None = None


class ReviewResult(NamedTuple):
    """One round of a review of code or of a plan."""

    round: int  # 0 when there was nothing to review
    outcome: str
    target: str  # "" if the review was refused
    complete: bool
    unverified: Sequence[str] = ()  # the ids of the findings that make it incomplete
    unchanged: bool = False  # no model was asked
    author: str | None = None
    reviewers: Sequence[str] = ()
    cross_model: bool | None = None
    fail_on: str = ""
    findings: Sequence[FindingView] = ()
    left_out: Sequence[Omission] = ()
    not_reviewed: Sequence[Omission] = ()
    failures: Sequence[str] = ()
    notices: Sequence[str] = ()
    plan: str | None = None  # the id of the plan that was reviewed, or that the code was held to
    trees: Sequence[str] | None = None  # of the changed files, before and after
    follow_up: Omittable[FollowUpResult] = None
    # Only a review within a workflow has these two.
    cycle: Omittable[int] = None
    adversarial: Omittable[bool] = None
    post: Omittable[PostReport] = None  # only with `--post`

    @property
    def live_findings(self) -> list[FindingView]:
        return [finding for finding in self.findings if finding.is_live]

    @property
    def closed_findings(self) -> list[FindingView]:
        return [finding for finding in self.findings if not finding.is_live]

    def why_incomplete(self) -> str:
        """Return the error message for a round that is not `complete`."""
        if self.not_reviewed and self.failures:
            cause = " ".join(self.failures[:3])
        elif self.not_reviewed:
            gaps = [f"{gap.file} ({gap.reason})" for gap in self.not_reviewed]
            cause = f"it did not cover {templates.format_names(gaps, 3)}."
        elif self.unverified:
            advice = "Check by hand, or review again to ask for a new quote."
            cause = f"{describe_unverified(self.unverified)} {advice}"
        else:
            cause = "every changed file was left out."
        return f"The review is incomplete: {cause}"


class Coverage(NamedTuple):
    """Who reviewed in a round, and what they did not."""

    title: str
    complete: bool = True
    reviewers: tuple[str, ...] = ()
    author: str | None = None
    summary: str = ""
    left_out: tuple[Omission, ...] = ()  # by rule
    not_reviewed: tuple[Omission, ...] = ()  # by failure
    failures: tuple[str, ...] = ()  # also those that another member of the panel made up for
    is_misuse: bool = False
    notices: tuple[str, ...] = ()  # what a reviewer had to do without, such as the other files
    purpose: Mapping[str, str] = {}  # by kind, a digest of the latest statements that were sent


class Standing(NamedTuple):
    """How a finding stood after a round."""

    severity: str
    status: str


class RoundRecord(NamedTuple):
    """A round as the ledger has it."""

    number: int
    run: str
    chat: str | None
    created: float
    tree: str
    question: str  # see `digests.question_hash`
    outcome: str
    report: Coverage
    standings: Mapping[str, Standing]  # by the finding's id


class ConsultOpinion(NamedTuple):
    """One provider's answer to a question, or its failure."""

    provider: str
    outcome: str
    answer: str | None
    error: str | None
    same_family: bool  # as the chat that asked


class ConsultResult(NamedTuple):
    opinions: Sequence[ConsultOpinion]
    files: Sequence[str]
    left_out: Sequence[Omission]


def view_finding(finding: Finding, fail_on: str) -> FindingView:
    """Return a finding as it is shown. `fail_on` is the least severity that blocks."""
    return FindingView(
        id=finding.id,
        status=finding.status,
        blocking=finding.blocks(fail_on),
        regression=finding.regression,
        reported_by=finding.reported_by,
        **_view_claim(finding.claim)._asdict(),
        also=[_view_claim(claim) for claim in finding.also],
        decisions=finding.decisions,
        fingerprint=finding.fingerprint,
        first_round=finding.round,
        proof=finding.proof,
        proof_note=finding.proof_note,
        test=finding.test,
    )


def describe_unverified(ids: Sequence[str]) -> str:
    names = templates.format_names(ids, 6)
    return f"{names} could not be verified, as the quoted code was not found."


def _view_claim(claim: Claim) -> ClaimView:
    return ClaimView(*(getattr(claim, field) for field in ClaimView._fields))
