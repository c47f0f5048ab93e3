"""Reading, comparing and editing the trees in an object store."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

from ro import git
from ro.git.object_store import ObjectStore, ReadObject

FILE = 0o100644
EXECUTABLE = 0o100755
LINK = 0o120000
FOLDER = 0o40000
SUBMODULE = 0o160000


class TreeEntry(NamedTuple):
    """What a tree holds at one path."""

    mode: int
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class FileChange(NamedTuple):
    """A changed file, as the user is told of it."""

    path: str
    status: str  # added, modified or deleted


class TreeDifference(NamedTuple):
    """A path at which two trees differ. None is a side that lacks it."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None


# Paths to set, or to remove where the value is None.
TreeEdits = Mapping[str, TreeEntry | None]


def list_entries(store: ObjectStore, tree: str) -> dict[str, TreeEntry]:
    """Return every file of a tree, by path."""
    with store.explain_missing_objects():
        output = store.run("ls-tree", "-r", "-z", tree)
    return parse_ls_tree(output)


def parse_ls_tree(output: bytes) -> dict[str, TreeEntry]:
    """Parse the output of `git ls-tree -z`."""
    found = {}
    for row in git.split_nul(output):
        fields, path = row.split("\t", 1)
        mode, _kind, oid = fields.split()
        found[path] = TreeEntry(int(mode, 8), oid)
    return found


def stream_diff(
    store: ObjectStore, old: str, new: str, options: Sequence[str], paths: Sequence[str]
) -> Iterator[bytes]:
    """Yield the lines of `git diff-tree -r` with these options."""
    command = ("--literal-pathspecs", "diff-tree", "-r", *options, old, new, "--", *paths)
    with store.explain_missing_objects():
        yield from git.stream(store.folder, *command, env=store.env)


def list_differences(store: ObjectStore, old: str, new: str) -> list[TreeDifference]:
    """Return the files that differ between two trees. A rename is a removal and an addition."""
    with store.explain_missing_objects():
        return parse_raw(store.run("diff-tree", "-r", "-z", "--no-renames", old, new, "--"))


def parse_raw(output: bytes) -> list[TreeDifference]:
    """Parse git's `--raw -z` format."""
    fields = git.split_nul(output)
    found = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _status = header[1:].split()
        old = _parse_side(old_mode, old_oid)
        new = _parse_side(new_mode, new_oid)
        found.append(TreeDifference(path, old, new))
    return found


def to_file_change(difference: TreeDifference) -> FileChange:
    if not difference.old:
        return FileChange(difference.path, "added")
    if not difference.new:
        return FileChange(difference.path, "deleted")
    return FileChange(difference.path, "modified")


def edit(store: ObjectStore, tree: str | None, edits: TreeEdits) -> str:
    """Return the tree with these edits. Only the folders that change are read."""
    if tree and not edits:
        return tree
    with ExitStack() as stack:
        # Git is started only if a folder has to be read.
        get_reader = cache(lambda: stack.enter_context(store.reader()))
        edited = _edit_folder(store, lambda oid: get_reader()(oid), tree, edits)
    return edited or store.write("tree", b"")


def graft(store: ObjectStore, tree: str, folders: Mapping[str, str]) -> str:
    """Return the tree with these trees as folders, in place of whatever was there."""
    empty = store.hash_object("tree", b"")
    edits = {
        path: None if oid == empty else TreeEntry(FOLDER, oid) for path, oid in folders.items()
    }
    return edit(store, tree, edits)


def read_file(store: ObjectStore, entry: TreeEntry | None) -> bytes:
    """Return a file's content, or nothing for anything else."""
    if not (entry and entry.is_file):
        return b""
    return store.run("cat-file", "blob", entry.oid)


def search(
    store: ObjectStore, tree: str, texts: Sequence[str], pathspecs: Sequence[str] = ()
) -> list[str]:
    """Return the text files of a tree that hold any of these texts."""
    options = ["-z", "-I", "--files-with-matches", "--fixed-strings", "-f", "-"]
    stdin = os.fsencode("\n".join(texts))
    command = ("grep", *options, tree, "--", *pathspecs)
    found = git.split_nul(store.run(*command, stdin=stdin, ok=(0, 1)))
    return [name.removeprefix(f"{tree}:") for name in found]


def find_entry(store: ObjectStore, tree: str, path: str) -> TreeEntry | None:
    """Return the file or folder at this path."""
    with store.reader() as read:
        return make_finder(read)(tree, path)


def make_finder(read: ReadObject) -> Callable[[str, str], TreeEntry | None]:
    """Return a function from a tree and a path to the entry there. It reads each folder once."""
    list_folder = cache(lambda tree: _list_folder(read, tree))

    def find_one(tree: str, path: str) -> TreeEntry | None:
        found: TreeEntry | None = TreeEntry(FOLDER, tree)
        for name in path.split("/"):
            if not found or found.mode != FOLDER:
                return None
            found = list_folder(found.oid).get(name)
        return found

    return find_one


def parents(path: str) -> list[str]:
    """Return the folders around a path: `a` and `a/b` for `a/b/c`."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def all_parents(paths: Iterable[str]) -> set[str]:
    """Return the folders around any of these paths."""
    return {folder for path in paths for folder in parents(path)}


def is_within(path: str, places: set[str] | frozenset[str]) -> bool:
    """Whether the path is one of these, or in one of them."""
    if not places:
        return False
    return path in places or not places.isdisjoint(parents(path))


def _parse_side(mode: str, oid: str) -> TreeEntry | None:
    number = int(mode, 8)
    return TreeEntry(number, oid) if number else None


def _list_folder(read: ReadObject, tree: str) -> dict[str, TreeEntry]:
    oid_bytes = len(tree) // 2
    rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % oid_bytes, read(tree))
    return {os.fsdecode(name): TreeEntry(int(mode, 8), oid.hex()) for mode, name, oid in rows}


def _edit_folder(
    store: ObjectStore, read: ReadObject, tree: str | None, edits: TreeEdits
) -> str | None:
    """Return the edited tree, or None if nothing is left in it."""
    children = _list_folder(read, tree) if tree else {}
    edits_below: dict[str, dict[str, TreeEntry | None]] = {}
    for path, wanted in edits.items():
        name, _, rest = path.partition("/")
        if rest:
            edits_below.setdefault(name, {})[rest] = wanted
        elif wanted:
            children[name] = wanted
        else:
            children.pop(name, None)
    for name, inner_edits in edits_below.items():
        if edits.get(name):
            continue  # a file has taken the folder's place
        child = children.get(name)
        old = child.oid if child and child.mode == FOLDER else None
        new = _edit_folder(store, read, old, inner_edits)
        if new:
            children[name] = TreeEntry(FOLDER, new)
        elif old:
            del children[name]
    if not children:
        return None
    return store.write("tree", _encode_folder(children))


def _encode_folder(children: Mapping[str, TreeEntry]) -> bytes:
    rows = {}
    for name, (mode, oid) in children.items():
        raw_name = os.fsencode(name)
        # Git sorts a folder as if its name ended in a slash.
        sort_key = raw_name + b"/" if mode == FOLDER else raw_name
        rows[sort_key] = b"%o %s\0%s" % (mode, raw_name, bytes.fromhex(oid))
    return b"".join(rows[sort_key] for sort_key in sorted(rows))
