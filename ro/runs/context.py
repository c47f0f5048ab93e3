"""A run while it runs: the `Run` that the function of each kind gets, and the `RunResult` of it."""

import contextlib
import contextvars
import copy
import os
import re
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ro import codec
from ro.config.layers import Config
from ro.config.settings import MAX_COST, PARALLEL, TIMEOUT
from ro.errors import OK, Cancelled, RoError
from ro.process import clock
from ro.process.cancellation import PROCESS_TOKEN, CancelToken
from ro.process.tree import ProcessTree
from ro.providers import specs
from ro.runs import logs, ownership, recording, records, typed_secrets
from ro.runs.caller import Caller
from ro.runs.requests import Request, TaskRequest, WorkflowRequest
from ro.runs.save_watch import SaveWatch
from ro.runs.time_limit import TimeLimit
from ro.snapshots import capture, checkpoints
from ro.snapshots.capture import Snapshot

T = TypeVar("T")

MAX_LINE = 400
MAX_MASKED = 40 * MAX_LINE  # a secret that was cut would not be recognised
# A signal that another thread receives is handled only when the main one wakes.
WAKE_SECONDS = 0.1
# Out of the way of the start-up, and before any model can have answered.
COMPLETE_SNAPSHOT_AFTER_SECONDS = 0.3


class RunResult(NamedTuple):
    answer: str | None = None
    provider: str | None = None
    exit_code: int = OK
    error: str | None = None  # a run with an error has failed; a review with findings has not
    details: object = None  # the result record of its kind, whose fields `--json` shows too


class _ThreadState(threading.local):
    step = ""
    commands: list[str] | None = None
    slot: str | None = None  # the provider one of whose slots it holds


def step_title(name: str) -> str:
    """Return a step's name without what only makes it unique."""
    return re.sub(r" 1/1\b| #\w+", "", name)


