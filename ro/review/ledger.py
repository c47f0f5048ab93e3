"""Reads and writes the findings and the rounds of each review thread."""

import itertools
import json
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro import codec, encoding, files, store, worktrees
from ro.errors import RoError
from ro.git import trees
from ro.review import evidence, file_filter, findings, git_cache, threads, transfer
from ro.review.findings import LIVE, Decision, Finding
from ro.review.result import RoundRecord, Standing
from ro.review.threads import ReviewThread
from ro.runs import recording
from ro.runs.caller import Caller

MAX_REASON = 4000


class _Transition(NamedTuple):
    new_status: str
    allowed_from: tuple[str, ...]


_TRANSITIONS = {
    "dismiss": _Transition("dismissed", (*LIVE, "deferred", "dismissed")),
    "defer": _Transition("deferred", (*LIVE, "deferred", "dismissed")),
    "dispute": _Transition("disputed", LIVE),
    "reopen": _Transition("open", ("disputed", "deferred", "dismissed", "withdrawn", "fixed")),
}


class StoredFinding(NamedTuple):
    thread: int
    finding: Finding


def list_findings(thread: int) -> list[Finding]:
    """Return a thread's findings, with those that need attention first."""
    rows = store.query("SELECT finding FROM findings WHERE work = ? ORDER BY number", (thread,))
    return findings.sort_by_urgency(codec.loads(Finding, row["finding"]) for row in rows)


def get_finding(root: Path, finding_id: str) -> Finding:
    return _look_up(root, finding_id).finding


def list_dismissed(root: Path) -> list[StoredFinding]:
    """Return the dismissed findings of all the repository's worktrees, past and present."""
    folders = [os.fsencode(folder) for folder in worktrees.list_worktrees(str(root))]
    present = ", ".join(["(?)"] * len(folders))
    rows = store.query(
        "SELECT work, finding FROM findings WHERE json_extract(finding, '$.status') = 'dismissed' "
        "AND project IN "
        f"(SELECT project FROM worktrees WHERE repository = ? UNION VALUES {present})",
        (folders[0], *folders),
    )
    return [StoredFinding(row["work"], codec.loads(Finding, row["finding"])) for row in rows]


def get_thread(root: Path, finding_id: str) -> int:
    return _look_up(root, finding_id).thread


def list_rounds(thread: int) -> list[RoundRecord]:
    """Return a thread's rounds, the first one first."""
    rows = store.query("SELECT * FROM rounds WHERE work = ? ORDER BY number", (thread,))
    return [_round_from_row(row) for row in rows]


def find_thread_of_run(root: Path, run_id: str, finding_ids: list[str]) -> int | None:
    """Return the thread that a run reviewed.

    A review of unchanged code adds no round, so then only its findings lead to the thread.
    """
    rows = store.query("SELECT work FROM rounds WHERE run = ? ORDER BY work", (run_id,))
    if rows:
        return int(rows[0]["work"])
    if not finding_ids:
        return None
    try:
        return _look_up(root, finding_ids[0]).thread
    except RoError:
        return None


def is_finished(thread: int) -> bool:
    """Whether a thread's last round was complete, and none of its findings is open."""
    history = list_rounds(thread)
    if history and not history[-1].report.complete:
        return False
    return not any(finding.is_live for finding in list_findings(thread))


def visible_threads(root: Path, caller: Caller) -> list[ReviewThread]:
    """Return this branch's threads, less those that only other chats than the caller's reviewed."""

    def is_visible(thread: ReviewThread) -> bool:
        chats = {entry.chat for entry in list_rounds(thread.number)}
        if caller.chat:
            return caller.chat in chats or None in chats
        return bool(chats)

    return _current_threads(root, list(filter(is_visible, threads.list_recent(root))))


def blocked_threads(root: Path, tree: str, fail_on: str) -> list[ReviewThread]:
    """Return this branch's threads that have a grave open finding, and work in this tree."""

    def is_blocked(thread: ReviewThread) -> bool:
        known = list_findings(thread.number)
        return any(finding.blocks(fail_on) or finding.might_block(fail_on) for finding in known)

    branch = git_cache.current_branch(root) or ""
    own = [thread for thread in threads.list_recent(root) if thread.branch == branch]
    blocked = list(filter(is_blocked, _current_threads(root, own)))
    if not blocked:
        return []
    entries = trees.list_entries(git_cache.open_store(root), tree)
    return [thread for thread in blocked if threads.is_in_tree(thread, entries)]


def is_still_in_code(root: Path, finding: Finding) -> bool:
    """Whether a finding is open, and the working tree still has its quote."""
    path = root / finding.claim.file
    if not (finding.is_live and finding.claim.verified and files.is_own_file(path, root)):
        return False
    return evidence.is_quoted_from(finding.claim, file_filter.mask_content(path.read_bytes()))


def mark_applied(root: Path, finding_ids: list[str]) -> None:
    """Note that a workflow's work is in the project, so a plain review takes on these findings."""
    for thread in {_look_up(root, finding_id).thread for finding_id in finding_ids}:
        sql = "UPDATE works SET key = ? WHERE number = ? AND key != ''"
        store.query(sql, (threads.APPLIED_KEY, thread))


def actor_name(caller: Caller) -> str:
    """Return the name under which this caller's decisions are recorded."""
    if caller.depth:
        return "agent"
    if caller.chat:
        return f"chat:{caller.chat}"
    return "person"


