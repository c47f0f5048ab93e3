"""Notices the files that somebody saves or deletes while an agent only thinks."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro.errors import RoError
from ro.git import object_store
from ro.snapshots import capture

SETTLE_SECONDS = 0.5  # a quick hook may follow a tool
MARGIN_SECONDS = 1.0  # a CLI may report a command a moment after it has begun


class Saves(NamedTuple):
    """The files that changed while the agent was idle."""

    only_then: Sequence[str] = ()
    at_other_times_too: Sequence[str] = ()


class SaveWatch:
    """Takes a snapshot as each silence of a CLI begins.

    What differs in the next snapshot, and was last written within that silence, is not the agent's.
    """

    def __init__(self, root: Path, tree: str) -> None:
        self._root = root
        self._tree = tree
        self._last_output: float | None = None
        self._lines_since_silence = 0
        self._silent_from = 0.0
        self._silent_until = 0.0
        self._saved: set[str] = set()
        self._worked_on: set[str] = set()

    def begin_call(self) -> None:
        """Count no silence until the new CLI has spoken."""
        self._last_output = None

    def note(self, has_output: bool, is_idle: bool) -> None:
        """Take in one look at the output. Only a look that finds none proves a silence."""
        now = time.time()
        if has_output:
            self._last_output = now
            self._lines_since_silence += 1
        elif not (is_idle and self._last_output):
            return
        elif not self._lines_since_silence:
            self._silent_until = now - MARGIN_SECONDS
        elif now - self._last_output > SETTLE_SECONDS:
            with suppress(RoError):  # a snapshot's fault is reported at the end of the run
                self._compare()
                self._lines_since_silence = 0
                self._silent_from = time.time()

    def end_turn(self) -> None:
        """Forget a silence between the answer and this line: the user's stop hooks ran in it."""
        if self._lines_since_silence == 1:
            self._silent_until = self._silent_from

    def finish(self) -> Saves:
        if self._saved or self._silent_from < self._silent_until:
            self._compare()
        return Saves(sorted(self._saved - self._worked_on), sorted(self._saved & self._worked_on))

    def _compare(self) -> None:
        tree = capture.take_snapshot(self._root).tree
        store = object_store.open_store(self._root)
        for difference in capture.list_real_differences(store, self._tree, tree):
            if self._silent_from < self._read_change_time(difference.path) < self._silent_until:
                self._saved.add(difference.path)
            else:
                self._worked_on.add(difference.path)
        self._tree = tree

    def _read_change_time(self, path: str) -> float:
        """Return when a file last changed or, if it is gone, its nearest folder did."""
        for place in (Path(path), *Path(path).parents):
            with suppress(OSError):
                return os.lstat(self._root / place).st_ctime
        return 0.0
