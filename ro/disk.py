"""Previewing changes to single paths, and making each of them whole or not at all.

The installer plans with these, and so does the takeover from Codex-OS.
"""

import os
import stat
from pathlib import Path
from typing import Literal, NamedTuple

from ro import files
from ro.errors import RoError

MAX_BYTES = 16 * 2**20

PathType = Literal["missing", "file", "link", "folder", "other"]


class PathState(NamedTuple):
    """What is at a path."""

    type: PathType
    data: bytes = b""  # a file's content, or a link's target

    @property
    def target(self) -> Path:
        return Path(os.fsdecode(self.data))


MISSING = PathState("missing")
FOLDER = PathState("folder")


class PathChange(NamedTuple):
    path: Path
    before: PathState
    after: PathState


class DiskPreview:
    """The disk as it will be once `changes` are made, in order. Setting a path adds a change."""

    def __init__(self) -> None:
        self.changes: list[PathChange] = []
        self._states: dict[Path, PathState] = {}

    def __getitem__(self, path: Path) -> PathState:
        if path not in self._states:
            self._states[path] = read_state(path)
        return self._states[path]

    def __setitem__(self, path: Path, state: PathState) -> None:
        if state != self[path]:
            self.changes.append(PathChange(path, self[path], state))
            self._states[path] = state

    def holds_files(self, folder: Path) -> bool:
        """Whether anything but folders will be left below this folder."""
        for parent, folders, names in os.walk(folder):
            if any(self[Path(parent, name)] not in (MISSING, FOLDER) for name in folders + names):
                return True
        return False


def link_to(target: Path) -> PathState:
    return PathState("link", os.fsencode(target))


def real_path(path: Path) -> Path:
    """Follow every link. Unlike `Path.resolve`, this does not raise on a loop."""
    return Path(os.path.realpath(path))


def real_location(path: Path) -> Path:
    """Follow the links among a path's folders, but not a link at the path itself."""
    return real_path(path.parent) / path.name


def aside_path(folder: Path) -> Path:
    """Return where a folder that is in the way is moved to."""
    return folder.with_name(f"{folder.name}.before-ro")


def read_state(path: Path) -> PathState:
    """Return what is at a path now, without following a link."""
    try:
        status = path.lstat()
    except FileNotFoundError:
        return MISSING
    if stat.S_ISLNK(status.st_mode):
        return PathState("link", os.readlink(os.fsencode(path)))
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if not stat.S_ISREG(status.st_mode):
        return PathState("other")
    if status.st_size > MAX_BYTES:
        raise RoError(
            f"{path} is larger than {MAX_BYTES >> 20} MB, "
            "the limit for a file that ro installs into."
        )
    return PathState("file", path.read_bytes())


def make_change(change: PathChange) -> None:
    """Make one change. A folder is never deleted or made: it is moved aside, and back."""
    path, before, after = change
    if before == FOLDER:
        path.rename(aside_path(path))
    elif after == FOLDER:
        aside_path(path).rename(path)
    elif after == MISSING:
        path.unlink()
    elif "link" not in (before.type, after.type):
        files.write(path, after.data)
    elif before == MISSING:
        _make_link(path, after)
    else:
        _replace(path, after)


def _make_link(path: Path, link: PathState) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.fsdecode(link.data))


def _replace(path: Path, state: PathState) -> None:
    """Put a link in the place of a file or link, or a file in the place of a link."""
    draft = files.draft_beside(path)
    try:
        if state.type == "link":
            _make_link(draft, state)
        else:
            mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
            files.write(draft, state.data, mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
