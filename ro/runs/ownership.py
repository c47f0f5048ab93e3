"""Tells whose change it is, when two runs wrote in one folder at the same time."""

import os
import time

from ro.git import object_store, trees
from ro.runs import records
from ro.runs.records import RunRecord
from ro.snapshots import capture
from ro.snapshots.capture import Snapshot


def overlapping_runs(record: RunRecord) -> list[RunRecord]:
    """Return the other runs that could write in the folder while this one could.

    A chat's run leaves out what the runs within it changed, so to those it is no rival.
    """
    writing = "project = ? AND writing_since < ? AND number != ? AND kind != 'chat'"
    values = (os.fsencode(record.project), record.ended or time.time(), record.number)
    ended = records.select(f"{writing} AND ended > ?", (*values, record.writing_since))
    return ended + records.select(f"{writing} AND ended IS NULL", values)


def edited_by_others(record: RunRecord) -> set[str]:
    return {path for other in overlapping_runs(record) for path in other.edited_files()}


def edited_but_uncovered(record: RunRecord, snapshot: Snapshot) -> set[str]:
    """Return what the run's edit tools wrote where no snapshot looks, such as an ignored `.env`."""
    known = (
        capture.read_notes(object_store.open_store(record.project), snapshot.tree)
        or capture.SnapshotNotes()
    )
    return {path for path in record.edited_files() if trees.is_within(path, known.uncovered)}


def doubtful_changes(record: RunRecord, changed: list[str]) -> dict[str, str]:
    """Return those of a run's changed files that may be another run's work, with the reasons."""
    ours = record.edited_files()
    doubts = {}
    for other in overlapping_runs(record):
        theirs = other.edited_files()
        changed_meanwhile = set(other.changed)
        for path in changed:
            if path in theirs and path in ours:
                doubts[path] = f"run {other.id} also wrote it at the same time"
            elif path in theirs:
                doubts[path] = f"run {other.id} wrote it at the same time"
            elif path not in ours and (path in changed_meanwhile or not other.after):
                doubts[path] = (
                    f"run {other.id} was writing at the same time, and either may have changed it"
                )
    return doubts
