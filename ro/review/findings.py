"""A finding, as a reviewer reports it and as the ledger keeps it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ro.config.settings import SEVERITIES

STATUSES = ("open", "disputed", "deferred", "dismissed", "withdrawn", "fixed")
LIVE = ("open", "disputed")
# What came of trying to prove a finding.
CONFIRMED = "confirmed"
REFUTED = "refuted"
UNTESTED = "untested"


class Claim(NamedTuple):
    """One reviewer's words on one defect, and what came of checking them against the code."""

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
    same_as: str = ""  # the id of an earlier finding, in the reviewer's opinion
    verified: bool = False
    found_in: str = ""  # where the evidence is: "code", "removed", "plan" or a kind of purpose
    code: str = ""  # the lines in question, with a few around them
    code_start: int = 0

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}"

    @property
    def weight(self) -> tuple[bool, int]:
        """A sort key: a verified claim outweighs any other, and then a graver one."""
        return self.verified, -SEVERITIES.index(self.severity)

    def is_at_least(self, severity: str) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)

    def with_quote_of(self, other: "Claim") -> "Claim":
        """Return these words, with the quote and the place of another claim."""
        return other._replace(
            provider=self.provider,
            severity=self.severity,
            title=self.title,
            body=self.body,
            confidence=self.confidence,
            recommendation=self.recommendation,
            same_as=self.same_as,
        )


class Decision(NamedTuple):
    """A change of a finding's status."""

    status: str
    reason: str
    by: str  # "person", "chat:<host>:<session>", "agent", "its test", or the provider that reviewed
    at: float


class ProofTest(NamedTuple):
    """The test that confirmed a finding, and that decides whether it is fixed."""

    patch: str  # which adds it to the project
    files: Sequence[str]  # those that the patch creates
    names: Sequence[str]  # of the tests in them that must pass
    failure: str  # the latest
    command: str = ""  # with which it was confirmed
    tree: str = ""  # on which it last gave a verdict
    fault: str = ""  # why it gave none in the latest review


class Finding(NamedTuple):
    """One defect, with all that was said of it over the rounds."""

    id: str
    status: str
    claim: Claim  # the one of the greatest weight
    also: tuple[Claim, ...]  # every other, so that a wrong merge loses nothing
    fingerprint: str
    round: int  # in which it was first reported
    tree: str  # in which it was last reported
    paths: tuple[str, ...]  # to which the review that found it was narrowed
    regression: bool = False
    decisions: tuple[Decision, ...] = ()
    proof: str = UNTESTED
    proof_note: str = ""  # why an attempt to prove it left it untested
    test: ProofTest | None = None

    @property
    def number(self) -> int:
        return int(self.id.removeprefix("F"))

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def is_fixed_by_test(self) -> bool:
        return self.status == "fixed" and self.test is not None

    @property
    def claims(self) -> tuple[Claim, ...]:
        return self.claim, *self.also

    @property
    def reported_by(self) -> list[str]:
        return sorted({claim.provider for claim in self.claims})

    @property
    def unverified(self) -> list[Claim]:
        """The claims of those reviewers who have brought no quote that is in the code."""
        proven = {claim.provider for claim in self.claims if claim.verified}
        return [claim for claim in self.claims if claim.provider not in proven]

    def blocks(self, fail_on: str) -> bool:
        return self.is_live and self.claim.verified and self.claim.is_at_least(fail_on)

    def might_block(self, fail_on: str) -> bool:
        """Whether it would block, if only its quote were found."""
        if not self.is_live or self.blocks(fail_on):
            return False
        return any(claim.is_at_least(fail_on) for claim in self.unverified)

    def accepts_ruling(self, status: str) -> bool:
        """Whether a reviewer may give it this status. Only a dispute can set its test aside."""
        if not self.test or status == "open":
            return True
        return status == "withdrawn" and self.status == "disputed"

    def with_decision(self, decision: Decision) -> "Finding":
        decided = self._replace(status=decision.status, decisions=(*self.decisions, decision))
        if self.proof == REFUTED and decision.status == "open":
            return decided._replace(proof=UNTESTED, proof_note="its refutation was overruled")
        return decided


def sort_by_urgency(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings so that what needs attention comes first."""

    def rank(finding: Finding) -> tuple[int, bool, int]:
        group = 0 if finding.is_live else STATUSES.index(finding.status)
        return group, not finding.claim.verified, SEVERITIES.index(finding.claim.severity)

    return sorted(findings, key=rank)
