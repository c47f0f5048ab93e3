"""What the ledger adds to a run's findings: their course over the rounds, and the change that they are about."""

import time
from typing import NamedTuple

from ro.git import trees
from ro.report import diffs
from ro.report.diffs import Diff
from ro.review import ledger
from ro.review.ledger import Entry
from ro.runs.records import RunRecord


class Course(NamedTuple):
    rounds: list[Entry]  # up to the run's end
    now: dict[str, str]  # each finding's status today


def course(record: RunRecord) -> Course | None:
    ids = [finding["id"] for finding in record.details.get("findings", [])]
    if not (work := ledger.work_of(record.project, record.id, ids)):
        return None
    rounds = [
        entry for entry in ledger.rounds(work) if entry.created <= (record.ended or time.time())
    ]
    return (
        Course(rounds, {finding.id: finding.status for finding in ledger.of(work)})
        if rounds
        else None
    )


def change(reader: diffs.Reader, record: RunRecord) -> Diff | None:
    """What this round was about."""
    if not (sides := record.details.get("trees")):
        return None
    return reader.of(lambda objects: trees.list_differences(objects, *sides))
