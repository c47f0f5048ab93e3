"""Taking back what a run changed. An undo is itself a run."""

from typing import NamedTuple

from ro import store, templates
from ro.errors import FAILED, RoError
from ro.runs import ownership, recording, records
from ro.runs.active import Result, Run
from ro.runs.records import Record
from ro.workspace import restore, snapshots
from ro.workspace.snapshots import Change


class Proposal(NamedTuple):
    named: list[Change]  # what undo will do to files that the run's events name
    unnamed: list[Change]  # and to the others, which the user may have saved during the run
    left: dict[str, str]  # files that it will not touch, and why
    head_moved: bool


def propose(target: Record) -> Proposal:
    if target.ended is None:
        raise RoError(f"Run {target.id} is still going. Stop it first: ro cancel {target.id}")
    if target.undone:
        raise RoError(f"Run {target.id} is already undone.", FAILED)
    if not target.before:
        return Proposal([], [], {}, False)
    now, named = snapshots.take(target.project), target.named_files()
    after = target.after or now
    changed = [change.path for change in snapshots.changes(target.project, target.before.tree, after.tree)]
    left = ownership.in_doubt(target, changed)
    if not target.after:
        reason = "the run died without a last snapshot, so this may be a later edit"
        left |= {path: reason for path in changed if path not in named}
    plan = _plan(target, after.tree, [path for path in changed if path not in left])
    left |= dict.fromkeys(plan.left_alone, "no snapshot covers it")
    return Proposal(
        [change for change in plan.changes if change.path in named],
        [change for change in plan.changes if change.path not in named],
        left,
        head_moved=now.head != target.before.head,
    )


def execute(run: Run) -> Result:
    target, paths = records.get(run.request["target"]), run.request["paths"]
    run.protect()
    assert run.before
    plan = _plan(target, (target.after or run.before).tree, paths)
    run.name_files(paths)
    restore.apply(run.root, plan)
    with store.transaction():
        _mark(target, undone=True)
    answer = f"Undid {target.id}: {templates.counted(len(plan.changes), 'file')}. `ro undo {run.id}` brings it back."
    return Result(answer, details={"left": run.request["left"]})


def _plan(target: Record, after_tree: str, paths: list[str]) -> restore.Plan:
    assert target.before
    plan = restore.plan(target.project, after_tree, target.before.tree, paths)
    if plan.conflicts:
        raise RoError(
            f"Later edits collide with what {target.id} changed in: {', '.join(plan.conflicts)}\n"
            f"Nothing was changed. `ro result {target.id} --diff` shows the run's change.",
            FAILED,
        )
    return plan


def _mark(record: Record, undone: bool) -> None:
    recording.update(record.number, undone=undone)
    if record.kind == "undo" and record.parent:
        _mark(records.get(record.parent), not undone)
