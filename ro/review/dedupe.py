"""What a round's opinions make of the findings that a work already has."""

import hashlib
import itertools
import os
import time
from collections.abc import Iterator

from ro.review import similarity
from ro.review.evidence import Checker, squeezed
from ro.review.findings import Claim, Decision, Finding
from ro.review.replies import Ruling
from ro.review.subject import Subject

NEAR_LINES = 3
# Two findings that quote the same code need less likeness in their words to be one.
SAME_QUOTE = similarity.SAME_DEFECT / 3
STATED = 2.0  # above any likeness: the reviewer named the finding


def moved(finding: Finding, renames: dict[str, str], checker: Checker) -> Finding:
    """With the file and the lines that its code has now."""
    claim = finding.claim._replace(file=renames.get(finding.claim.file, finding.claim.file))
    return finding._replace(claim=(claim.found_in == "code" and checker.in_code(claim)) or claim)


def defects(claims: list[Claim]) -> list[list[Claim]]:
    """The claims, grouped by defect. A reviewer who says the very same twice, as in two parts, counts once."""
    by_file: dict[str, list[Claim]] = {}
    for claim in dict.fromkeys(claims):
        by_file.setdefault(claim.file, []).append(claim)
    grouped = []
    for found in by_file.values():
        providers = [claim.provider for claim in found]
        if len(set(providers)) == 1:
            grouped += [[claim] for claim in found]
        else:
            groups = similarity.groups([claim.text for claim in found], providers)
            grouped += [[found[index] for index in group] for group in groups]
    return [sorted(group, key=lambda claim: claim.weight, reverse=True) for group in grouped]


def updated(
    known: list[Finding],
    claims: list[Claim],
    rulings: list[Ruling],
    checker: Checker,
    ids: Iterator[str],
    round: int,
    subject: Subject,
) -> list[Finding]:
    """Every finding of the work after this round. One that nobody mentions stays as it is."""
    tree, reported = subject.new, defects(claims)
    matches = _matches(known, reported, rulings, checker)
    again: dict[str, list[Claim]] = {}
    for index, finding_id in matches.items():
        again.setdefault(finding_id, []).extend(reported[index])
    findings = [_requoted(finding, rulings, checker) for finding in known]
    findings = [
        _ruled(finding, rulings, tree) if finding.id not in again else finding
        for finding in findings
    ]
    findings = [_reported_again(f, again[f.id], tree) if f.id in again else f for f in findings]
    taken = {finding.fingerprint for finding in known}
    for index, (claim, *also) in enumerate(reported):
        if index not in matches:
            fingerprint = next(name for name in _fingerprints(claim) if name not in taken)
            taken.add(fingerprint)
            findings.append(
                Finding(
                    next(ids),
                    "open",
                    claim,
                    tuple(also),
                    fingerprint,
                    round,
                    tree,
                    tuple(subject.paths),
                )
            )
    return findings


def _matches(
    known: list[Finding], reported: list[list[Claim]], rulings: list[Ruling], checker: Checker
) -> dict[int, str]:
    """The earlier finding that each reported defect is, best likeness first.

    Two defects that one reviewer tells apart are not both taken for the same finding, unless it says so.
    """
    called_fixed = {ruling.id for ruling in rulings if ruling.status == "fixed"}
    scores = []
    for finding in known:
        stands = finding.claim.found_in == "code" and checker.in_code(finding.claim) is not None
        for index, group in enumerate(reported):
            if any(claim.same_as == finding.id for claim in group):
                scores.append((STATED, index, finding.id))
            elif finding.id not in called_fixed and (score := _likeness(finding, group[0], stands)):
                scores.append((score, index, finding.id))
    matches: dict[int, str] = {}
    spoken_for: set[tuple[str, str]] = set()
    for score, index, finding_id in sorted(scores, key=lambda row: -row[0]):
        voices = {(finding_id, claim.provider) for claim in reported[index]}
        if index not in matches and (score == STATED or spoken_for.isdisjoint(voices)):
            matches[index] = finding_id
            spoken_for |= voices
    return matches


def _likeness(finding: Finding, claim: Claim, stands: bool) -> float:
    """0 unless it is the same defect. While the old quote `stands`, the same mistake elsewhere is another one."""
    old = finding.claim
    shorter, longer = sorted((squeezed(old.evidence), squeezed(claim.evidence)), key=len)
    same_quote, same_file = bool(shorter) and shorter in longer, old.file == claim.file
    is_near = (
        same_file
        and max(old.line_start, claim.line_start) - min(old.line_end, claim.line_end) <= NEAR_LINES
    )
    if not (same_file or same_quote) or (stands and claim.verified and not is_near):
        return 0
    score = max(similarity.similar(earlier.text, claim.text) for earlier in (old, *finding.also))
    return score if score >= (SAME_QUOTE if same_quote else similarity.SAME_DEFECT) else 0


def _requoted(finding: Finding, rulings: list[Ruling], checker: Checker) -> Finding:
    """With the quote that a ruling brings for words that had none."""
    for ruling in rulings:
        if (
            ruling.id == finding.id
            and ruling.status == "open"
            and ruling.evidence
            and finding.unverified
        ):
            lacking = max(finding.unverified, key=lambda claim: claim.weight)
            quoted = checker.check(
                lacking._replace(file=ruling.file or lacking.file, evidence=ruling.evidence)
            )
            if quoted.verified:
                others = [claim for claim in (finding.claim, *finding.also) if claim != lacking]
                claim, *also = sorted(
                    [quoted, *others], key=lambda claim: claim.weight, reverse=True
                )
                finding = finding._replace(claim=claim, also=tuple(also))
    return finding


def _ruled(finding: Finding, rulings: list[Ruling], tree: str) -> Finding:
    """On a panel, one reviewer who still sees it keeps it open. Nothing is fixed where nothing changed."""
    said = [
        ruling
        for ruling in rulings
        if ruling.id == finding.id and (ruling.status != "fixed" or tree != finding.tree)
    ]
    if not said or not finding.is_live:
        return finding
    ruling = min(said, key=lambda ruling: ruling.status != "open")
    if ruling.status == finding.status:
        return finding
    return finding.with_decision(
        Decision(ruling.status, ruling.reason, ruling.provider, time.time())
    )


def _reported_again(finding: Finding, group: list[Claim], tree: str) -> Finding:
    candidates = [*group, finding.claim] if finding.is_live else group
    claim = max(candidates, key=lambda claim: claim.weight)
    wordings = {
        (other.provider, other.text): other for other in (*finding.also, finding.claim, *group)
    }
    del wordings[claim.provider, claim.text]
    finding = finding._replace(claim=claim, also=tuple(wordings.values()), tree=tree)
    if finding.status not in ("fixed", "disputed"):
        return finding
    reopened = finding.with_decision(
        Decision("open", "Reported again.", group[0].provider, time.time())
    )
    return reopened._replace(regression=finding.regression or finding.status == "fixed")


def _fingerprints(claim: Claim) -> Iterator[str]:
    """From the code alone, so that a machine without this ledger gives the same."""
    digest = hashlib.sha256(os.fsencode(ascii((claim.file, squeezed(claim.evidence))))).hexdigest()[
        :32
    ]
    return (f"{digest}:{ordinal}" for ordinal in itertools.count(1))
