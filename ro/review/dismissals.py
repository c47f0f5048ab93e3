"""Makes a dismissal hold in every thread and worktree of a repository, while its code stands.

A finding that another thread's dismissal covers gets that very `Decision`, by which
`ledger.decide` later takes all of them back together.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from ro import store
from ro.providers import specs
from ro.review import dedupe, digests, evidence, git_cache, ledger
from ro.review.evidence import EvidenceChecker
from ro.review.findings import Claim, Finding
from ro.review.subject import Subject
from ro.review.threads import ReviewThread

MAX_SHOWN = 20


def list_foreign(root: Path, subject: Subject, thread: ReviewThread) -> list[Finding]:
    """Return the dismissed findings of the repository's other threads, the latest first.

    `--fresh` sets aside those from before it.
    """
    if subject.is_plan:
        return []
    found = [
        stored.finding
        for stored in ledger.list_dismissed(root)
        if stored.thread != thread.number
        and stored.finding.claim.found_in in ("code", "removed")
        and stored.finding.decisions[-1].at > thread.started_over
    ]
    return sorted(found, key=lambda finding: finding.decisions[-1].at, reverse=True)


def select_for_prompt(
    foreign: Sequence[Finding],
    known: Sequence[Finding],
    paths: Collection[str],
    checker: EvidenceChecker,
) -> list[Finding]:
    """Return those whose code stands in these files, less the ones that the thread has itself."""
    listed = {decision for finding in known for decision in finding.decisions}
    selected = []
    for dismissed in foreign:
        if dismissed.claim.file not in paths or dismissed.decisions[-1] in listed:
            continue
        claim = checker.find_again(dismissed.claim)
        if claim:
            listed.add(dismissed.decisions[-1])
            selected.append(dismissed._replace(claim=claim))
        if len(selected) == MAX_SHOWN:
            break
    return selected


def name_of(dismissed: Finding) -> str:
    """Return what a reviewer calls it. Its id may be another finding's in this worktree."""
    return f"D{digests.digest(dismissed.fingerprint, dismissed.claim.title)[:6].upper()}"


def apply_to_thread(root: Path, subject: Subject, thread: int, foreign: Sequence[Finding]) -> None:
    """Close a thread's open findings that have been dismissed elsewhere since its last round."""
    if not foreign:
        return
    # No text of a file is kept here, so none has to be hidden.
    opened = evidence.open_checker(git_cache.open_store(root), subject, lambda path: False)
    with opened as checker, store.transaction():
        for finding in ledger.list_findings(thread):
            closed = apply(foreign, finding, checker)
            if closed != finding:
                ledger.save_findings(root, thread, [closed])


def apply(foreign: Sequence[Finding], finding: Finding, checker: EvidenceChecker) -> Finding:
    """Return an open finding as dismissed, if one of these is the same defect in the same code."""
    if not finding.is_live:
        return finding
    reopened = [
        decision.at
        for decision in finding.decisions
        if decision.status == "open" and decision.by not in specs.BY_NAME
    ]
    for dismissed in foreign:
        decision = dismissed.decisions[-1]
        if decision.at > max(reopened, default=0) and _covers(dismissed, finding.claim, checker):
            return finding.with_decision(decision)
    return finding


def _covers(dismissed: Finding, claim: Claim, checker: EvidenceChecker) -> bool:
    old = dismissed.claim
    # What was let pass as a small matter is news when it turns out to be grave.
    if old.found_in != claim.found_in or not old.is_at_least(claim.severity):
        return False
    if old.file != claim.file and not (
        old.evidence == claim.evidence and checker.has_left_its_file(old)
    ):
        return False
    there = checker.find_again(old._replace(file=claim.file))
    here = checker.find_again(claim)
    if not (there and here) or there.line_start > here.line_end or here.line_start > there.line_end:
        return False
    moved = dismissed._replace(claim=there)
    return dedupe.is_repeat(moved, name_of(dismissed), here, is_in_code=True)
