"""Marks that a child's descendants inherit even after they detach, and so can be found by.

One is a variable in the environment. A program can drop that, and an ordinary user cannot read it
in `ssh-agent` or in Apple's binaries. Linux allows a second: the limit on file locks, which it
ignores and shows to everyone.
"""

import contextlib
import os
import re
import resource
import sys
import zlib
from collections.abc import Iterator

from ro.process import table

RLIMIT_LOCKS = 10  # Python has no name for it
_LOCKS_LINE = rb"Max file locks +(\d+)"


def can_use_limit() -> bool:
    return sys.platform == "linux" and resource.getrlimit(RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY


@contextlib.contextmanager
def passing_on_limit(mark: str, value: str) -> Iterator[None]:
    """Make what starts during the block inherit the mark as a limit, where that is possible."""
    if not can_use_limit():
        yield
        return
    before = resource.getrlimit(RLIMIT_LOCKS)
    try:
        resource.setrlimit(RLIMIT_LOCKS, (_limit(mark, value), resource.RLIM_INFINITY))
        yield
    finally:
        resource.setrlimit(RLIMIT_LOCKS, before)


def in_environment(pid: int, mark: str, value: str | None) -> bool:
    """Whether the process has the variable `mark`, with this value if one is given."""
    import psutil

    with table.if_visible():
        carried = psutil.Process(pid).environ().get(mark)
        return carried is not None and value in (None, carried)
    return False


def in_limit(pid: int, mark: str, value: str | None) -> bool:
    """Whether the process has the mark as its limit on file locks, with this value if given."""
    try:
        with open(f"/proc/{pid}/limits", "rb", buffering=0) as limits:
            line = re.search(_LOCKS_LINE, limits.read(4096))
    except OSError:
        return False
    if not line:
        return False
    if value is None:
        return int(line[1]) >> 32 == _limit(mark, "") >> 32
    return int(line[1]) == _limit(mark, value)


def _limit(mark: str, value: str) -> int:
    """Return the limit whose high half stands for the mark, and whose low half for the value.

    It is far above any limit that is set in earnest.
    """
    high = 2**30 + zlib.crc32(os.fsencode(mark)) % 2**30
    return high * 2**32 + zlib.crc32(os.fsencode(value))
