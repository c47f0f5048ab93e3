"""What the ledger adds to a run's findings: their course over the rounds, and the change that they are about."""

import os
import time
from typing import NamedTuple

from ro import store
from ro.report import diffs
from ro.report.diffs import Diff
from ro.review import ledger
from ro.review.ledger import Entry
from ro.review.tracking import coverage
from ro.runs.records import Record
from ro.workspace import trees
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Difference


class Course(NamedTuple):
    work: int
    rounds: list[Entry]  # up to the run's end
    now: dict[str, str]  # each finding's status today


def course(record: Record) -> Course | None:
    """A review of unchanged code adds no round, so only its findings lead to the work."""
    first = [int(finding["id"][1:]) for finding in record.details.get("findings", [])[:1]] or [0]
    rows = store.query(
        "SELECT work FROM rounds WHERE run = ? UNION SELECT work FROM findings WHERE project = ? AND number = ?",
        (record.id, os.fsencode(record.project), *first),
    )
    if not rows:
        return None
    work = rows[0]["work"]
    rounds = [entry for entry in ledger.rounds(work) if entry.created <= (record.ended or time.time())]
    return Course(work, rounds, {finding.id: finding.status for finding in ledger.of(work)}) if rounds else None


def change(reader: diffs.Reader, course: Course) -> Diff:
    """From before the first round to the last of these."""
    files = coverage.from_json(store.query("SELECT files FROM works WHERE number = ?", (course.work,))[0]["files"])

    def differences(objects: Shadow) -> list[Difference]:
        then = trees.entries(objects, course.rounds[-1].tree)
        return [Difference(path, old, then.get(path)) for path, (old, _) in files.items() if old != then.get(path)]

    return reader.of(differences)
