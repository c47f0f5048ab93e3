"""Finds, pauses and ends all the processes that one run has started.

The CLIs put each command in a session of its own, so no one signal reaches them all. They are found
by the marks that they inherit (`marks`), by having been seen to descend from a child (`lineage`),
and by their parents and sessions.
"""

import atexit
import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ro import paths
from ro.process import clock, lineage, marks, signals, table

if TYPE_CHECKING:
    from psutil import Process

Popen = subprocess.Popen[bytes]

GRACE_SECONDS = 2
KILL_SECONDS = 5
MAX_PAUSE_PASSES = 10
MARK_PREFIX = "RO_TREE_"


class ProcessTree:
    """The children of one run, and their descendants.

    `mark` names an environment variable that all of them inherit. Each child has its own value.
    """

    def __init__(self) -> None:
        self.mark = MARK_PREFIX + os.urandom(8).hex()
        self.watcher = lineage.Watcher(self.mark)
        self._children: dict[Popen, str] = {}
        # The session of each process from before the first child. No search needs to read those.
        self._elders: dict[int, int] = {}
        self._guard: Popen | None = None

    def new_child_mark(self) -> dict[str, str]:
        """Return the variable for one child, for a caller that must pass it on by other means."""
        return {self.mark: os.urandom(4).hex()}

    def start(self, launch: Callable[[], Popen], value: str) -> Popen:
        """Start a child that has the mark with this value, and track it until `forget`."""
        with signals.children_lock:
            self._start_guard()
            signals.when_suspended(_pause_all)
            if not self._children:
                self._elders = table.sessions()
            with marks.passing_on_limit(self.mark, value):
                child = launch()
            self._children[child] = value
            _active.add(self)
            if not marks.can_use_limit():
                self.watcher.add(child.pid, set(self._elders))
        return child

    def forget(self, child: Popen) -> None:
        with signals.children_lock:
            del self._children[child]
            self.watcher.remove(child.pid)
            if not self._children:
                _active.discard(self)

    def end(self, value: str | None = None) -> None:
        """End all of the tree, or only what the child with this value of the mark started."""
        _end_all(lambda sessions: self.find(value, sessions))

    def end_oversized(self, child: Popen, max_bytes: int) -> list[str]:
        """Kill a child's watched processes that hold more memory than this. Return their names."""
        names = []
        with signals.children_lock:
            for process in _living(self.watcher.members(child.pid)):
                with table.if_visible():
                    if process.memory_info().rss > max_bytes:
                        names.append(process.name())
                        process.kill()
        return names

    def find(self, value: str | None = None, sessions: Iterable[int] = ()) -> list["Process"]:
        """Return the processes that `end` means, and those in `sessions` whose leader is gone."""
        present = table.sessions()
        our_sessions = set(sessions) - present.keys()
        watched = set()
        for child, carried in self._children.items():
            if value not in (None, carried):
                continue
            watched |= self.watcher.members(child.pid)
            # The pid of a child that has exited may be somebody else's by now.
            if child.returncode is None or child.pid not in present:
                our_sessions.add(child.pid)
        newcomers = dict(present.items() - self._elders.items())
        return _find_marked(self.mark, value, newcomers, our_sessions, watched)

    def dismiss_guard(self) -> None:
        """Tell the guard that no clean-up is needed."""
        if self._guard:
            atexit.unregister(self.dismiss_guard)
            self._guard.communicate(b"\n")
            self._guard = None

    def _start_guard(self) -> None:
        """Leave a shell waiting on a pipe. If ro is killed, the pipe closes and it cleans up."""
        if self._guard:
            return
        clean_up = [*paths.own_command(), "_worker", "--died", self.mark]
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", 'read farewell || exec "$@"', "ro-guard", *clean_up],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        atexit.register(self.dismiss_guard)


_active: set[ProcessTree] = set()  # those that have a child now
_OUTSIDE_ANY_RUN = ProcessTree()
_current = ContextVar("process_tree", default=_OUTSIDE_ANY_RUN)


