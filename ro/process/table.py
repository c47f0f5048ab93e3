"""The machine's processes, and who among them descends from whom."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple


class ProcessEntry(NamedTuple):
    pid: int
    parent: int
    session: int
    identity: int  # differs for a later process with the same pid


ProcessTable = Mapping[int, ProcessEntry]


@contextlib.contextmanager
def if_visible() -> Iterator[None]:
    """Skip the block for a process that is gone or closed to us.

    On macOS, psutil can say so with a SystemError.
    """
    import psutil

    with contextlib.suppress(psutil.Error, OSError, SystemError):
        yield


def pids() -> set[int]:
    if sys.platform == "linux":  # a child's start need not wait for psutil to load
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}
    import psutil

    # macOS lists its kernel as 0, which in a system call means the caller.
    return set(psutil.pids()) - {0}


def sessions() -> dict[int, int]:
    """Return each process's session, which is far quicker to get than its entry."""
    found = {}
    for pid in pids():
        try:
            found[pid] = os.getsid(pid)
        except OSError:
            continue
    return found


def read(wanted: Iterable[int]) -> dict[int, ProcessEntry]:
    """Return the entries of those processes that still exist."""
    import psutil

    entries = {}
    for pid in wanted:
        with if_visible():
            process = psutil.Process(pid)
            # psutil hashes the pid with a start time that no change of the clock affects.
            entries[pid] = ProcessEntry(pid, process.ppid(), os.getsid(pid), hash(process))
    return entries


def family(table: ProcessTable, members: Iterable[int], sessions: Iterable[int] = ()) -> set[int]:
    """Return `members` and those in `sessions`, with all that descends from them.

    That is their children and the sessions that they lead, and so on. A session can only be
    inherited, and holds each of its process groups whole.
    """
    given_sessions = set(sessions)
    found = {pid for pid in members if pid in table}
    found |= {pid for pid in table if table[pid].session in given_sessions}
    newest = set(found)
    while newest:
        descendants = {
            entry.pid
            for entry in table.values()
            if entry.parent in newest or entry.session in newest
        }
        newest = descendants - found
        found |= newest
    return found
