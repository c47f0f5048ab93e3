"""Takes back what a run changed. An undo is itself a run."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro import files, masking, templates
from ro.errors import FAILED, RoError
from ro.git import object_store, trees
from ro.git.trees import FileChange
from ro.runs import logs, ownership, records, recovery
from ro.runs.context import Run, RunResult
from ro.runs.records import RunRecord
from ro.runs.requests import UndoRequest
from ro.snapshots import capture, checkpoints, extras, restore, undo_plan
from ro.snapshots.checkpoints import ClosingCheckpoint
from ro.snapshots.extras import IgnoredMove
from ro.snapshots.undo_plan import UndoPlan

MAY_BE_LATER = (
    "the run has no closing snapshot, and this may be a later edit; --all takes it back too"
)
NOT_THE_CHATS = "another run or chat changed it, or it was saved while this chat was quiet"


class UndoPreview(NamedTuple):
    """What an undo would do."""

    edited: Sequence[FileChange] = ()  # to files that the run's edit tools wrote
    other: Sequence[FileChange] = ()  # to the rest, which the user may have saved during the run
    moves: Sequence[
        IgnoredMove
    ] = ()  # those of the changes that move an ignored file or folder back
    left: Mapping[str, str] = {}  # files that it will not touch, and why
    lost: Sequence[str] = ()  # what is gone, and cannot be brought back
    head_moved: bool = False

    @property
    def paths(self) -> list[str]:
        return [change.path for change in (*self.edited, *self.other)]


class UndoResult(NamedTuple):
    left: Mapping[str, str]
    lost: Sequence[str] = ()


def preview(target: RunRecord, everything: bool = False) -> UndoPreview:
    """Work out what undoing a run would do.

    With `everything`, a run without a closing snapshot counts as the author of all that differs.
    """
    if target.ended is None:
        raise RoError(f"Run {target.id} is still going. Stop it first: ro cancel {target.id}")
    _require_not_undone(target)
    if not target.before:
        return UndoPreview()
    if not target.project.is_dir():
        raise RoError(
            f"Run {target.id} belongs to {target.project}, which no longer exists. "
            "If it was moved, run ro in its new place."
        )
    closing = _closing_state(target)
    left = ownership.doubtful_changes(target, closing.changed)
    if target.kind == "chat":
        left = (
            dict.fromkeys(sorted(set(closing.changed) - set(target.changed)), NOT_THE_CHATS) | left
        )
    if not (target.after or everything):
        left |= dict.fromkeys(_written_later(target, closing.changed), MAY_BE_LATER)
    planned = _plan(target, closing, [path for path in closing.changed if path not in left])
    edited = target.edited_files()
    return UndoPreview(
        edited=[change for change in planned.plan.changes if change.path in edited],
        other=[change for change in planned.plan.changes if change.path not in edited],
        moves=planned.moves,
        left=left | planned.left,
        lost=[path for path in closing.snapshot.lost if not os.path.lexists(target.project / path)],
        head_moved=object_store.open_store(target.project).head != target.before.head,
    )


def execute(run: Run, request: UndoRequest) -> RunResult:
    """Do a run of the kind `undo`."""
    # A second undo that failed would still count as a writer of these files, and so keep the first
    # from being undone.
    with files.locked(f"undo-{files.hash_path(run.root)}"):
        target = records.get(request.target)
        _require_not_undone(target)
        planned = _plan(target, _closing_state(target), list(request.paths))
        run.snapshot_before_edits(hidden=planned.hidden, watched=planned.edited)
        only_moved = set(planned.hidden).difference(planned.edited)
        run.record_edits(path for path in request.paths if path not in only_moved)
        restore.apply_plan(run.root, planned.plan, run.id, recovery.record_outcome)
    count = templates.format_count(len(planned.plan.changes) - len(planned.moves), "file")
    answer = f"Undid {target.id}: {count}. `ro undo {run.id}` brings it back."
    left = {**request.left, **masking.mask_keys(planned.left)}
    return RunResult(answer, details=UndoResult(left, request.lost))


def _require_not_undone(target: RunRecord) -> None:
    if target.undone:
        raise RoError(f"Run {target.id} is already undone.", FAILED)


def _closing_state(target: RunRecord) -> ClosingCheckpoint:
    """Return the state at the run's end if that was recorded, and else the project's state now."""
    assert target.before
    root = target.project
    if not target.after:
        return checkpoints.take_closing(root, target.id, target.before, target.edited_files())
    found = extras.load_extras(object_store.open_store(root), target.id)
    in_trees = capture.list_changes(root, target.before.tree, target.after.tree)
    return ClosingCheckpoint(
        target.after, found, found.changed([change.path for change in in_trees])
    )


def _written_later(target: RunRecord, changed: list[str]) -> list[str]:
    """Return the files that were written after the run's last sign of life.

    Files that are gone do not count, since bringing them back harms nothing.
    """
    assert target.before
    root = target.project
    ended = logs.last_touched(target.id)

    def is_later(path: str) -> bool:
        return os.path.lexists(root / path) and os.lstat(root / path).st_ctime_ns > ended

    # The files of a folder that was moved in keep their old times.
    folders = {folder for path in changed for folder in trees.parents(path) if is_later(folder)}
    with object_store.open_store(root).reader() as read:
        find = trees.make_finder(read)
        arrived = {folder for folder in folders if not find(target.before.tree, folder)}
    present = [path for path in changed if os.path.lexists(root / path)]
    return [path for path in present if is_later(path) or trees.is_within(path, arrived)]


def _plan(target: RunRecord, closing: ClosingCheckpoint, paths: list[str]) -> UndoPlan:
    """Plan the changes that take these paths back, or raise RoError if later edits collide."""
    assert target.before
    planned = undo_plan.plan_undo(
        target.project, closing.snapshot.tree, target.before.tree, closing.extras, paths
    )
    if planned.plan.conflicts:
        conflicts = ", ".join(planned.plan.conflicts)
        raise RoError(
            f"Later edits collide with what {target.id} changed in: {conflicts}\n"
            f"Nothing was changed. `ro result {target.id} --diff` shows the run's change.",
            FAILED,
        )
    return planned
