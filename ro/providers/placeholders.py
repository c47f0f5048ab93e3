"""Removing the empty files and folders that a CLI's sandbox makes in the project and leaves behind."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path


@contextlib.contextmanager
def removed(folder: Path, folders: Sequence[str], files: Sequence[str] = ()) -> Iterator[None]:
    """After the block, remove those of these that were absent before it and are empty. Name the deepest first."""
    absent = {name for name in (*files, *folders) if not os.path.lexists(folder / name)}
    try:
        yield
    finally:
        for name in filter(absent.__contains__, files):
            with contextlib.suppress(OSError):
                if (folder / name).lstat().st_size == 0:
                    (folder / name).unlink()
        for name in filter(absent.__contains__, folders):
            with contextlib.suppress(OSError):
                (folder / name).rmdir()