def current() -> ProcessTree:
    """Return the tree of the run that is calling."""
    return _current.get()


@contextlib.contextmanager
def using(tree: ProcessTree) -> Iterator[None]:
    """Put the children that start during the block into this tree."""
    previous = _current.set(tree)
    try:
        yield
    finally:
        _current.reset(previous)
        tree.dismiss_guard()


def end_abandoned(mark: str) -> None:
    """End all that is left of the tree with this mark, whose run is over or was killed."""

    def find(sessions: Iterable[int]) -> list["Process"]:
        present = table.sessions()
        leaderless = set(sessions) - present.keys()
        return _find_marked(mark, None, present, leaderless, lineage.left_by(mark))

    _end_all(find)
    lineage.discard(mark)


def _end_all(find: Callable[[Iterable[int]], list["Process"]]) -> None:
    """End what `find` returns. Each pass catches what the last one's victims started meanwhile."""
    doomed: list[Process] = []
    while True:
        with signals.children_lock:
            doomed = find([process.pid for process in doomed])
        if not doomed:
            return
        _send(signal.SIGTERM, doomed)
        _send(signal.SIGCONT, doomed)  # one that is stopped cannot act on the first
        _send(signal.SIGKILL, _outlasting(GRACE_SECONDS, doomed))
        if _outlasting(KILL_SECONDS, doomed):
            return  # stuck in the kernel, or not ours to signal


@contextlib.contextmanager
def _pause_all() -> Iterator[None]:
    """Stop every tree for the block. Parents stop first and go on last, so none sees a change."""
    stopped: list[Process] = []
    try:
        for _ in range(MAX_PAUSE_PASSES):
            found = [process for tree in _active for process in tree.find()]
            running = [each for each in found if each not in stopped and _status(each) != "stopped"]
            if not running:
                break
            stopped += running
            _send(signal.SIGSTOP, running)
        yield
    finally:
        _send(signal.SIGCONT, reversed(stopped))


def _find_marked(
    mark: str,
    value: str | None,
    candidates: Mapping[int, int],
    our_sessions: set[int],
    watched: set[int],
) -> list["Process"]:
    """Return what is `watched`, marked or in `our_sessions`, with its descendants, oldest first.

    `candidates` has the session of each process that is worth reading.
    """
    members = set(watched)
    for pid, session in candidates.items():
        if session in our_sessions or marks.in_environment(pid, mark, value):
            members.add(pid)
    limited = {pid for pid in candidates if marks.in_limit(pid, mark, value)}
    if not (members or limited):
        return []
    entries = table.read(candidates.keys() | members)
    # Another thread's git may have started at the same moment as a child, and inherited the limit.
    own_children = [entry.pid for entry in entries.values() if entry.parent == os.getpid()]
    limited -= table.family(entries, own_children)
    found = _living(table.family(entries, members | limited) - {os.getpid()})
    return [process for process in found if hash(process) == entries[process.pid].identity]


def _living(pids: Iterable[int]) -> list["Process"]:
    """Return those that live, oldest first. psutil never signals a reuser of a pid."""
    import psutil

    born = {}
    for pid in pids:
        with table.if_visible():
            process = psutil.Process(pid)
            born[process] = (process.create_time(), pid)
    return sorted(filter(_is_alive, born), key=born.__getitem__)


def _send(number: signal.Signals, processes: Iterable["Process"]) -> None:
    for process in processes:
        with table.if_visible():
            process.send_signal(number)


def _outlasting(seconds: float, processes: list["Process"]) -> list["Process"]:
    """Wait this long for the processes to end, and return those that do not."""
    deadline = clock.now() + seconds
    while True:
        processes = list(filter(_is_alive, processes))
        if not processes or clock.now() >= deadline:
            return processes
        time.sleep(0.005)


def _is_alive(process: "Process") -> bool:
    return _status(process) not in (None, "zombie")


def _status(process: "Process") -> str | None:
    with table.if_visible():
        if process.is_running():
            return process.status()
    return None
