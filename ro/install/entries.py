"""The kinds of thing that we install. A kind knows how to put itself at a path and how to take itself out."""

import stat
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.errors import RoError
from ro.install import block, disk, hook_file, hosts
from ro.install.disk import MISSING, Node


class Entry(NamedTuple):
    kind: str  # a key of KINDS
    path: Path


Wanted = dict[Entry, bytes]  # what each entry should hold
Marks = frozenset[str]  # digests of what we wrote: one, or after a kill the old and the new
Written = dict[Entry, Marks]


class Conflict(Exception):
    """Something of the user's is in the way, and stays."""

    def __init__(self, problem: str, fix: str, ours: bool = False) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem, self.fix, self.ours = problem, fix, ours


class Kind(NamedTuple):
    put: Callable[[Path, Node, bytes, Marks], Node]
    take: Callable[[Path, Node, Marks], Node]
    shared: bool = (
        False  # a part of the user's own file: links to it are followed, and a copy is kept
    )


def namer() -> Callable[[str, Path], Entry]:
    """A function that gives a place one name, however links lead to it. It remembers them, so it serves one plan."""
    real = cache(disk.real)

    def entry(kind: str, path: Path) -> Entry:
        if kind == "file":  # always in the system, which is named by its real path
            return Entry(kind, path)
        return Entry(kind, real(path) if KINDS[kind].shared else real(path.parent) / path.name)

    return entry


def _is_ours(node: Node, type: str, marks: Marks) -> bool:
    return node.type == type and block.digest(node.data) in marks


def _put_file(path: Path, node: Node, data: bytes, marks: Marks) -> Node:
    if node != Node("file", data):
        _take_file(path, node, marks)
    return Node("file", data)


def _take_file(path: Path, node: Node, marks: Marks) -> Node:
    if node == MISSING or _is_ours(node, "file", marks):
        return MISSING
    raise Conflict(
        f"{paths.short(path)} was edited, so it stays as it is.",
        f"To have ro manage it again, put your version in {paths.short(paths.config_dir())} and delete this one.",
        ours=True,
    )


def _put_link(path: Path, node: Node, target: bytes, marks: Marks) -> Node:
    if node in (MISSING, Node("link", target)) or _is_ours(node, "link", marks):
        return Node("link", target)
    raise clash(path, path.stem)


def _take_link(path: Path, node: Node, marks: Marks) -> Node:
    return MISSING if _is_ours(node, "link", marks) else node


def clash(path: Path, name: str) -> Conflict:
    return Conflict(
        f"Name clash: {paths.short(path)} is yours and stays in force; ro's `{name}` is left out there.",
        "To get ro's, rename or remove yours and run `ro install`.",
    )


def _put_block(path: Path, node: Node, text: bytes, marks: Marks) -> Node:
    if node == MISSING and not path.is_relative_to(hosts.system()):
        raise RoError(
            f"A host's instruction file links to {path}, which is missing. Create it, or remove the link."
        )
    if node.type not in ("file", "missing") or b"\0" in node.data:
        raise RoError(
            f"{path} is not a UTF-8 text file, so no host can read it. Save it as one, or move it away."
        )
    try:
        return Node("file", block.put(node.data, text))
    except block.Edited:
        fix = "To have ro manage it again, move your text outside the block, then delete the block and its markers."
        raise _edited_block(path, fix) from None


def _take_block(path: Path, node: Node, marks: Marks) -> Node:
    if node.type != "file":
        return node
    try:
        rest = block.take(node.data)
    except block.Edited:
        raise _edited_block(
            path, "Delete it by hand, with its `<!-- ro:` lines, and keep what is yours."
        ) from None
    return MISSING if not rest and path.is_relative_to(hosts.system()) else Node("file", rest)


def _edited_block(path: Path, fix: str) -> Conflict:
    return Conflict(
        f"ro's block in {paths.short(path)} was edited, so it stays as it is.", fix, ours=True
    )


def _put_hooks(path: Path, node: Node, groups: bytes, marks: Marks) -> Node:
    if node == MISSING:
        return Node("file", hook_file.put(hook_file.NEW_FILE, groups))
    if _present_hooks(path, node, marks | {block.digest(groups)}) == groups:
        return node
    _require_writable(path)
    return Node("file", hook_file.put(node.data, groups))


def _take_hooks(path: Path, node: Node, marks: Marks) -> Node:
    if hook_file.SCRIPT.encode() not in node.data or not _present_hooks(path, node, marks):
        return node
    _require_writable(path)
    rest = hook_file.take(node.data)
    return MISSING if rest == hook_file.NEW_FILE else Node("file", rest)


def _present_hooks(path: Path, node: Node, marks: Marks) -> bytes:
    try:
        present = hook_file.ours(node.data)
    except ValueError as error:
        problem = f"{paths.short(path)} is not a valid hooks file ({error}), so it stays as it is."
        raise Conflict(
            problem, "Mend it and run the command again.", hook_file.SCRIPT.encode() in node.data
        ) from error
    if present and block.digest(present) not in marks:
        raise Conflict(
            f"ro's hooks in {paths.short(path)} were edited, so they stay as they are.",
            f"Delete the entries that name {hook_file.SCRIPT}, and run the command again.",
            ours=True,
        )
    return present


def _require_writable(path: Path) -> None:
    if not path.stat().st_mode & stat.S_IWUSR:
        problem = f"{paths.short(path)} is read-only, so ro's hooks cannot be added or removed."
        raise Conflict(problem, "Make it writable and run the command again.", ours=True)


KINDS = {
    "file": Kind(_put_file, _take_file),
    "link": Kind(_put_link, _take_link),
    "plugin": Kind(_put_link, _take_link),  # a link that can be refreshed apart from the rest
    "block": Kind(_put_block, _take_block, shared=True),
    "hooks": Kind(_put_hooks, _take_hooks, shared=True),
}
