"""Puts links into ro's caches. Test code can write there, so no link on the way is followed."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_FOLDER_ONLY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def place(caches: Path, folder: Path, targets: Mapping[str, Path | None]) -> None:
    """Make each name in a folder of the caches a link to its target, or remove it for None."""
    with _open_folder(caches, folder) as handle:
        for name, target in targets.items():
            if target and _read_link(handle, name) == str(target):
                continue
            _remove(handle, name)
            if target:
                with suppress(FileExistsError):
                    os.symlink(target, name, dir_fd=handle)


def place_only(caches: Path, folder: Path, targets: Mapping[str, Path]) -> None:
    """Leave nothing in the folder but these links."""
    with _open_folder(caches, folder) as handle:
        present = dict.fromkeys(os.listdir(handle))
    place(caches, folder, {**present, **targets})


@contextmanager
def _open_folder(caches: Path, folder: Path) -> Iterator[int]:
    handle = os.open(caches, _FOLDER_ONLY)
    try:
        for name in folder.relative_to(caches).parts:
            if not _is_folder(handle, name):
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=handle)
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=handle)
            inner = os.open(name, _FOLDER_ONLY, dir_fd=handle)
            os.close(handle)
            handle = inner
        yield handle
    finally:
        os.close(handle)


def _is_folder(handle: int, name: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(name, dir_fd=handle).st_mode)
    except FileNotFoundError:
        return False


def _read_link(handle: int, name: str) -> str:
    try:
        return os.readlink(name, dir_fd=handle)
    except OSError:
        return ""


def _remove(handle: int, name: str) -> None:
    with suppress(FileNotFoundError):
        if _is_folder(handle, name):
            shutil.rmtree(name, dir_fd=handle)
        else:
            os.unlink(name, dir_fd=handle)
