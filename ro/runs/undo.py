"""Taking back what a run changed. An undo is itself a run."""

import os
from typing import NamedTuple

from ro import files, templates
from ro.errors import FAILED, RoError
from ro.runs import logs, ownership, records, recovery
from ro.runs.context import Run, RunResult
from ro.runs.records import RunRecord
from ro.workspace import checkpoints, extras, restore, reversal, shadow, snapshots, trees
from ro.workspace.checkpoints import Closing
from ro.workspace.extras import Move
from ro.workspace.reversal import Reversal
from ro.workspace.snapshots import Change

MAY_BE_LATER = (
    "the run has no closing snapshot, and this may be a later edit; --all takes it back too"
)


class Proposal(NamedTuple):
    named: list[Change]  # what undo will do to files that the run's events name
    unnamed: list[Change]  # and to the others, which the user may have saved during the run
    moves: list[
        Move
    ]  # those of the changes that take an ignored file or folder back to where it was
    left: dict[str, str]  # files that it will not touch, and why
    lost: list[str]  # what is gone, and cannot be brought back
    head_moved: bool


def propose(target: RunRecord, everything: bool = False) -> Proposal:
    """With `everything`, a run without a closing snapshot counts as the author of all that differs now."""
    if target.ended is None:
        raise RoError(f"Run {target.id} is still going. Stop it first: ro cancel {target.id}")
    _require_not_undone(target)
    if not target.before:
        return Proposal([], [], [], {}, [], False)
    if not target.project.is_dir():
        advice = "If it was moved, run ro in its new place."
        raise RoError(
            f"Run {target.id} belongs to {target.project}, which no longer exists. {advice}"
        )
    closing, named = _closing(target), target.edited_files()
    left = ownership.in_doubt(target, closing.changed)
    if not (target.after or everything):
        left |= dict.fromkeys(_written_later(target, closing.changed), MAY_BE_LATER)
    planned = _plan(target, closing, [path for path in closing.changed if path not in left])
    return Proposal(
        [change for change in planned.plan.changes if change.path in named],
        [change for change in planned.plan.changes if change.path not in named],
        planned.moves,
        left | planned.left,
        [path for path in closing.snapshot.lost if not os.path.lexists(target.project / path)],
        head_moved=shadow.of(target.project).head != target.before.head,
    )


def execute(run: Run) -> RunResult:
    # A second undo that failed would still count as a writer of these files, and so keep the first from being undone.
    with files.locked(f"undo-{files.key_for(run.root)}"):
        target, paths = records.get(run.request["target"]), run.request["paths"]
        _require_not_undone(target)
        planned = _plan(target, _closing(target), paths)
        run.snapshot_before_edits(hidden=planned.hidden, watched=planned.edited)
        only_moved = set(planned.hidden).difference(planned.edited)
        run.record_edits(path for path in paths if path not in only_moved)
        restore.apply(run.root, planned.plan, run.id, recovery.note_outcome)
    count = templates.counted(len(planned.plan.changes) - len(planned.moves), "file")
    answer = f"Undid {target.id}: {count}. `ro undo {run.id}` brings it back."
    return RunResult(
        answer, details={"left": run.request["left"] | planned.left, "lost": run.request["lost"]}
    )


def _require_not_undone(target: RunRecord) -> None:
    if target.undone:
        raise RoError(f"Run {target.id} is already undone.", FAILED)


def _closing(target: RunRecord) -> Closing:
    """The recorded one, or else the project as it is now."""
    assert target.before
    root = target.project
    if not target.after:
        return checkpoints.close(root, target.id, target.before, target.edited_files())
    found = extras.load(shadow.of(root), target.id)
    in_trees = snapshots.changes(root, target.before.tree, target.after.tree)
    return Closing(target.after, found, found.changed([change.path for change in in_trees]))


def _written_later(target: RunRecord, changed: list[str]) -> list[str]:
    """After the run's last sign of life. Bringing back what is gone harms nothing."""
    assert target.before
    root, ended = target.project, logs.last_touched(target.id)

    def is_later(path: str) -> bool:
        return os.path.lexists(root / path) and os.lstat(root / path).st_ctime_ns > ended

    # The files of a folder that was moved in keep their old times.
    folders = {folder for path in changed for folder in trees.parents(path) if is_later(folder)}
    with shadow.of(root).reader() as read:
        find = trees.finder(read)
        arrived = {folder for folder in folders if not find(target.before.tree, folder)}
    present = [path for path in changed if os.path.lexists(root / path)]
    return [path for path in present if is_later(path) or trees.is_within(path, arrived)]


def _plan(target: RunRecord, closing: Closing, paths: list[str]) -> Reversal:
    assert target.before
    planned = reversal.plan(
        target.project, closing.snapshot.tree, target.before.tree, closing.extras, paths
    )
    if conflicts := planned.plan.conflicts:
        raise RoError(
            f"Later edits collide with what {target.id} changed in: {', '.join(conflicts)}\n"
            f"Nothing was changed. `ro result {target.id} --diff` shows the run's change.",
            FAILED,
        )
    return planned
