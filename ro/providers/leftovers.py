"""Removing the empty files and folders that a CLI's sandbox leaves in the project."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path


@contextlib.contextmanager
def remove_afterwards(
    root: Path, folders: Sequence[str], files: Sequence[str] = ()
) -> Iterator[None]:
    """After the block, remove those of these paths that are new and empty.

    List the deepest folders first.
    """
    absent_files = [root / name for name in files if not os.path.lexists(root / name)]
    absent_folders = [root / name for name in folders if not os.path.lexists(root / name)]
    try:
        yield
    finally:
        for file in absent_files:
            with contextlib.suppress(OSError):
                if file.lstat().st_size == 0:
                    file.unlink()
        for folder in absent_folders:
            with contextlib.suppress(OSError):
                folder.rmdir()
