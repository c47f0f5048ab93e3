"""Keeps a copy's `__pycache__` folders warm, and never stale.

Python trusts a compiled file whose source has the same size and was written in the same second.
"""

import os
from collections.abc import Sequence
from pathlib import Path


def refresh(folder: Path, path: str, changed: Sequence[str]) -> bool:
    cache = folder / path
    if cache.name != "__pycache__" or cache.is_symlink() or not cache.is_dir():
        return False
    entries = list(os.scandir(cache))
    if not all(entry.is_file(follow_symlinks=False) for entry in entries):
        return False
    for entry in entries:
        if not _is_fresh(entry, cache.with_name(entry.name.partition(".")[0] + ".py")):
            os.unlink(entry)
    return any(cache.iterdir())


def _is_fresh(compiled: os.DirEntry[str], source: Path) -> bool:
    """Whether the source is older. That also sees one that a test changed and git put back."""
    if source.is_symlink() or not source.is_file():
        return False
    return source.stat().st_ctime_ns < compiled.stat().st_mtime_ns
