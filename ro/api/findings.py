"""Lists findings, and records decisions on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import store
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.git import trees
from ro.review import git_cache, ledger, project_rules, returned, threads
from ro.review.findings import Finding, sort_by_urgency
from ro.review.result import FindingView, RoundRecord, Standing, view_finding
from ro.review.threads import ReviewThread
from ro.runs.caller import Caller
from ro.snapshots import capture


class ThreadFindings(NamedTuple):
    """One review thread as it stands now."""

    findings: Sequence[FindingView]
    rounds: Sequence[RoundRecord]
    standings: Mapping[str, Standing]  # of all its findings, closed ones too
    is_taken_back: bool  # it has open findings, and the files have none of its change


def list_threads(config: Config, caller: Caller, with_closed: bool) -> list[ThreadFindings]:
    """Return the review threads of this branch that the caller sees."""
    listed = []
    for thread in ledger.visible_threads(config.root, caller):
        known = _list_as_in_files(config.root, thread.number)
        shown = [finding for finding in known if with_closed or finding.is_live]
        views = [view_finding(finding, config[FAIL_ON]) for finding in shown]
        history = ledger.list_rounds(thread.number)
        is_taken_back = _is_taken_back(config.root, thread, known)
        listed.append(ThreadFindings(views, history, ledger.standings_of(known), is_taken_back))
    return listed


def decide(
    config: Config,
    caller: Caller,
    verb: str,
    finding_ids: Sequence[str],
    reason: str,
    *,
    as_rule: bool = False,
) -> list[FindingView]:
    """Dismiss, defer, dispute or reopen all of these findings, or none if one is refused.

    With `as_rule`, the reason also goes into the project's REVIEW.md.
    """
    root = config.root
    by = ledger.actor_name(caller)
    named = [ledger.get_finding(root, typed) for typed in finding_ids]
    fixed = [finding.id for finding in named if finding.status == "fixed" and verb != "reopen"]
    tree = capture.working_tree(root).tree if fixed else ""
    with store.transaction():
        for thread in {ledger.get_thread(root, finding_id) for finding_id in fixed}:
            returned.reopen(root, thread, tree)  # as `ro findings` lists them
        distinct = dict.fromkeys(finding.id for finding in named)
        decided = [ledger.decide(root, finding_id, verb, reason, by) for finding_id in distinct]
        if as_rule:
            project_rules.add_rules(root, decided)
    return [view_finding(finding, config[FAIL_ON]) for finding in decided]


def _is_taken_back(root: Path, thread: ReviewThread, known: Sequence[Finding]) -> bool:
    live = [finding for finding in known if finding.is_live]
    if thread.key or not live:  # a plan or a pull request need not be in the files
        return False
    if any(ledger.is_still_in_code(root, finding) for finding in live):
        return False
    entries = trees.list_entries(git_cache.open_store(root), capture.working_tree(root).tree)
    return not threads.is_in_tree(thread, entries)


def _list_as_in_files(root: Path, thread: int) -> list[Finding]:
    """A fix that the files lack closes nothing. The ledger waits, since it may yet be applied."""
    known = ledger.list_findings(thread)
    if not any(finding.status == "fixed" for finding in known):
        return known
    reopened = returned.find(root, thread, capture.working_tree(root).tree)
    return sort_by_urgency({finding.id: finding for finding in (*known, *reopened)}.values())
