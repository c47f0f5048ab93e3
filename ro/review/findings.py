"""A finding, as a reviewer reports it and as the ledger keeps it."""

from typing import Any, NamedTuple

from ro.config.settings import SEVERITIES
from ro.providers.protocol import Json

STATUSES = ("open", "disputed", "deferred", "dismissed", "withdrawn", "fixed")
LIVE = ("open", "disputed")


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
    found_in: str = ""  # where the evidence is: "code", "removed" lines or the "plan"
    code: str = ""  # the lines in question, with a few around them
    code_start: int = 0

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}"

    @property
    def weight(self) -> tuple[bool, int]:
        return self.verified, -SEVERITIES.index(self.severity)

    def reaches(self, severity: str) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)

    def quoting(self, other: "Claim") -> "Claim":
        """These words, with the quote and the place of another claim."""
        words = ("provider", "severity", "title", "body", "confidence", "recommendation", "same_as")
        return other._replace(**{field: getattr(self, field) for field in words})


class Decision(NamedTuple):
    status: str
    reason: str
    by: str  # "person", "chat:<host>:<session>", "agent", or the provider that reviewed
    at: float


class Finding(NamedTuple):
    id: str
    status: str
    claim: Claim  # the weightiest wording
    also: tuple[Claim, ...]  # every other, so that a wrong merge loses nothing
    fingerprint: str
    round: int  # in which it was first reported
    tree: str  # in which it was last reported
    paths: tuple[str, ...]  # to which the review that found it was narrowed
    regression: bool = False
    decisions: tuple[Decision, ...] = ()

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def reported_by(self) -> list[str]:
        return sorted({claim.provider for claim in (self.claim, *self.also)})

    def blocks(self, fail_on: str) -> bool:
        return self.is_live and self.claim.verified and self.claim.reaches(fail_on)

    @property
    def unverified(self) -> list[Claim]:
        """The words of those reviewers who have brought no quote that is in the code."""
        claims = (self.claim, *self.also)
        proven = {claim.provider for claim in claims if claim.verified}
        return [claim for claim in claims if claim.provider not in proven]

    def might_block(self, fail_on: str) -> bool:
        """Whether it would block, if only its quote were found."""
        return (
            self.is_live
            and not self.blocks(fail_on)
            and any(claim.reaches(fail_on) for claim in self.unverified)
        )

    def decided(self, decision: Decision) -> "Finding":
        return self._replace(status=decision.status, decisions=(*self.decisions, decision))

    def as_json(self, fail_on: str) -> Json:
        return {
            "id": self.id,
            "status": self.status,
            "blocking": self.blocks(fail_on),
            "regression": self.regression,
            "reported_by": self.reported_by,
            **_shown(self.claim),
            "also": [_shown(claim) for claim in self.also],
            "decisions": [decision._asdict() for decision in self.decisions],
            "fingerprint": self.fingerprint,
            "first_round": self.round,
        }


def from_row(row: list[Any]) -> Finding:
    """The inverse of `json.dumps`."""
    found = Finding(*row)
    return found._replace(
        claim=Claim(*found.claim),
        paths=tuple(found.paths),
        also=tuple(Claim(*claim) for claim in found.also),
        decisions=tuple(Decision(*decision) for decision in found.decisions),
    )


def ranked(findings: list[Finding]) -> list[Finding]:
    """What needs attention comes first."""

    def rank(finding: Finding) -> tuple[int, bool, int]:
        group = 0 if finding.is_live else STATUSES.index(finding.status)
        return group, not finding.claim.verified, SEVERITIES.index(finding.claim.severity)

    return sorted(findings, key=rank)


def _shown(claim: Claim) -> Json:
    return {field: value for field, value in claim._asdict().items() if field != "same_as"}