class Run:
    """One run, with its own caller, cancel token and child processes. Threads may share it."""

    def __init__(
        self, run_id: str, number: int, request: Request, config: Config, caller: Caller, log: int
    ) -> None:
        self.id = run_id
        self.number = number
        self.request = request
        self.config = config
        self.root = config.root
        self.caller = caller
        self.log = log  # a descriptor
        self.cancel_token = CancelToken(PROCESS_TOKEN)
        self.processes = ProcessTree()
        self.time_limit = TimeLimit(config[TIMEOUT])
        # As opposed to a review or a consultation, which somebody is waiting for.
        self.is_work = isinstance(request, TaskRequest | WorkflowRequest)
        self.max_cost = config[MAX_COST] if self.is_work else None
        # The user's own words, which go to a model unmasked.
        self.typed_text = typed_secrets.typed_text(request, config.command_line)
        self.on_progress: Callable[[str], None] = lambda line: None
        # Called before each model call, which it can refuse with a RoError.
        self.before_call: Callable[[], None] = lambda: None
        # Shows a plan to the user, if one is there. Returns it as they want it, or None to refuse.
        self.confirm_plan: Callable[[str], str | None] | None = None
        self.before: Snapshot | None = None
        self.active_steps: list[str] = []
        self.save_watch: SaveWatch | None = None
        self._snapshot_timer: threading.Timer | None = None
        self._edited: set[Path] = set()
        self._thread = _ThreadState()
        self._step_locks: dict[str, threading.Lock] = {}
        self._slots = {name: threading.Semaphore(self._count_slots(name)) for name in specs.NAMES}

    @property
    def deadline(self) -> float:
        return self.time_limit.deadline

    @deadline.setter
    def deadline(self, moment: float) -> None:
        self.time_limit.deadline = moment

    @property
    def seconds_left(self) -> float:
        return self.deadline - clock.now()

    @property
    def current_step(self) -> str:
        return self._thread.step

    def with_config(self, config: Config) -> "Run":
        """Return the same run, for a part of it that has other settings."""
        changed = copy.copy(self)
        changed.config = config
        return changed

    @contextlib.contextmanager
    def provider_slot(self, provider: str) -> Iterator[None]:
        """Hold one of the provider's `parallel` slots, and wait if all are taken.

        A thread holds at most one slot, so no two can wait for each other. A nested use takes over
        the outer one's slot, or frees it if it is another provider's.
        """
        if self._thread.slot != provider:
            self._free_slot()
            self._slots[provider].acquire()
            self._thread.slot = provider
        try:
            yield
        finally:
            self._free_slot()

    def say(self, text: str, is_command: bool = False) -> None:
        """Log one line of progress, for whoever watches now or later.

        A command keeps its spaces, and its line breaks get a sign.
        """
        masked = recording.mask_for_store(text[:MAX_MASKED])
        line = " ↵ ".join(masked.strip().splitlines()) if is_command else " ".join(masked.split())
        if len(line) > MAX_LINE:
            line = f"{line[: MAX_LINE - 3]}..."
        if self.current_step:
            line = f"[{step_title(self.current_step)}] {line}"
        logs.append(self.log, line)
        self.on_progress(line)

    @contextlib.contextmanager
    def collect_commands(self) -> Iterator[list[str]]:
        """Collect the shell commands of this thread's agents, whole and unmasked."""
        self._thread.commands = []
        try:
            yield self._thread.commands
        finally:
            self._thread.commands = None

    def note_command(self, command: str) -> None:
        if self._thread.commands is not None:
            self._thread.commands.append(command)

    def lock_step(self, name: str) -> threading.Lock:
        """Return the lock for a step that several threads may ask for."""
        return self._step_locks.setdefault(name, threading.Lock())

    def step(self, name: str, result_type: type[T], work: Callable[[], T]) -> T:
        """Do `work` once under this unique name. After `ro resume`, its stored result stands in."""
        stored = records.finished_step(self.number, name)
        if stored:
            return codec.decode(result_type, stored.result)
        outer_step = self.current_step
        self._thread.step = name
        recording.start_step(self.number, name)
        self.active_steps.append(step_title(name))
        try:
            result = codec.encode(work())
        except Cancelled:
            recording.end_step(self.number, name, "cancelled")
            raise
        except BaseException:
            recording.end_step(self.number, name, "failed")
            raise
        finally:
            self.active_steps.remove(step_title(name))
            self._thread.step = outer_step
        recording.end_step(self.number, name, "succeeded", result)
        return codec.decode(result_type, result)  # so the types are the same as after a resume

    def parallel(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Do the jobs in threads and wait for all. Then raise the first exception, if any."""
        from concurrent.futures import ThreadPoolExecutor, wait

        step = self.current_step

        def do_within_step(job: Callable[[], T]) -> T:
            self._thread.step = step
            return job()

        with ThreadPoolExecutor(max(1, len(jobs))) as pool:
            # The context carries this run's cancel token and process tree.
            futures = [
                pool.submit(contextvars.copy_context().run, do_within_step, job) for job in jobs
            ]
            # Ctrl-C must land here: a join that it interrupts leaves the threads to themselves.
            while wait(futures, WAKE_SECONDS).not_done:
                pass
        return [future.result() for future in futures]

    def snapshot_before_edits(
        self, hidden: Collection[str] = (), watched: Collection[str] = ()
    ) -> None:
        """Take the snapshot that `ro undo` goes back to. The paths are for `checkpoints.begin`."""
        if self.before is not None:
            return
        self.before = checkpoints.take_opening(self.root, self.id, hidden, watched)
        if isinstance(self.request, TaskRequest) and self.request.commit:
            self.save_watch = SaveWatch(self.root, self.before.tree)
        recording.update_run(
            self.number, before=codec.dumps(self.before), writing_since=time.time()
        )
        self._snapshot_timer = threading.Timer(
            COMPLETE_SNAPSHOT_AFTER_SECONDS, self._complete_snapshot, [self.before]
        )
        self._snapshot_timer.start()

    def stop_snapshot_timer(self) -> bool:
        """Wait for the background part of the opening snapshot. Return whether there was one."""
        if not self._snapshot_timer:
            return False
        self._snapshot_timer.cancel()
        self._snapshot_timer.join()
        return True

    def record_edits(self, paths: Iterable[Path | str]) -> None:
        """Note files that this run is known to have written, as opposed to the user meanwhile."""
        full_paths = []
        for path in paths:
            folder = os.path.realpath((self.root / path).parent)
            full_paths.append(Path(folder, Path(path).name))
        self._edited.update(full_paths)
        inside = [path for path in full_paths if path.is_relative_to(self.root)]
        recording.record_edits(self.number, [str(path.relative_to(self.root)) for path in inside])

    def take_edits_in(self, folder: Path) -> list[str]:
        """Return and forget the edits that were recorded in a folder, such as a project's copy."""
        found = {path for path in self._edited.copy() if path.is_relative_to(folder)}
        self._edited -= found
        return sorted(str(path.relative_to(folder)) for path in found)

    def changed_files(self) -> list[str]:
        """Return the files that differ from the opening snapshot now."""
        if self.before is None:
            return []
        now = capture.take_snapshot(self.root)
        return [
            change.path for change in capture.list_changes(self.root, self.before.tree, now.tree)
        ]

    def has_written(self) -> bool:
        """Whether anything has changed so far, counting edits to ignored files."""
        if self.before is None:
            return False
        now = capture.take_snapshot(self.root)
        if capture.list_changes(self.root, self.before.tree, now.tree):
            return True
        return bool(ownership.edited_but_uncovered(records.get(self.id), now))

    def _count_slots(self, provider: str) -> int:
        # A cost is known only when its call ends, so calls side by side could each spend it all.
        if self.max_cost and specs.BY_NAME[provider].reports_cost:
            return 1
        return self.config[PARALLEL]

    def _free_slot(self) -> None:
        if self._thread.slot:
            self._slots[self._thread.slot].release()
            self._thread.slot = None

    def _complete_snapshot(self, opening: Snapshot) -> None:
        with contextlib.suppress(RoError, OSError):  # it is tried again, and reported, at the end
            checkpoints.complete_opening(self.root, self.id, opening)
