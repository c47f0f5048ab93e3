"""What the next command does about an undo or an apply that was killed."""

import json

from ro import store
from ro.runs import recording, records
from ro.runs.records import RunRecord
from ro.workspace import journal


def finish_interrupted() -> list[str]:
    """Returns what the user should know."""
    return list(journal.recover(_note_recovered))


def note_outcome(run_id: str, is_done: bool) -> None:
    """Record that a run's change to the project stands. It may be called twice for one run."""
    for record in records.select("id = ? AND kind = 'undo'", (run_id,)):
        if is_done and record.parent:
            with store.transaction():
                _mark(records.get(record.parent), undone=True)


def _note_recovered(run_id: str, is_done: bool) -> None:
    note_outcome(run_id, is_done)
    for record in records.select("id = ? AND before IS NOT NULL AND after IS NULL", (run_id,)):
        if not is_done:
            recording.update_run(record.number, after=json.dumps(record.before))


def _mark(record: RunRecord, undone: bool) -> None:
    recording.update_run(record.number, undone=undone)
    if record.kind == "undo" and record.parent:
        _mark(records.get(record.parent), not undone)
