"""Removing the empty files and folders that a CLI's sandbox leaves in the project."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path


@contextlib.contextmanager
def remove_afterwards(
    roots: Sequence[Path], folders: Sequence[str], files: Sequence[str] = ()
) -> Iterator[None]:
    """After the block, remove those of these paths that are new and empty, in each root.

    List the deepest folders first.
    """
    absent_files = _list_absent(roots, files)
    absent_folders = _list_absent(roots, folders)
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


def _list_absent(roots: Sequence[Path], names: Sequence[str]) -> list[Path]:
    return [root / name for root in roots for name in names if not os.path.lexists(root / name)]
