"""Finding and ending all that a child started.

The CLIs put each command in a session of its own, so process groups do not reach them. Instead each child
gets a mark in its environment, which its descendants inherit even after they detach.
"""

import atexit
import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ro import paths

if TYPE_CHECKING:
    from psutil import Process

GRACE_SECONDS = 2
MARK = f"RO_TREE_{os.urandom(8).hex()}"

_guards: list["subprocess.Popen[bytes]"] = []
_guard_lock = threading.Lock()


def new_mark() -> dict[str, str]:
    """The variable for one child. A caller that must pass it on by other means can make it first."""
    return {MARK: os.urandom(4).hex()}


def guard() -> None:
    """Leave a small shell waiting on a pipe. If ro is killed the pipe closes, and it starts the clean-up."""
    with _guard_lock:
        if _guards:
            return
        clean_up = [*paths.own_command(), "_worker", "--died", MARK]
        shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read farewell || exec "$@"', "ro-guard", *clean_up],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        _guards.append(shell)
        atexit.register(shell.communicate, b"\n")


def end(mark: str, value: str | None = None) -> None:
    """End the processes that carry `mark` (with this value, if given) and their descendants."""
    import psutil

    # Each pass catches what the last one's victims started while they died.
    while doomed := _marked(mark, value):
        for stop, patience in ((psutil.Process.terminate, GRACE_SECONDS), (psutil.Process.kill, 5)):
            for process in doomed:
                with contextlib.suppress(psutil.Error):
                    stop(process)
            deadline = time.monotonic() + patience
            while (doomed := _alive(doomed)) and time.monotonic() < deadline:
                time.sleep(0.005)
        if doomed:
            return  # stuck in the kernel, or not ours to signal


def _marked(mark: str, value: str | None) -> list["Process"]:
    import psutil

    found: set[Process] = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            carried = process.environ().get(mark)
            if carried is not None and value in (None, carried) and process not in found:
                found |= {process, *process.children(recursive=True)}
    return _alive(found)


def _alive(processes: Iterable["Process"]) -> list["Process"]:
    import psutil

    alive = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive
