"""A file's birth time, by which it is recognised under another name."""

import os
import struct
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")  # of `struct statx`, the mask and the birth time


def born(path: str | Path, status: os.stat_result) -> int:
    """Return when a file was made, in nanoseconds, or 0 if that is unknown.

    An inode's number alone does not identify a file, since it is soon used again.
    """
    if sys.platform != "linux":
        return int(getattr(status, "st_birthtime", 0) * 10**9)
    statx = _load_statx()
    mask, seconds, nanoseconds = _STATX.unpack(statx(os.fsencode(path)))
    if not mask & _STATX_BTIME:
        return 0
    return int(seconds * 10**9 + nanoseconds)


@cache
def _load_statx() -> Callable[[bytes], bytes]:
    """Wrap a call that Python lacks. Where it fails or is missing, the result is all zeros."""
    try:
        import ctypes

        function = ctypes.CDLL(None).statx
    except (ImportError, OSError, AttributeError):
        return lambda path: bytes(_STATX.size)

    def statx(path: bytes) -> bytes:
        result = ctypes.create_string_buffer(_STATX.size)
        function(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result)
        return result.raw

    return statx