def decide(root: Path, finding_id: str, verb: str, reason: str, by: str) -> Finding:
    """Dismiss, defer, dispute or reopen a finding. `by` is an `actor_name`."""
    transition = _TRANSITIONS[verb]
    if by == "agent" and verb in ("dismiss", "defer"):
        raise RoError(
            f"Only a person can {verb} a finding. "
            f'An agent can: ro findings dispute {finding_id} "reason"'
        )
    if verb != "reopen" and not reason.strip():
        raise RoError(f'Say why, for the next reviewer: ro findings {verb} {finding_id} "reason"')
    if len(reason) > MAX_REASON:
        raise RoError(f"The reason has {len(reason):,} characters; the limit is {MAX_REASON:,}.")
    with store.transaction():
        thread, finding = _look_up(root, finding_id)
        if finding.status not in transition.allowed_from:
            raise RoError(f"{finding.id} is {finding.status}, so there is nothing to {verb}.")
        masked = recording.mask_for_store(encoding.as_text(reason.strip()))
        decision = Decision(transition.new_status, masked, by, time.time())
        if finding.status == "dismissed" and decision.status != "dismissed":
            _take_back_dismissal(root, finding, decision)
        finding = finding.with_decision(decision)
        save_findings(root, thread, [finding])
    return finding


def update_finding(root: Path, finding_id: str, change: Callable[[Finding], Finding]) -> Finding:
    """Change a finding as it stands now, since others may have decided on it meanwhile."""
    with store.transaction():
        thread, finding = _look_up(root, finding_id)
        finding = change(finding)
        save_findings(root, thread, [finding])
    return finding


def new_finding_ids(root: Path) -> Iterator[str]:
    """Return the project's unused ids in order. They stay unused only within one transaction."""
    rows = store.query("SELECT max(number) FROM findings WHERE project = ?", (os.fsencode(root),))
    last = rows[0][0] or 0
    return (f"F{number}" for number in itertools.count(last + 1))


def save_findings(root: Path, thread: int, changed: Iterable[Finding]) -> None:
    for finding in changed:
        row = (os.fsencode(root), finding.number, thread, codec.dumps(finding))
        store.query("INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?)", row)
        if finding.status == "dismissed":
            repository = os.fsencode(worktrees.list_worktrees(str(root))[0])
            store.query("INSERT OR REPLACE INTO worktrees VALUES (?, ?)", (row[0], repository))


def add_round(thread: int, record: RoundRecord) -> None:
    row = record._asdict() | {
        "work": thread,
        "report": codec.dumps(record.report),
        "standings": codec.dumps(record.standings),
    }
    marks = ", ".join("?" * len(row))
    store.query(f"INSERT INTO rounds ({', '.join(row)}) VALUES ({marks})", list(row.values()))


def standings_of(known: Iterable[Finding]) -> dict[str, Standing]:
    return {finding.id: Standing(finding.claim.severity, finding.status) for finding in known}


def _take_back_dismissal(root: Path, finding: Finding, decision: Decision) -> None:
    """Give this decision to every finding that was dismissed along with this one."""
    dismissals = {each for each in finding.decisions if each.status == "dismissed"}
    for thread, other in list_dismissed(root):
        if not dismissals.isdisjoint(other.decisions):
            store.query(
                "UPDATE findings SET finding = ? WHERE work = ? AND number = ?",
                (codec.dumps(other.with_decision(decision)), thread, other.number),
            )


def _current_threads(root: Path, recent: list[ReviewThread]) -> list[ReviewThread]:
    """Pick this branch's latest thread of each key, and others whose faulty code is still there."""
    branch = git_cache.current_branch(root) or ""
    # A branch that is stacked on this one takes its findings along.
    given_away: set[str] = set()
    for thread in recent:
        if thread.branch == branch and transfer.has_given_findings(thread.number):
            given_away.update(thread.files)

    found = []
    keys: set[str] = set()
    for thread in recent:
        if thread.branch == branch:
            # A workflow's work may never have been applied, or be undone.
            is_latest = thread.key not in keys and not thread.key.startswith(
                threads.WORKFLOW_KEY_PREFIX
            )
            keys.add(thread.key)
            if is_latest:
                found.append(thread)
                continue
            known = list_findings(thread.number)
        else:
            known = [
                finding
                for finding in list_findings(thread.number)
                if finding.claim.file in given_away
            ]
        if any(is_still_in_code(root, finding) for finding in known):
            found.append(thread)
    return found


def _look_up(root: Path, finding_id: str) -> StoredFinding:
    written = re.fullmatch(r"[Ff]?([0-9]{1,12})", finding_id.strip())
    number = int(written[1]) if written else 0
    sql = "SELECT * FROM findings WHERE project = ? AND number = ?"
    rows = store.query(sql, (os.fsencode(root), number))
    if not rows:
        raise RoError(
            f"This project has no finding `{finding_id[:40]}`. `ro findings --all` lists them."
        )
    return StoredFinding(rows[0]["work"], codec.loads(Finding, rows[0]["finding"]))


def _round_from_row(row: sqlite3.Row) -> RoundRecord:
    fields = {name: row[name] for name in RoundRecord._fields}
    for name in ("report", "standings"):
        fields[name] = json.loads(row[name])
    return codec.decode(RoundRecord, fields)
