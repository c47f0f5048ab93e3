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
    """Skip the block for a process that is gone, or closed to us. On macOS psutil can say so with a SystemError."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError, SystemError):
        yield


def pids() -> set[int]:
    if sys.platform == "linux":  # a child's start need not wait for psutil to load
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}
    import psutil

    return set(psutil.pids()) - {
        0
    }  # macOS lists its kernel as 0, which in a system call means the caller


def sessions() -> dict[int, int]:
    """Each process's session, which is far quicker to get than its entry."""
    found = {}
    for pid in pids():
        try:
            found[pid] = os.getsid(pid)
        except OSError:
            continue
    return found


def read(wanted: Iterable[int]) -> dict[int, ProcessEntry]:
    """The entries of those that still exist."""
    import psutil

    entries = {}
    for pid in wanted:
        with if_visible():
            process = psutil.Process(pid)
            # psutil hashes the pid with a start time that setting the system's clock does not change.
            entries[pid] = ProcessEntry(pid, process.ppid(), os.getsid(pid), hash(process))
    return entries


def family(table: ProcessTable, members: Iterable[int], sessions: Iterable[int] = ()) -> set[int]:
    """`members` and those in `sessions`, with their children and the sessions that they lead, and so on.

    A session can only be inherited, and holds each of its process groups whole.
    """
    given = set(sessions)
    found = {pid for pid in members if pid in table} | {
        pid for pid in table if table[pid].session in given
    }
    joining = found
    while joining:
        joining = {
            entry.pid
            for entry in table.values()
            if entry.parent in joining or entry.session in joining
        } - found
        found = found | joining
    return found
