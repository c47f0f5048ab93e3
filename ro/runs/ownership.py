"""Whose change it is, when two runs wrote in one folder at the same time."""

import os
import time

from ro.runs import records
from ro.runs.records import RunRecord
from ro.workspace import notes, shadow, trees
from ro.workspace.snapshots import Snapshot


def overlapping(record: RunRecord) -> list[RunRecord]:
    """The other runs that could write in the folder while this one could."""
    writing = "project = ? AND writing_since < ? AND number != ?"
    values = (os.fsencode(record.project), record.ended or time.time(), record.number)
    ended = records.select(f"{writing} AND ended > ?", (*values, record.writing_since))
    return ended + records.select(f"{writing} AND ended IS NULL", values)


def named_by_others(record: RunRecord) -> set[str]:
    return {path for other in overlapping(record) for path in other.edited_files()}


def named_but_uncovered(record: RunRecord, snapshot: Snapshot) -> set[str]:
    """What the run's edit tools wrote where the snapshot does not look, such as an ignored `.env`."""
    known = notes.read(shadow.of(record.project), snapshot.tree) or notes.Notes()
    return {path for path in record.edited_files() if trees.is_within(path, known.uncovered)}


def in_doubt(record: RunRecord, changed: list[str]) -> dict[str, str]:
    """Those of the files changed during a run that may be another run's work, each with the reason."""
    ours, doubts = record.edited_files(), {}
    for other in overlapping(record):
        theirs, during = other.edited_files(), set(other.changed)
        for path in changed:
            if path in theirs:
                doubts[path] = f"run {other.id} {'also ' * (path in ours)}wrote it at the same time"
            elif path not in ours and (path in during or not other.after):
                doubts[path] = (
                    f"run {other.id} was writing at the same time, and either may have changed it"
                )
    return doubts
