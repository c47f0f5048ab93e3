"""Follows each child's descendants while they run, where no mark is sure to find them afterwards.

An orphan no longer shows who started it, so it must be met in time, or be in the session of one
that was. What is known is also kept in a file, for whoever cleans up after a killed ro. Callers
hold `signals.children_lock`.
"""

import contextlib
import json
import os
import threading
import time
from collections.abc import Collection
from pathlib import Path

from ro import paths
from ro.process import signals, table
from ro.process.table import ProcessEntry, ProcessTable

RECENT_SECONDS = 10  # too short for a system to run through its pids and use one again
SAVE_SECONDS = 2
# The least pause between two looks: in seconds, and as a multiple of the CPU time of a look.
ALERT_PAUSE = (0.002, 20)
CALM_PAUSE = (0.1, 100)
ALERT_SECONDS = 2


def follow(
    known: Collection[ProcessEntry], current: ProcessTable, is_recent: bool
) -> set[ProcessEntry]:
    """Return what has become of a child's `known` processes.

    The number of a session that may have ended counts only if the knowledge `is_recent`.
    """
    alive = {
        entry.pid
        for entry in known
        if entry.pid in current and current[entry.pid].identity == entry.identity
    }
    sessions = {current[pid].session for pid in alive}
    if is_recent:
        sessions |= {
            number
            for entry in known
            for number in (entry.pid, entry.session)
            if number not in current
        }
    return {current[pid] for pid in table.family(current, alive, sessions)}


class Watcher:
    """One thread for a tree's children. Each look reads only the processes that are new or ours."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._families: dict[int, set[ProcessEntry]] = {}  # by the child's pid
        self._pids: set[int] = set()
        self._table: dict[int, ProcessEntry] = {}
        # These two are wall time, in which pids are used up even while ro is stopped.
        self._looked = 0.0
        self._saved = 0.0
        self._alerted = 0.0
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None

    def add(self, child: int, elders: set[int]) -> None:
        """Follow this child. `elders` ran before any that is followed, and need not be read."""
        if not self._families:
            self._start_afresh(elders)
        # A child that has already exited may be unreadable, and still leave its session behind.
        unreadable = ProcessEntry(child, os.getpid(), child, 0)
        self._families[child] = {table.read([child]).get(child, unreadable)}
        self._save()
        self.expect_processes()
        if not self._thread:
            self._thread = threading.Thread(target=self._watch, daemon=True)
            self._thread.start()

    def remove(self, child: int) -> None:
        if self._families.pop(child, None) is not None:
            self._save()

    def expect_processes(self) -> None:
        """Look often for a while.

        A CLI announces a command before it runs it, in a shell that may end at once.
        """
        was_calm = not self._is_alert()
        self._alerted = time.monotonic()
        if was_calm:
            self._wake.set()

    def members(self, child: int) -> set[int]:
        if child not in self._families:
            return set()
        self._look(table.pids())
        return {entry.pid for entry in self._families[child]}

    def _is_alert(self) -> bool:
        return time.monotonic() - self._alerted < ALERT_SECONDS

    def _watch(self) -> None:
        while True:
            with signals.children_lock:
                if not self._families:
                    self._thread = None
                    return
                began = time.thread_time()
                pids = table.pids()
                cost = time.thread_time() - began
                self._look(pids)
            shortest, factor = ALERT_PAUSE if self._is_alert() else CALM_PAUSE
            self._wake.wait(min(max(shortest, cost * factor), SAVE_SECONDS))
            self._wake.clear()

    def _look(self, pids: set[int]) -> None:
        """Bring each family up to date with the processes that exist now."""
        is_recent = _is_recent(self._looked)
        if not is_recent:
            self._start_afresh(set())
        before = self._families
        if pids != self._pids:
            ours = {entry.pid for family in before.values() for entry in family}
            for pid in ours | (self._pids - pids):
                self._table.pop(pid, None)
            self._table |= table.read(ours | (pids - self._pids))
            self._families = {
                child: follow(family, self._table, is_recent) for child, family in before.items()
            }
            if is_recent:
                # One that ended since the listing may have left a child, which the next one shows.
                ended = pids - self._table.keys()
                for child, family in before.items():
                    self._families[child] |= {entry for entry in family if entry.pid in ended}
            self._pids = pids
        self._looked = time.time()
        if self._families != before or abs(self._looked - self._saved) > SAVE_SECONDS:
            self._save()

    def _start_afresh(self, elders: set[int]) -> None:
        self._pids = elders
        self._table = {}
        self._looked = time.time()

    def _save(self) -> None:
        self._saved = time.time()
        with contextlib.suppress(OSError):  # a full disk must not stop the watching
            file = paths.state_dir("processes") / self._mark
            entries = [entry for family in self._families.values() for entry in family]
            if entries:
                file.with_suffix(".new").write_text(json.dumps(entries))
                file.with_suffix(".new").replace(file)
            else:
                file.unlink(missing_ok=True)


def left_by(mark: str) -> set[int]:
    """Return the processes that another ro was following when it was killed."""
    try:
        saved = _file(mark).stat().st_mtime
        known = [ProcessEntry(*row) for row in json.loads(_file(mark).read_bytes())]
    except (OSError, ValueError):
        return set()
    return {entry.pid for entry in follow(known, table.read(table.pids()), _is_recent(saved))}


def discard(mark: str) -> None:
    """Remove a mark's file, and the draft of it that a kill may have left."""
    for file in (_file(mark), _file(mark).with_suffix(".new")):
        with contextlib.suppress(OSError):
            file.unlink()


def _file(mark: str) -> Path:
    return paths.state_path() / "processes" / mark


def _is_recent(moment: float) -> bool:
    return abs(time.time() - moment) < RECENT_SECONDS
