"""Asking git about an index, and working on a private copy of the user's."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ro import git
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry

# Whatever the user chose to overlook, we want every file whose status differs from the index.
_STRICT_OPTIONS = git.config_options(
    "core.fileMode=true", "core.symlinks=true", "core.trustctime=true", "core.checkStat=default"
)
LIST_CHANGED = (*_STRICT_OPTIONS, "diff-files", "-z", "--ignore-submodules")
LIST_UNTRACKED = ("ls-files", "-z", "--others", "--directory")


def parse_changed(output: bytes) -> dict[str, TreeEntry]:
    """Return the index entries that `LIST_CHANGED` named. One that has no content yet has no id."""
    return {path: old or TreeEntry(trees.FILE, "") for path, old, _ in trees.parse_raw(output)}


def parse_untracked(output: bytes) -> list[str]:
    """Return the files and folders that `LIST_UNTRACKED` named."""
    return [path.rstrip("/") for path in git.split_nul(output)]


@contextmanager
def copy_user_index(store: ObjectStore) -> Iterator[dict[str, str]]:
    """Yield the variables with which git, in the user's repository, changes nothing there.

    It then works on a copy of the index, and writes objects to the store.
    """
    assert store.user_index and store.user_objects
    with store.scratch() as copy:
        with suppress(FileNotFoundError), open(store.user_index, "rb") as original:
            copy.write_bytes(original.read())
            # Git rereads the files that are as young as the index, so the copy must be no younger.
            modified = os.fstat(original.fileno()).st_mtime_ns
            os.utime(copy, ns=(modified, modified))
        alternate = object_store.quote_alternate(store.user_objects)
        yield {
            "GIT_INDEX_FILE": str(copy),
            "GIT_OBJECT_DIRECTORY": str(store.folder / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.fsdecode(alternate),
        }


def read_copy(env: Mapping[str, str]) -> bytes:
    """Return the bytes of a private index. A new repository has none."""
    try:
        return Path(env["GIT_INDEX_FILE"]).read_bytes()
    except FileNotFoundError:
        return b""


def list_submodules(store: ObjectStore, env: Mapping[str, str]) -> list[str]:
    """Return the submodules in a private index."""
    assert store.user_index
    data = read_copy(env)
    if not data:
        return []
    # Git is asked only if the file holds their mode somewhere, or may be split.
    has_mode = trees.SUBMODULE.to_bytes(4) in data
    if not has_mode and not any(store.user_index.parent.glob("sharedindex.*")):
        return []
    listing = b"\0" + git.run(store.root, "ls-files", "-z", "--stage", env=env)
    paths = re.findall(rb"\x00160000 \w+ \d\t([^\0]+)", listing)
    return [os.fsdecode(path) for path in dict.fromkeys(paths)]


def list_filtered(store: ObjectStore, env: Mapping[str, str]) -> dict[str, TreeEntry]:
    """Return the entries of a private index that have a `filter` attribute, but for conflicts."""
    pathspecs = (".", ":(exclude,attr:!filter)")
    listing = git.run(store.root, "ls-files", "-z", "--stage", "--", *pathspecs, env=env)
    found = {}
    for row in git.split_nul(listing):
        fields, path = row.split("\t", 1)
        mode, oid, stage = fields.split()
        if stage == "0":
            found[path] = TreeEntry(int(mode, 8), oid)
    return found


def write_tree(store: ObjectStore, env: Mapping[str, str]) -> str:
    """Write the tree of a private index. A file with an open conflict counts as our side of it."""
    removals = []
    our_sides = []
    for row in git.split_nul(git.run(store.root, "ls-files", "-z", "--unmerged", env=env)):
        fields, path = row.split("\t", 1)
        mode, oid, stage = fields.split()
        removals.append(f"0 {'0' * len(oid)}\t{path}")
        if stage == "2":
            our_sides.append(f"{mode} {oid}\t{path}")
    if removals:
        rows = git.join_nul(removals + our_sides)
        git.run(store.root, "update-index", "-z", "--index-info", stdin=rows, env=env)
    return git.run_text(store.root, "write-tree", "--missing-ok", env=env)
