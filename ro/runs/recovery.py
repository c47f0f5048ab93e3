"""Finishes or rolls back an undo or an apply that was killed, and corrects its record."""

from ro import codec, store
from ro.runs import recording, records
from ro.runs.records import RunRecord
from ro.snapshots import journal


def finish_interrupted() -> list[str]:
    """Recover from every journal that was left, and return what the user should know."""
    return list(journal.recover(_record_recovery))


def record_outcome(run_id: str, is_done: bool) -> None:
    """Record that an undo's change to the project stands. It may be called twice for one run."""
    if not is_done:
        return
    for record in records.select("id = ? AND kind = 'undo'", (run_id,)):
        if record.parent:
            with store.transaction():
                _set_undone(records.get(record.parent), undone=True)


def _record_recovery(run_id: str, is_done: bool) -> None:
    record_outcome(run_id, is_done)
    if is_done:
        return
    for record in records.select("id = ? AND before IS NOT NULL AND after IS NULL", (run_id,)):
        recording.update_run(record.number, after=codec.dumps(record.before))


def _set_undone(record: RunRecord, undone: bool) -> None:
    """Mark a run. If it is an undo, the run that it undid takes the opposite mark."""
    recording.update_run(record.number, undone=undone)
    if record.kind == "undo" and record.parent:
        _set_undone(records.get(record.parent), not undone)
