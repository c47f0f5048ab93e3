"""Starting a run here or in the background, and ending it however it ends."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable

from ro import paths, store
from ro.config.keys.providers import EFFORT, MODEL
from ro.config.keys.runs import ACCESS
from ro.config.layers import Config
from ro.errors import CANCELLED, FAILED, Cancelled, RoError
from ro.process import clock, tree
from ro.providers.protocol import Json
from ro.runs import logs, moved_projects, ownership, recording, records, retention
from ro.runs.context import Run, RunResult
from ro.runs.records import RunRecord
from ro.workspace import checkpoints, folders

CANCEL_SECONDS = 10
DIED = "Its worker died (killed, out of memory or a restart). `ro resume` continues it."


def create(
    kind: str, title: str, config: Config, request: Json, parent: RunRecord | None = None
) -> Run:
    """Record a queued run. It keeps today's access, models and efforts, which `ro resume` needs again."""
    pinned = {
        setting.key: config[setting] for setting in (ACCESS, *MODEL.values(), *EFFORT.values())
    }
    request = {**request, "flags": {**config.flags, **pinned}}
    moved_projects.follow(config.root, is_in_use=True)
    run_id = os.urandom(4).hex()
    log = logs.claim(run_id)
    number = recording.create_run(run_id, kind, config.root, title, request, parent and parent.id)
    if parent and parent.kind == kind != "task":  # a task goes on in its conversation instead
        recording.inherit_steps(number, parent.number)
    return Run(run_id, number, config, request, log)


def execute(run: Run, work: Callable[[Run], RunResult]) -> RunRecord:
    """Do the run in this process. Whatever happens is in the record that comes back."""
    result = RunResult()
    try:
        result = _attempt(run, work)
        _finish(run, result)
    except (Cancelled, KeyboardInterrupt):
        tree.end(tree.MARK)  # the signal may have cut a child's own clean-up short
        _finish(run, result._replace(exit_code=CANCELLED, error="Cancelled."))
    except Exception as error:
        _finish(run, RunResult(exit_code=FAILED, error=f"{type(error).__name__}: {error}"))
        raise
    finally:
        os.close(run.log)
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
    assert worker.stdin
    with worker.stdin:
        worker.stdin.write(
            json.dumps(run.request).encode()
        )  # the stored request has its secrets masked
    os.close(run.log)
    return records.get(run.id)


def adopt(record: RunRecord, request: Json, log: int) -> Run:
    """The worker's side of `detach`."""
    return Run(record.id, record.number, Config(record.project, request["flags"]), request, log)


def reap_dead_runs() -> None:
    """Close the runs whose worker is gone. Call this before showing a run's status."""
    for record in records.select("ended IS NULL"):
        if not logs.is_alive(record.id):
            with store.transaction():
                if (current := records.get(record.id)).ended is None:
                    if current.cancel_requested:
                        recording.close_run(
                            record.number, "cancelled", exit_code=CANCELLED, error="Cancelled."
                        )
                    else:
                        recording.close_run(record.number, "failed", exit_code=FAILED, error=DIED)


def clean_up_after(mark: str) -> None:
    """What a killed ro could not do: end its children, and note what they changed before anyone else does."""
    tree.end(mark)
    reap_dead_runs()
    for record in records.select("mark = ? AND before IS NOT NULL AND after IS NULL", (mark,)):
        _note_changes(record)
    folders.sweep("copies")


def cancel(record: RunRecord) -> RunRecord:
    recording.update_run(record.number, cancel_requested=True)
    # A held lock shows that the pid is still the worker's, and not a reused one.
    for stop in (signal.SIGINT, signal.SIGKILL):
        deadline, signalled = clock.now() + CANCEL_SECONDS, False
        while logs.is_alive(record.id) and clock.now() < deadline:
            if not signalled and (pid := records.get(record.id).pid) and logs.is_alive(record.id):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, stop)
                    os.kill(pid, signal.SIGCONT)  # a suspended worker cannot act on the first
                signalled = True
            time.sleep(0.02)
    if logs.is_alive(record.id):
        raise RoError(
            f"The worker of {record.id} (pid {record.pid}) could not be ended from here.", FAILED
        )
    if mark := records.get(record.id).mark:
        tree.end(mark)
    reap_dead_runs()
    return records.get(record.id)


def _attempt(run: Run, work: Callable[[Run], RunResult]) -> RunResult:
    try:
        recording.update_run(run.number, status="running", pid=os.getpid(), mark=tree.MARK)
        if records.get(run.id).cancel_requested:
            raise Cancelled
        return work(run)
    except RoError as error:
        return RunResult(exit_code=error.exit_code, error=str(error))


def _finish(run: Run, result: RunResult) -> None:
    error = result.error
    if run.keeping:
        run.keeping.cancel()
        run.keeping.join()
        try:
            _note_changes(records.get(run.id))
        except RoError as fault:
            with contextlib.suppress(OSError):  # the log may be on the same full disk
                run.say(f"Could not record what changed, but `ro undo` can still go back. {fault}")
    answer = None if result.answer is None else recording.mask_for_store(result.answer)
    status = "cancelled" if result.exit_code == CANCELLED else "failed" if error else "succeeded"
    with store.transaction():
        recording.close_run(
            run.number,
            status,
            answer=answer,
            provider=result.provider,
            exit_code=result.exit_code,
            error=error and recording.mask_for_store(error),
            details=recording.clean_json(result.details or {}),
        )
        recording.make_searchable(run.number, answer or "")


def _note_changes(record: RunRecord) -> None:
    assert record.before
    logs.touch(record.id)  # if no more can be written, this still tells undo when the run ended
    named = record.edited_files()
    closing = checkpoints.close(record.project, record.id, record.before, named)
    checkpoints.keep(record.project, record.id, record.before, closing)
    unseen = ownership.named_but_uncovered(record, closing.snapshot).difference(closing.changed)
    after = closing.snapshot._replace(skipped=tuple(sorted(unseen.union(closing.snapshot.skipped))))
    theirs = ownership.named_by_others(record) - named
    own = [path for path in closing.changed if path not in theirs]
    recording.update_run(record.number, after=json.dumps(after), changed=json.dumps(own))
    checkpoints.release(record.project, record.id)
