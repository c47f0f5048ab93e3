"""Previews and prepares the run that takes another back."""

from pathlib import Path

from ro import masking
from ro.api import runs
from ro.config.layers import Config
from ro.errors import FAILED, RoError
from ro.runs import chat_runs, records
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import UndoRequest
from ro.runs.undo import UndoPreview
from ro.runs.undo import preview as preview


def find_target(root: Path, caller: Caller, run_id: str | None) -> RunRecord:
    """Return the run to take back. What an open chat has changed so far becomes a run first."""
    chat_runs.record_so_far(root)
    return runs.find(root, caller, run_id, records.UNDOABLE)


def prepare(target: RunRecord, planned: UndoPreview) -> NewRun:
    """Return the run that does what the preview showed."""
    if not planned.paths:
        raise RoError(
            f"Run {target.id} has no change that can be taken back. "
            "For an earlier run, give its id from `ro history`.",
            FAILED,
        )
    request = UndoRequest(target.id, planned.paths, masking.mask_keys(planned.left), planned.lost)
    config = Config(target.project, use_files=False)  # the run may have broken them
    return NewRun(f"{target.id}: {target.title}", request, config, target)
