"""Merges a round's claims and rulings into the findings that a thread already has."""

import hashlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ro.fts import split_words
from ro.review import similarity
from ro.review.evidence import EvidenceChecker
from ro.review.findings import Claim, Decision, Finding
from ro.review.replies import FindingRuling
from ro.review.subject import Subject

NEAR_LINES = 3
# Two findings that quote the same code need less likeness in their words to be one.
SAME_QUOTE = similarity.SAME_DEFECT / 3
STATED = 2.0  # above any likeness: the reviewer named the finding
_SET_ASIDE = ("dismissed", "deferred", "withdrawn")  # a claim that joins one of these is not heard


class _Match(NamedTuple):
    """A reported defect that may be an earlier finding."""

    score: float
    defect: int  # its index
    finding_id: str


def relocate(finding: Finding, renames: Mapping[str, str], checker: EvidenceChecker) -> Finding:
    """Return the finding with the file and the lines that its code has now."""
    claim = finding.claim._replace(file=renames.get(finding.claim.file, finding.claim.file))
    if claim.found_in == "code":
        claim = checker.find_in_code(claim) or claim
    return finding._replace(claim=claim)


def has_lapsed(finding: Finding, subject: Subject, checker: EvidenceChecker) -> bool:
    """Whether it was dismissed for code that its file no longer has."""
    if finding.status != "dismissed" or finding.claim.found_in != "code" or subject.is_plan:
        return False
    return not checker.find_in_code(finding.claim)


def update_findings(
    known: list[Finding],
    claims: list[Claim],
    rulings: list[FindingRuling],
    checker: EvidenceChecker,
    new_ids: Iterator[str],
    round_number: int,
    subject: Subject,
) -> list[Finding]:
    """Return every finding of the thread after this round. One that nobody mentions stays as is."""
    defects = _group_by_defect(claims)
    # What a reviewer still sees where the test passes is not the defect that the test shows.
    matchable = [finding for finding in known if not finding.is_fixed_by_test]
    # A dismissal ends when its code is rewritten, but follows it to another file.
    quotes = {_strip_spaces(claim.evidence) for claim in claims if claim.verified}
    matchable = [
        finding
        for finding in matchable
        if _strip_spaces(finding.claim.evidence) in quotes
        or not has_lapsed(finding, subject, checker)
    ]
    matches = _match_to_findings(matchable, defects, rulings, checker)
    repeated: dict[str, list[Claim]] = {}
    for index, finding_id in matches.items():
        repeated.setdefault(finding_id, []).extend(defects[index])

    updated = []
    for finding in known:
        own_rulings = [ruling for ruling in rulings if ruling.id == finding.id]
        quoted = _apply_new_quotes(finding, own_rulings, checker)
        if finding.id in repeated:
            updated.append(_add_repeated_claims(quoted, repeated[finding.id], subject.new))
        else:
            updated.append(_apply_rulings(quoted, own_rulings, subject))

    fingerprints = {finding.fingerprint for finding in known}
    for index, (claim, *also) in enumerate(defects):
        if index in matches:
            continue
        finding = Finding(
            id=next(new_ids),
            status="open",
            claim=claim,
            also=tuple(also),
            fingerprint=_new_fingerprint(claim, fingerprints),
            round=round_number,
            tree=subject.new,
            paths=tuple(subject.paths),
        )
        fingerprints.add(finding.fingerprint)
        updated.append(finding)
    return updated


def _group_by_defect(claims: list[Claim]) -> list[list[Claim]]:
    """Group the claims. A reviewer who says the very same twice, as in two calls, counts once."""
    by_file: dict[str, list[Claim]] = {}
    for claim in dict.fromkeys(claims):
        by_file.setdefault(claim.file, []).append(claim)
    defects = []
    for in_file in by_file.values():
        providers = [claim.provider for claim in in_file]
        if len(set(providers)) == 1:
            defects += [[claim] for claim in in_file]
            continue
        for group in similarity.group_by_defect([claim.text for claim in in_file], providers):
            defects.append(_by_weight(in_file[index] for index in group))
    return defects


