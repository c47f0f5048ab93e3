"""Starts, finds, waits for and cancels runs of every kind."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import assert_never

from ro.errors import FAILED, RoError
from ro.runs import lifecycle, logs, records
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord, RunSelector
from ro.runs.requests import (
    ApplyPatchRequest,
    ChatRequest,
    ConsultRequest,
    PlanReviewRequest,
    ReviewRequest,
    TaskRequest,
    TurnTrees,
    UndoRequest,
    WorkflowRequest,
)
from ro.snapshots import capture

# Makes a context around a run, such as one that shows its progress.
Observer = Callable[[Run], AbstractContextManager[object]]


def start(new_run: NewRun, caller: Caller, observer: Observer = nullcontext) -> RunRecord:
    """Do a run in this thread, and return its record, however it ended."""
    caller.refuse_if_nested_or_sandboxed()
    run = lifecycle.create(new_run, caller)
    with observer(run):
        return lifecycle.execute(run, _execute)


def start_in_background(new_run: NewRun, caller: Caller) -> RunRecord:
    """Hand a run to a worker, and return its record at once."""
    caller.refuse_if_nested_or_sandboxed()
    return lifecycle.detach(lifecycle.create(new_run, caller))


def run_as_worker(run_id: str, log: int, stdin: str) -> RunRecord:
    """Do the run that `start_in_background` handed to this process."""
    return lifecycle.execute(lifecycle.attach(run_id, log, stdin), _execute)


def wait(
    record: RunRecord, on_progress: Callable[[str], None], seconds: float = math.inf
) -> RunRecord:
    """Pass on a run's progress until it ends or the time is up, and return its record then."""
    for line in logs.follow(record.id, time.monotonic() + seconds):
        on_progress(line)
    lifecycle.reap_dead_runs()
    return records.get(record.id)


def cancel(record: RunRecord) -> RunRecord:
    """End a run and all that it started, unless it has ended. Return its record then."""
    return lifecycle.cancel(record) if record.ended is None else record


def find(
    root: Path, caller: Caller, run_id: str | None, default: RunSelector = records.ANY_RUN
) -> RunRecord:
    """Return the run that an id or its prefix names or, without one, the latest of `default`."""
    lifecycle.reap_dead_runs()
    return records.find(root, caller, run_id, default)


def list_own(
    root: Path, caller: Caller, selector: RunSelector = records.ANY_RUN, limit: int = -1
) -> list[RunRecord]:
    """Return this project's runs or, inside a chat, this chat's. The newest is first."""
    lifecycle.reap_dead_runs()
    return records.in_scope(root, caller, selector, limit)


def list_everywhere(max_ended: int) -> list[RunRecord]:
    """Return the unfinished runs of every project and chat, and then the latest that ended."""
    lifecycle.reap_dead_runs()
    return records.select("ended IS NULL") + records.select("ended IS NOT NULL", limit=max_ended)


def read_patch(record: RunRecord) -> Iterator[bytes]:
    """Return the lines of the patch of what an ended run changed."""
    if record.before and not record.after:
        raise RoError(
            f"Run {record.id} has no closing snapshot, so its change is not known. "
            f"`ro undo {record.id} --dry-run` lists what differs now.",
            FAILED,
        )
    if not (record.before and record.after and record.changed):
        return iter(())
    before = record.before.tree
    after = record.after.tree
    is_all_its_own = len(capture.list_changes(record.project, before, after)) == len(record.changed)
    return capture.stream_patch(
        record.project, before, after, () if is_all_its_own else record.changed
    )


def _execute(run: Run) -> RunResult:
    """Call the function for the run's kind. Each is imported late, since a run needs only one."""
    request = run.request
    match request:
        case TaskRequest():
            from ro.tasks import runner

            return runner.execute(run, request)
        case ReviewRequest(turn=TurnTrees() as turn) if not records.get(run.id).parent:
            # The trees are stale by the time of a `ro resume`, which reviews the work as it is.
            from ro.api import reviews

            return reviews.execute_turn_review(run, turn)
        case ReviewRequest(post=True):
            from ro.api import reviews
            from ro.github import posted_review

            return posted_review.execute(run, request, reviews.execute)
        case ReviewRequest():
            from ro.api import reviews

            return reviews.execute(run, request)
        case PlanReviewRequest():
            from ro.review import plan_review

            return plan_review.execute(run, request)
        case ConsultRequest():
            from ro.review import consultation

            return consultation.execute(run, request)
        case WorkflowRequest():
            from ro.workflows import engine

            return engine.execute(run, request)
        case ApplyPatchRequest():
            from ro.workflows import delivery

            return delivery.apply_kept(run, request)
        case UndoRequest():
            from ro.runs import undo

            return undo.execute(run, request)
        case ChatRequest():
            raise RoError("What a chat changed is recorded, and cannot be run again.")
        case _:
            assert_never(request)
