"""Tells whether a task changed its further folders, which no snapshot holds."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

MAX_ENTRIES = 100_000


def take_stamp(folders: Iterable[str]) -> object:
    """Return a value that differs once a file changes, or always if there are too many to see."""
    entries = list(islice(_list_entries(folders), MAX_ENTRIES + 1))
    if len(entries) > MAX_ENTRIES:
        return object()
    return hash(frozenset(entries))


def _list_entries(folders: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    """Yield each path, with a file's size and time. A sandbox's mounts change a folder's time."""
    queue = list(folders)
    while queue:
        try:
            with os.scandir(queue.pop()) as found:
                for entry in found:
                    if not entry.is_dir(follow_symlinks=False):
                        status = entry.stat(follow_symlinks=False)
                        yield entry.path, status.st_size, status.st_ctime_ns
                    elif entry.name != ".git":
                        queue.append(entry.path)
                        yield entry.path, 0, 0
        except OSError:
            continue  # a command could not get in there either
