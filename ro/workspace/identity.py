"""Recognising a file or folder under another name."""

import os
import struct
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")  # of `struct statx`, the mask and the birth time


def born(path: str | Path, status: os.stat_result) -> int:
    """When it was made, in nanoseconds, or 0 if that is unknown. An inode's number alone is soon used again."""
    if sys.platform != "linux":
        return int(getattr(status, "st_birthtime", 0) * 10**9)
    mask, seconds, nanoseconds = _STATX.unpack(_statx()(os.fsencode(path)))
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME else 0


@cache
def _statx() -> Callable[[bytes], bytes]:
    """Python has no wrapper for this call. Where it fails or is missing, the result is all zeros."""
    try:
        import ctypes

        function = ctypes.CDLL(None).statx
    except (ImportError, OSError, AttributeError):
        return lambda path: bytes(_STATX.size)

    def call(path: bytes) -> bytes:
        result = ctypes.create_string_buffer(_STATX.size)
        function(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result)
        return result.raw

    return call
