"""Finding, pausing and ending all that a child started.

The CLIs put each command in a session of its own, so no one signal reaches them all. They are found by the marks that
they inherit (`marks`), by having been seen to descend from the child (`lineage`), and by their parents and sessions.
"""

import atexit
import contextlib
import functools
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from ro import paths
from ro.process import clock, lineage, marks, signals, table

if TYPE_CHECKING:
    from psutil import Process

Popen = subprocess.Popen[bytes]

GRACE_SECONDS = 2
KILL_SECONDS = 5
MAX_PAUSE_PASSES = 10
MARK = f"RO_TREE_{os.urandom(8).hex()}"

watcher = lineage.Watcher(MARK)
_children: dict[Popen, str] = {}  # each with its value of the mark
_elders: dict[
    int, int
] = {}  # the processes from before those, with their sessions; no search needs to read them


def new_mark() -> dict[str, str]:
    """The variable for one child. A caller that must pass it on by other means can make it first."""
    return {MARK: os.urandom(4).hex()}


def start(launch: Callable[[], Popen], value: str) -> Popen:
    """Start a child that has the mark with this value and leads a new session, and track it until `forget`."""
    with signals.children_lock:
        _guard()
        signals.when_suspended(_paused)
        if not _children:
            _elders.clear()
            _elders.update(table.sessions())
        with marks.passing_on_limit(MARK, value):
            child = launch()
        _children[child] = value
        if not marks.can_use_limit():
            watcher.add(child.pid, set(_elders))
    return child


def forget(child: Popen) -> None:
    with signals.children_lock:
        del _children[child]
        watcher.remove(child.pid)


def end(mark: str, value: str | None = None) -> None:
    """End all that was started with `mark` (with this value, if given), by this ro or by one that is gone."""
    doomed: list[Process] = []
    # Each pass catches what the last one's victims started while they died.
    while True:
        with signals.children_lock:
            doomed = _find(mark, value, sessions=[process.pid for process in doomed])
        if not doomed:
            break
        _send(signal.SIGTERM, doomed)
        _send(signal.SIGCONT, doomed)  # one that is stopped cannot act on the first
        _send(signal.SIGKILL, _outlasting(GRACE_SECONDS, doomed))
        if _outlasting(KILL_SECONDS, doomed):
            break  # stuck in the kernel, or not ours to signal
    if mark != MARK:
        lineage.discard(mark)


def end_oversized(child: Popen, max_bytes: int) -> list[str]:
    """Kill those of a child's watched processes that hold more memory than this. Returns their names."""
    names = []
    with signals.children_lock:
        for process in _processes(watcher.members(child.pid)):
            with table.if_visible():
                if process.memory_info().rss > max_bytes:
                    names.append(process.name())
                    process.kill()
    return names


@functools.cache
def _guard() -> None:
    """Leave a small shell waiting on a pipe. If ro is killed the pipe closes, and it starts the clean-up."""
    clean_up = [*paths.own_command(), "_worker", "--died", MARK]
    shell = subprocess.Popen(
        ["/bin/sh", "-c", 'read farewell || exec "$@"', "ro-guard", *clean_up],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(shell.communicate, b"\n")


@contextlib.contextmanager
def _paused() -> Iterator[None]:
    """Stop every child's tree for the block. Parents stop first and go on last, so none sees its child stopped."""
    stopped: list[Process] = []
    try:
        for _ in range(MAX_PAUSE_PASSES if _children else 0):
            running = [
                process
                for process in _find(MARK)
                if process not in stopped and _status(process) != "stopped"
            ]
            if not running:
                break
            stopped += running
            _send(signal.SIGSTOP, running)
        yield
    finally:
        _send(signal.SIGCONT, reversed(stopped))


def _find(mark: str, value: str | None = None, sessions: Iterable[int] = ()) -> list["Process"]:
    """The living processes that `end` means, and those in `sessions` whose leader is gone, oldest first."""
    present = table.sessions()
    led = set(sessions) - present.keys()
    if mark == MARK:
        pids = {pid for pid, _ in present.items() - _elders.items()}
        children = [child for child, carried in _children.items() if value in (None, carried)]
        members = {pid for child in children for pid in watcher.members(child.pid)}
        # The pid of a child that has exited may be somebody else's by now.
        led |= {
            child.pid for child in children if child.returncode is None or child.pid not in present
        }
    else:
        pids = set(present)
        members = lineage.left_by(mark)
    members |= {
        pid for pid in pids if present[pid] in led or marks.in_environment(pid, mark, value)
    }
    limited = {pid for pid in pids if marks.in_limit(pid, mark, value)}
    if not (members or limited):
        return []
    current = table.read(pids | members)
    # Another thread's git may have started at the same moment as a child, and inherited the limit too.
    limited -= table.family(
        current, [entry.pid for entry in current.values() if entry.parent == os.getpid()]
    )
    found = _processes(table.family(current, members | limited) - {os.getpid()})
    return [process for process in found if hash(process) == current[process.pid].identity]


def _processes(pids: Iterable[int]) -> list["Process"]:
    """Those that live, oldest first. psutil will not signal a later process that has the same pid."""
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
    deadline = clock.now() + seconds
    while (processes := list(filter(_is_alive, processes))) and clock.now() < deadline:
        time.sleep(0.005)
    return processes


def _is_alive(process: "Process") -> bool:
    return _status(process) not in (None, "zombie")


def _status(process: "Process") -> str | None:
    with table.if_visible():
        return process.status() if process.is_running() else None
    return None