def _by_weight(claims: Iterable[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda claim: claim.weight, reverse=True)


def _match_to_findings(
    known: list[Finding],
    defects: list[list[Claim]],
    rulings: list[FindingRuling],
    checker: EvidenceChecker,
) -> dict[int, str]:
    """Return the id of the earlier finding that each defect is, by the defect's index.

    Two defects that one reviewer tells apart are not both taken for one finding, unless it says so.
    """
    called_fixed = {ruling.id for ruling in rulings if ruling.status == "fixed"}
    candidates = []
    for finding in known:
        is_in_code = finding.claim.found_in == "code" and bool(checker.find_in_code(finding.claim))
        for index, claims in enumerate(defects):
            if finding.status in _SET_ASIDE:
                if any(is_repeat(finding, finding.id, each, is_in_code) for each in claims):
                    is_stated = any(claim.same_as == finding.id for claim in claims)
                    candidates.append(_Match(STATED if is_stated else 1, index, finding.id))
            elif any(claim.same_as == finding.id for claim in claims):
                candidates.append(_Match(STATED, index, finding.id))
            elif finding.id not in called_fixed:
                score = _likeness(finding, claims[0], is_in_code)
                if score:
                    candidates.append(_Match(score, index, finding.id))

    matches: dict[int, str] = {}
    matched_by: dict[str, set[str]] = {finding.id: set() for finding in known}
    for score, index, finding_id in sorted(candidates, key=lambda match: -match.score):
        providers = {claim.provider for claim in defects[index]}
        if index not in matches and (
            score == STATED or providers.isdisjoint(matched_by[finding_id])
        ):
            matches[index] = finding_id
            matched_by[finding_id] |= providers
    return matches


def is_repeat(finding: Finding, name: str, claim: Claim, is_in_code: bool) -> bool:
    """Whether a claim repeats a finding that was set aside, and that its reviewer knows by `name`.

    Two defects in the same lines read as alike as two wordings of one, so likeness does not do.
    """
    old = finding.claim
    if claim.verified and is_in_code and not _is_near(old, claim):
        return False
    if old.found_in == "removed" and old.file != claim.file:
        return False
    if claim.same_as == name:
        return True
    titles = [_title_words(earlier) for earlier in finding.claims]
    return _title_words(claim) in titles and _likeness(finding, claim, is_in_code) > 0


def _title_words(claim: Claim) -> list[str]:
    return [word for word in split_words(claim.title) if word not in ("a", "an", "the")]


def _is_near(old: Claim, new: Claim) -> bool:
    gap = max(old.line_start, new.line_start) - min(old.line_end, new.line_end)
    return old.file == new.file and gap <= NEAR_LINES


def _likeness(finding: Finding, claim: Claim, is_in_code: bool) -> float:
    """Return how alike a finding and a claim are, or 0 if they are not the same defect."""
    old = finding.claim
    shorter, longer = sorted((_strip_spaces(old.evidence), _strip_spaces(claim.evidence)), key=len)
    is_same_quote = bool(shorter) and shorter in longer
    if not (old.file == claim.file or is_same_quote):
        return 0
    # While the old quote is in the code, the same mistake elsewhere is another defect.
    if is_in_code and claim.verified and not _is_near(old, claim):
        return 0
    score = max(similarity.likeness(earlier.text, claim.text) for earlier in finding.claims)
    threshold = SAME_QUOTE if is_same_quote else similarity.SAME_DEFECT
    return score if score >= threshold else 0


def _apply_new_quotes(
    finding: Finding, rulings: list[FindingRuling], checker: EvidenceChecker
) -> Finding:
    """Give the finding's unverified claims the quotes that its rulings bring."""
    for ruling in rulings:
        if not (ruling.status == "open" and ruling.evidence and finding.unverified):
            continue
        lacking = max(finding.unverified, key=lambda claim: claim.weight)
        file = ruling.file or lacking.file
        quoted = checker.check(lacking._replace(file=file, evidence=ruling.evidence))
        if quoted.verified:
            others = [claim for claim in finding.claims if claim != lacking]
            claim, *also = _by_weight([quoted, *others])
            finding = finding._replace(claim=claim, also=tuple(also))
    return finding


def _apply_rulings(finding: Finding, rulings: list[FindingRuling], subject: Subject) -> Finding:
    """Give the finding the status that its rulings say."""
    # Nothing is fixed where nothing has changed, be it the code or the words that it quotes.
    if subject.new == finding.tree and finding.claim.found_in not in subject.unheard:
        rulings = [ruling for ruling in rulings if ruling.status != "fixed"]
    rulings = [ruling for ruling in rulings if finding.accepts_ruling(ruling.status)]
    if not rulings or not finding.is_live:
        return finding
    # On a panel, one reviewer who still sees it keeps it open.
    ruling = next((ruling for ruling in rulings if ruling.status == "open"), rulings[0])
    if ruling.status == finding.status:
        return finding
    decision = Decision(ruling.status, ruling.reason, ruling.provider, time.time())
    return finding.with_decision(decision)


def _add_repeated_claims(finding: Finding, claims: list[Claim], tree: str) -> Finding:
    """Add the claims that report a finding again, and reopen it if it was fixed or disputed."""
    candidates = [*claims, finding.claim] if finding.is_live else claims
    main = max(candidates, key=lambda claim: claim.weight)
    others = {(each.provider, each.text): each for each in (*finding.also, finding.claim, *claims)}
    del others[main.provider, main.text]
    finding = finding._replace(claim=main, also=tuple(others.values()), tree=tree)
    if finding.status == "fixed":
        finding = finding._replace(regression=True)
    elif finding.status != "disputed":
        return finding
    decision = Decision("open", "Reported again.", claims[0].provider, time.time())
    return finding.with_decision(decision)


def _new_fingerprint(claim: Claim, taken: set[str]) -> str:
    """Make a fingerprint from the code alone, so that a machine with no ledger gives the same."""
    code = ascii((claim.file, _strip_spaces(claim.evidence)))
    digest = hashlib.sha256(os.fsencode(code)).hexdigest()[:32]
    numbered = (f"{digest}:{ordinal}" for ordinal in itertools.count(1))
    return next(fingerprint for fingerprint in numbered if fingerprint not in taken)


def _strip_spaces(quote: str) -> str:
    return "".join(quote.split())
