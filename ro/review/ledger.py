"""The findings and the rounds of each work."""

import itertools
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ro import codec, encoding, files, store
from ro.errors import RoError
from ro.git import object_store, revisions, trees
from ro.review import evidence, findings, transfer
from ro.review.findings import Decision, Finding
from ro.review.result import RoundRecord, Standing
from ro.review.sending import material
from ro.review.tracking import works
from ro.review.tracking.works import Work
from ro.runs import recording
from ro.runs.caller import Caller

MAX_REASON = 4000
# Each verb's new status, and those that it applies to.
VERBS = {
    "dismiss": ("dismissed", ("open", "disputed", "deferred", "dismissed")),
    "defer": ("deferred", ("open", "disputed", "deferred", "dismissed")),
    "dispute": ("disputed", ("open", "disputed")),
    "reopen": ("open", ("disputed", "deferred", "dismissed", "withdrawn", "fixed")),
}


Entry = RoundRecord  # TRANSITIONAL


def of(work: int) -> list[Finding]:
    rows = store.query("SELECT finding FROM findings WHERE work = ? ORDER BY number", (work,))
    return findings.ranked([codec.loads(Finding, row["finding"]) for row in rows])


def rounds(work: int) -> list[Entry]:
    rows = store.query(
        f"SELECT {', '.join(Entry._fields)} FROM rounds WHERE work = ? ORDER BY number", (work,)
    )
    return [
        codec.decode(
            Entry, dict(row) | {key: json.loads(row[key]) for key in ("report", "standings")}
        )
        for row in rows
    ]


def work_of(root: Path, run: str, finding_ids: list[str]) -> int | None:
    """The work that a run reviewed. A review of unchanged code adds no round, so only its findings lead there."""
    if rows := store.query("SELECT work FROM rounds WHERE run = ? ORDER BY work", (run,)):
        return int(rows[0]["work"])
    with suppress(RoError):
        return _find(root, finding_ids[0])[0] if finding_ids else None
    return None


def is_finished(work: int) -> bool:
    return all(entry.report.complete for entry in rounds(work)[-1:]) and not any(
        f.is_live for f in of(work)
    )


def current(root: Path) -> list[Work]:  # TRANSITIONAL
    return visible_threads(root, Caller.from_environment())


def visible_threads(root: Path, caller: Caller) -> list[Work]:
    """This branch's latest work of each key, and other work whose faulty code is still there.

    A chat does not see what only other chats had reviewed.
    """
    here = caller.chat

    def is_visible(work: Work) -> bool:
        chats = {entry.chat for entry in rounds(work.number)}
        return bool(chats and (not here or chats & {here, None}))

    return _of_branch(root, list(filter(is_visible, works.recent(root))))


def blocked(root: Path, tree: str, fail_on: str) -> list[Work]:
    """This branch's works that have a grave open finding, unless the tree has nothing of them."""

    def is_grave(finding: Finding) -> bool:
        return finding.blocks(fail_on) or finding.might_block(fail_on)

    branch = revisions.current_branch(root) or ""
    own = _of_branch(root, [work for work in works.recent(root) if work.branch == branch])
    found = [work for work in own if any(map(is_grave, of(work.number)))]
    entries = trees.list_entries(object_store.open_store(root), tree) if found else {}
    return [work for work in found if works.is_in(work, entries)]


def hand_over(root: Path, finding_ids: list[str]) -> None:
    """A workflow's work is in the project now, so a plain review goes on with these findings."""
    for work in {_find(root, finding_id)[0] for finding_id in finding_ids}:
        store.query(
            "UPDATE works SET key = ? WHERE number = ? AND key != ''", (works.APPLIED, work)
        )


def actor() -> str:  # TRANSITIONAL
    return actor_name(Caller.from_environment())


def actor_name(caller: Caller) -> str:
    """Return the name under which this caller's decisions are recorded."""
    if caller.depth:
        return "agent"
    return f"chat:{caller.chat}" if caller.chat else "person"


def get(root: Path, finding_id: str) -> Finding:
    return _find(root, finding_id)[1]


def decide(root: Path, finding_id: str, verb: str, reason: str, by: str | None = None) -> Finding:
    """Dismiss, defer, dispute or reopen. By default `by` is whoever runs this process."""
    status, applies_to = VERBS[verb]
    by = by or actor()
    if by == "agent" and verb in ("dismiss", "defer"):
        raise RoError(
            f'Only a person can {verb} a finding. An agent can: ro findings dispute {finding_id} "reason"'
        )
    if verb != "reopen" and not reason.strip():
        raise RoError(f'Say why, for the next reviewer: ro findings {verb} {finding_id} "reason"')
    if len(reason) > MAX_REASON:
        raise RoError(f"The reason has {len(reason):,} characters; the limit is {MAX_REASON:,}.")
    with store.transaction():
        work, finding = _find(root, finding_id)
        if finding.status not in applies_to:
            raise RoError(f"{finding.id} is {finding.status}, so there is nothing to {verb}.")
        finding = finding.with_decision(
            Decision(
                status, recording.mask_for_store(encoding.as_text(reason.strip())), by, time.time()
            )
        )
        save(root, work, [finding])
    return finding


def new_ids(root: Path) -> Iterator[str]:
    """For use within one transaction."""
    last = store.query("SELECT max(number) FROM findings WHERE project = ?", (os.fsencode(root),))[
        0
    ][0]
    return (f"F{number}" for number in itertools.count((last or 0) + 1))


def save(root: Path, work: int, changed: list[Finding]) -> None:
    for finding in changed:
        row = (os.fsencode(root), int(finding.id[1:]), work, codec.dumps(finding))
        store.query("INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?)", row)


def add_round(work: int, entry: Entry) -> None:
    row = (work, *entry[:-2], codec.dumps(entry.report), codec.dumps(entry.standings))
    store.query("INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def standings(found: list[Finding]) -> dict[str, Standing]:
    return {finding.id: Standing(finding.claim.severity, finding.status) for finding in found}


def _of_branch(root: Path, recent: list[Work]) -> list[Work]:
    branch = revisions.current_branch(root) or ""
    givers = [
        work
        for work in recent
        if work.branch == branch and transfer.has_given_findings(work.number)
    ]
    given = {path for work in givers for path in work.files}
    found: list[Work] = []
    keys: set[str] = set()
    for work in recent:
        if work.branch == branch:
            # A workflow's work may never have been applied, or be undone.
            is_latest = not work.key.startswith(works.OF_FLOW) and work.key not in keys
            keys.add(work.key)
            if is_latest or any(_stands(root, finding) for finding in of(work.number)):
                found.append(work)
        # A branch that is stacked on this one takes its findings along.
        elif any(
            finding.claim.file in given and _stands(root, finding) for finding in of(work.number)
        ):
            found.append(work)
    return found


def _stands(root: Path, finding: Finding) -> bool:
    path = root / finding.claim.file
    if not (finding.is_live and finding.claim.verified and files.is_own_file(path, root)):
        return False
    return evidence.is_in(finding.claim, material.safe_text(path.read_bytes()))


def _find(root: Path, finding_id: str) -> tuple[int, Finding]:
    written = re.fullmatch(r"[Ff]?([0-9]{1,12})", finding_id.strip())
    wanted = (os.fsencode(root), int(written[1]) if written else 0)
    if not (rows := store.query("SELECT * FROM findings WHERE project = ? AND number = ?", wanted)):
        raise RoError(
            f"This project has no finding `{finding_id[:40]}`. `ro findings --all` lists them."
        )
    return rows[0]["work"], codec.loads(Finding, rows[0]["finding"])
