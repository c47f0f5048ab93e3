"""What is at a path, and the steps that change it, each of which happens whole or not at all."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.errors import RoError

MAX_BYTES = 16 * 2**20


class Node(NamedTuple):
    type: str  # "missing", "file", "link", "folder" or "other"
    data: bytes = b""  # a file's content, or a link's target

    @property
    def target(self) -> Path:
        return Path(os.fsdecode(self.data))


MISSING = Node("missing")
FOLDER = Node("folder")


class Change(NamedTuple):
    path: Path
    before: Node
    after: Node


class Preview:
    """The disk as it will be once `changes` are made, in order."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self._nodes: dict[Path, Node] = {}

    def __getitem__(self, path: Path) -> Node:
        if path not in self._nodes:
            self._nodes[path] = read(path)
        return self._nodes[path]

    def __setitem__(self, path: Path, node: Node) -> None:
        if node != self[path]:
            self.changes.append(Change(path, self[path], node))
            self._nodes[path] = node

    def holds_files(self, folder: Path) -> bool:
        below = (
            Path(parent, name)
            for parent, folders, names in os.walk(folder)
            for name in folders + names
        )
        return any(self[path] not in (MISSING, FOLDER) for path in below)


def link_to(target: Path) -> Node:
    return Node("link", os.fsencode(target))


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def located(path: Path) -> Path:
    """The one name of a place that linked folders give several. A link at the place itself is not followed."""
    return real(path.parent) / path.name


def read(path: Path) -> Node:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return MISSING
    if stat.S_ISLNK(status.st_mode):
        return Node("link", os.readlink(os.fsencode(path)))
    if not stat.S_ISREG(status.st_mode):
        return FOLDER if stat.S_ISDIR(status.st_mode) else Node("other")
    if status.st_size > MAX_BYTES:
        raise RoError(
            f"{path} is larger than {MAX_BYTES >> 20} MB, the limit for a file that ro installs into."
        )
    return Node("file", path.read_bytes())


def make(change: Change) -> None:
    """A folder is never deleted or made here: it is moved to its `aside` name and back."""
    path, before, after = change
    if before == FOLDER:
        path.rename(aside(path))
    elif after == FOLDER:
        aside(path).rename(path)
    elif after == MISSING:
        path.unlink()
    elif "link" not in (before.type, after.type):
        files.write(path, after.data)
    elif before == MISSING:
        _link(path, after)
    else:
        _swap(path, after)


def aside(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.before-ro")


def _link(path: Path, node: Node) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.fsdecode(node.data))


def _swap(path: Path, node: Node) -> None:
    draft = files.draft_beside(path)
    try:
        if node.type == "link":
            _link(draft, node)
        else:
            files.write(draft, node.data, path.stat().st_mode & 0o777 if path.exists() else 0o666)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
