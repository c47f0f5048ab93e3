"""Creates a run, does it here or in a background worker, and records its end, whatever that is."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable
from typing import NamedTuple

from ro import codec, paths, store
from ro.codec import Json
from ro.config.layers import Config, Flags
from ro.config.settings import ACCESS, EFFORT, MODEL
from ro.errors import CANCELLED, FAILED, Cancelled, RoError
from ro.process import cancellation, clock, tree
from ro.process.cancellation import CancelToken
from ro.runs import (
    chat_runs,
    logs,
    moved_projects,
    ownership,
    recording,
    records,
    requests,
    retention,
)
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.records import RunRecord
from ro.runs.requests import Request
from ro.snapshots import checkouts, checkpoints

CANCEL_SECONDS = 10
POLL_SECONDS = 0.02
WORKER_DIED = "Its worker died (killed, out of memory or a restart). `ro resume` continues it."

# The runs that this process is doing, by id. These are cancelled without a signal.
_own_runs: dict[str, CancelToken] = {}


class NewRun(NamedTuple):
    """A run that is ready to start."""

    title: str
    request: Request
    config: Config
    parent: RunRecord | None = None  # the run that it resumes or undoes


class _WorkerInput(NamedTuple):
    """What a worker reads on stdin, since the request in the store is masked."""

    request: Json
    flags: Flags
    caller: Caller


def create(new_run: NewRun, caller: Caller) -> Run:
    """Record a queued run."""
    title, request, config, parent = new_run
    moved_projects.follow(config.root, is_in_use=True)
    if requests.kind_of(request) in ("task", "workflow"):
        chat_runs.record_so_far(config.root)
    run_id = os.urandom(4).hex()
    log = logs.claim(run_id)
    parent_id = parent.id if parent else None
    flags = _flags_to_keep(config)
    number = recording.create_run(run_id, title, request, config.root, flags, caller, parent_id)
    kind = requests.kind_of(request)
    if parent and parent.kind == kind and kind != "task":  # a task has its conversation instead
        recording.inherit_steps(number, parent.number)
    return Run(run_id, number, request, config, caller, log)


def execute(run: Run, work: Callable[[Run], RunResult]) -> RunRecord:
    """Do the run in this process. Whatever happens is in the record that comes back."""
    result = RunResult()
    _own_runs[run.id] = run.cancel_token
    with cancellation.using(run.cancel_token), tree.using(run.processes):
        try:
            result = _do_work(run, work)
            _finish(run, result)
        except (Cancelled, KeyboardInterrupt):
            run.processes.end()  # the signal may have cut a child's own clean-up short
            _finish(run, result._replace(exit_code=CANCELLED, error="Cancelled."))
        except Exception as error:
            _finish(run, RunResult(exit_code=FAILED, error=f"{type(error).__name__}: {error}"))
            raise
        finally:
            del _own_runs[run.id]
            os.close(run.log)
    if run.before:
        chat_runs.record_so_far(run.root, after_a_run=True)
    retention.prune_daily()
    return records.get(run.id)._replace(answer=result.answer)  # only what is stored is masked


def detach(run: Run) -> RunRecord:
    """Hand the run to a worker in a session of its own. It inherits the log, and so the lock."""
    worker = subprocess.Popen(
        [*paths.own_command(), "_worker", run.id, str(run.log)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[run.log],
        start_new_session=True,
    )
    recording.update_run(run.number, pid=worker.pid)
    given = _WorkerInput(requests.encode(run.request), _flags_to_keep(run.config), run.caller)
    assert worker.stdin
    with worker.stdin:
        worker.stdin.write(codec.dumps(given).encode())
    os.close(run.log)
    return records.get(run.id)


def attach(run_id: str, log: int, stdin: str) -> Run:
    """In the worker, take over the run that `detach` handed to it."""
    record = records.get(run_id)
    given = codec.loads(_WorkerInput, stdin)
    config = Config(record.project, given.flags)
    return Run(record.id, record.number, requests.decode(given.request), config, given.caller, log)


def cancel(record: RunRecord) -> RunRecord:
    """Stop a run and all that it started, and return its record as it then is."""
    recording.update_run(record.number, cancel_requested=True)
    for stop in (signal.SIGINT, signal.SIGKILL):
        deadline = clock.now() + CANCEL_SECONDS
        was_told = False
        while logs.is_alive(record.id) and clock.now() < deadline:
            was_told = was_told or _tell_to_stop(record.id, stop)
            time.sleep(POLL_SECONDS)
    if logs.is_alive(record.id):
        raise RoError(
            f"The worker of {record.id} (pid {record.pid}) could not be ended from here.", FAILED
        )
    mark = records.get(record.id).mark
    if mark:
        tree.end_abandoned(mark)
    reap_dead_runs()
    return records.get(record.id)


def reap_dead_runs() -> None:
    """Close the runs whose worker is gone."""
    for record in records.select("ended IS NULL"):
        if not logs.is_alive(record.id):
            _close_dead_run(record.id)


def clean_up_after_kill(mark: str) -> None:
    """End a killed run's children, and record what they changed before anyone else edits."""
    tree.end_abandoned(mark)
    reap_dead_runs()
    for record in records.select("mark = ? AND before IS NOT NULL AND after IS NULL", (mark,)):
        _record_changes(record)
    checkouts.sweep("copies")


