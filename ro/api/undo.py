"""Previews and prepares the run that takes another back."""

from ro.config.layers import Config
from ro.errors import FAILED, RoError
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import UndoRequest
from ro.runs.undo import UndoPreview
from ro.runs.undo import preview as preview


def prepare(target: RunRecord, planned: UndoPreview) -> NewRun:
    """Return the run that does what the preview showed."""
    if not planned.paths:
        raise RoError(
            f"Run {target.id} has no change that can be taken back. "
            "For an earlier run, give its id from `ro history`.",
            FAILED,
        )
    request = UndoRequest(target.id, planned.paths, planned.left, planned.lost)
    config = Config(target.project, use_files=False)  # the run may have broken them
    return NewRun(f"{target.id}: {target.title}", request, config, target)
