"""A run while it runs: what the function of each kind is given, and what it returns."""

import contextlib
import copy
import json
import os
import re
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from ro import store
from ro.config.keys.providers import NAMES
from ro.config.keys.runs import PARALLEL, TIMEOUT
from ro.config.layers import Config
from ro.errors import OK, Cancelled, RoError
from ro.process import clock
from ro.providers.protocol import Json
from ro.runs import logs, ownership, recording, records
from ro.workspace import checkpoints, snapshots
from ro.workspace.snapshots import Snapshot

T = TypeVar("T")

MAX_LINE = 400
WAKE_SECONDS = 0.1  # a signal that another thread receives is handled only when the main one wakes
KEEP_AFTER_SECONDS = 0.3  # out of the way of the start-up, and before any model can have answered


class RunResult(NamedTuple):
    answer: str | None = None
    provider: str | None = None
    exit_code: int = OK
    error: str | None = (
        None  # a run with an error has failed; a review that found something has not
    )
    details: Json | None = None  # more keys for `--json`


def step_title(name: str) -> str:
    """A step's name without what only makes it unique."""
    return re.sub(r" 1/1\b| #\w+", "", name)


class Run:
    """Safe to share between threads."""

    def __init__(self, run_id: str, number: int, config: Config, request: Json, log: int) -> None:
        self.id, self.number, self.config, self.request, self.log = (
            run_id,
            number,
            config,
            request,
            log,
        )
        self.root = config.root
        self.deadline = clock.now() + config[TIMEOUT]
        self.listener: Callable[[str], None] = lambda line: None
        self.before_call: Callable[[], None] = lambda: (
            None
        )  # before each model call, which it can refuse with a RoError
        self.before: Snapshot | None = None
        self.keeping: threading.Timer | None = None
        self.doing: list[str] = []  # the steps under way
        self._written: set[Path] = set()
        self._thread = threading.local()
        self._slots = {name: threading.Semaphore(config[PARALLEL]) for name in NAMES}

    @property
    def seconds_left(self) -> float:
        return self.deadline - clock.now()

    @property
    def current_step(self) -> str:
        return getattr(self._thread, "step", "")

    def with_config(self, config: Config) -> "Run":
        """The same run, for a part of it that has other settings."""
        changed = copy.copy(self)
        changed.config = config
        return changed

    @contextlib.contextmanager
    def calling(self, provider: str) -> Iterator[None]:
        """Around each model call. It waits while the provider has `parallel` calls already."""
        with self._slots[provider]:
            self.before_call()
            yield

    def say(self, text: str) -> None:
        """One line of progress, for whoever watches now or later."""
        if (heard := getattr(self._thread, "heard", None)) is not None:
            heard.append(text)
        line = " ".join(recording.mask_for_store(text[: 4 * MAX_LINE]).split())
        line = line if len(line) <= MAX_LINE else f"{line[: MAX_LINE - 3]}..."
        line = f"[{step_title(self.current_step)}] {line}" if self.current_step else line
        logs.append(self.log, line)
        self.listener(line)

    @contextlib.contextmanager
    def transcript(self) -> Iterator[list[str]]:
        """What this thread says during the block, uncut and unmasked. It is never stored."""
        self._thread.heard = []
        try:
            yield self._thread.heard
        finally:
            self._thread.heard = None

    def step(self, name: str, work: Callable[[], T]) -> T:
        """Do `work` once under this unique name. After `ro resume`, its recorded JSON result stands in."""
        done = "SELECT result FROM steps WHERE run = ? AND name = ? AND status = 'succeeded'"
        if rows := store.query(done, (self.number, name)):
            return cast(T, json.loads(rows[0]["result"]))
        outer, self._thread.step = self.current_step, name
        recording.start_step(self.number, name)
        self.doing.append(step_title(name))
        try:
            result = work()
        except BaseException as error:
            recording.end_step(
                self.number, name, "cancelled" if isinstance(error, Cancelled) else "failed"
            )
            raise
        finally:
            self.doing.remove(step_title(name))
            self._thread.step = outer
        recording.end_step(self.number, name, "succeeded", result)
        return cast(T, json.loads(json.dumps(result)))  # the same types now as after a resume

    def parallel(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Do the jobs in parallel and wait for all. Then the first exception, if any, is raised."""
        from concurrent.futures import ThreadPoolExecutor, wait

        def within(step: str, job: Callable[[], T]) -> T:
            self._thread.step = step
            return job()

        with ThreadPoolExecutor(max(1, len(jobs))) as pool:
            futures = [pool.submit(within, self.current_step, job) for job in jobs]
            # Ctrl-C must land here: a join that it interrupts leaves the threads to themselves.
            while wait(futures, WAKE_SECONDS).not_done:
                pass
        return [future.result() for future in futures]

    def snapshot_before_edits(
        self, hidden: Collection[str] = (), watched: Collection[str] = ()
    ) -> None:
        """Call this before the project's files may change. `ro undo` goes back to this moment.

        The paths are as for `checkpoints.begin`.
        """
        if self.before is None:
            self.before = checkpoints.begin(self.root, self.id, hidden, watched)
            recording.update_run(
                self.number, before=json.dumps(self.before), writing_since=time.time()
            )
            self.keeping = threading.Timer(KEEP_AFTER_SECONDS, self._keep, [self.before])
            self.keeping.start()

    def record_edits(self, paths: Iterable[Path | str]) -> None:
        """Note files that this run is known to have written, as opposed to the user meanwhile."""
        full = [
            Path(os.path.realpath((self.root / path).parent), Path(path).name) for path in paths
        ]
        self._written.update(full)
        inside = (
            str(path.relative_to(self.root)) for path in full if path.is_relative_to(self.root)
        )
        recording.record_edits(self.number, inside)

    def take_edits_in(self, folder: Path) -> list[str]:
        """The files named in this folder, such as a copy of the project, since the last time that this was asked."""
        found = {path for path in self._written.copy() if path.is_relative_to(folder)}
        self._written -= found
        return sorted(str(path.relative_to(folder)) for path in found)

    def changed_files(self) -> list[str]:
        """So far."""
        if self.before is None:
            return []
        now = snapshots.take(self.root)
        return [change.path for change in snapshots.changes(self.root, self.before.tree, now.tree)]

    def has_written(self) -> bool:
        """Whether anything has changed so far, counting edits to ignored files."""
        if self.before is None:
            return False
        now = snapshots.take(self.root)
        changes = snapshots.changes(self.root, self.before.tree, now.tree)
        return bool(changes or ownership.named_but_uncovered(records.get(self.id), now))

    def _keep(self, opening: Snapshot) -> None:
        with contextlib.suppress(
            RoError, OSError
        ):  # keeping is tried again, and reported, at the end
            checkpoints.complete(self.root, self.id, opening)