def _flags_to_keep(config: Config) -> Flags:
    """Return the flags with today's access, models and efforts, which `ro resume` needs again."""
    pinned = (ACCESS, *MODEL.values(), *EFFORT.values())
    values = {setting.key: config[setting] for setting in pinned}
    return config.command_line._replace(values={**config.command_line.values, **values})


def _tell_to_stop(run_id: str, stop: signal.Signals) -> bool:
    """Cancel the run's token or signal its worker. Return False if it has no worker yet."""
    token = _own_runs.get(run_id)
    if token:
        token.cancel()
        return True
    pid = records.get(run_id).pid
    # A held lock shows that the pid is still the worker's, and not a reused one.
    if not pid or pid == os.getpid() or not logs.is_alive(run_id):
        return False
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, stop)
        os.kill(pid, signal.SIGCONT)  # a suspended worker cannot act on the first
    return True


def _close_dead_run(run_id: str) -> None:
    with store.transaction():
        record = records.get(run_id)
        if record.ended is not None:  # it ended by itself just now
            return
        if record.cancel_requested:
            recording.close_run(record.number, "cancelled", exit_code=CANCELLED, error="Cancelled.")
        else:
            recording.close_run(record.number, "failed", exit_code=FAILED, error=WORKER_DIED)


def _do_work(run: Run, work: Callable[[Run], RunResult]) -> RunResult:
    try:
        recording.update_run(
            run.number,
            status="running",
            pid=os.getpid(),
            mark=run.processes.mark,
            max_cost=run.max_cost,
        )
        if records.get(run.id).cancel_requested:
            raise Cancelled
        return work(run)
    except RoError as error:
        return RunResult(exit_code=error.exit_code, error=str(error))


def _finish(run: Run, result: RunResult) -> None:
    """Record what the run changed, and then its result."""
    if run.stop_snapshot_timer():
        try:
            _record_changes(records.get(run.id))
        except RoError as fault:
            with contextlib.suppress(OSError):  # the log may be on the same full disk
                run.say(f"Could not record what changed, but `ro undo` can still go back. {fault}")
    answer = _mask_if_any(result.answer)
    with store.transaction():
        recording.close_run(
            run.number,
            _status_of(result),
            answer=answer,
            provider=result.provider,
            exit_code=result.exit_code,
            error=_mask_if_any(result.error),
            details=recording.masked_json(result.details or {}),
        )
        recording.make_searchable(run.number, answer or "")


def _mask_if_any(text: str | None) -> str | None:
    return None if text is None else recording.mask_for_store(text)


def _status_of(result: RunResult) -> str:
    if result.exit_code == CANCELLED:
        return "cancelled"
    return "failed" if result.error else "succeeded"


def _record_changes(record: RunRecord) -> None:
    """Take the closing snapshot, and record which of the changes are this run's."""
    assert record.before
    logs.touch(record.id)  # if no more can be written, this still tells undo when the run ended
    edited = record.edited_files()
    closing = checkpoints.take_closing(record.project, record.id, record.before, edited)
    checkpoints.keep_for_undo(record.project, record.id, record.before, closing)
    unseen = ownership.edited_but_uncovered(record, closing.snapshot).difference(closing.changed)
    after = closing.snapshot._replace(skipped=tuple(sorted(unseen.union(closing.snapshot.skipped))))
    theirs = ownership.edited_by_others(record) - edited
    own = [path for path in closing.changed if path not in theirs]
    recording.update_run(record.number, after=codec.dumps(after), changed=codec.dumps(own))
    checkpoints.release_opening(record.project, record.id)
