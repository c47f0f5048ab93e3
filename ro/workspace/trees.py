"""Reading, comparing and editing the trees in a shadow."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

from ro.workspace import git
from ro.workspace.shadow import Shadow

FILE, EXECUTABLE, LINK, FOLDER, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o40000, 0o160000


class Entry(NamedTuple):
    mode: int
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Difference(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


Edits = Mapping[str, Entry | None]


def entry(mode: str, oid: str) -> Entry | None:
    """From the fields that git prints."""
    return Entry(int(mode, 8), oid) if int(mode, 8) else None


def entries(shadow: Shadow, tree: str) -> dict[str, Entry]:
    """Every file of a tree."""
    with shadow.explaining_loss():
        rows = [row.split(maxsplit=2) for row in git.split(shadow.run("ls-tree", "-r", "-z", tree))]
    return {
        path: Entry(int(mode, 8), oid)
        for mode, _, rest in rows
        for oid, path in [rest.split("\t", 1)]
    }


def listing(read: Callable[[str], bytes], tree: str) -> dict[str, Entry]:
    """One level of a tree."""
    rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), read(tree))
    return {os.fsdecode(name): Entry(int(mode, 8), oid.hex()) for mode, name, oid in rows}


def compare(
    shadow: Shadow, old: str, new: str, options: Sequence[str], paths: Sequence[str]
) -> Iterator[bytes]:
    command = ("--literal-pathspecs", "diff-tree", "-r", *options, old, new, "--", *paths)
    with shadow.explaining_loss():
        yield from git.stream(shadow.folder, *command, env=shadow.env)


def differences(shadow: Shadow, old: str, new: str) -> list[Difference]:
    with shadow.explaining_loss():
        return parse_raw(shadow.run("diff-tree", "-r", "-z", "--no-renames", old, new, "--"))


def parse_raw(output: bytes) -> list[Difference]:
    """Git's `--raw -z` format."""
    fields, found = git.split(output), []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = header[1:].split()
        found.append(Difference(path, entry(old_mode, old), entry(new_mode, new)))
    return found


def edit(shadow: Shadow, tree: str | None, edits: Edits) -> str:
    """The tree with these paths set, or removed where None. Only the folders that change are read."""
    if tree and not edits:
        return tree
    with ExitStack() as stack:
        reader = cache(lambda: stack.enter_context(shadow.reader()))
        return _edit(shadow, lambda oid: reader()(oid), tree, edits) or shadow.write("tree", b"")


def graft(shadow: Shadow, tree: str, folders: Mapping[str, str]) -> str:
    """The tree with these trees as folders, in place of whatever was there."""
    empty = shadow.name_of("tree", b"")
    return edit(
        shadow,
        tree,
        {path: None if oid == empty else Entry(FOLDER, oid) for path, oid in folders.items()},
    )


def find(shadow: Shadow, tree: str, path: str) -> Entry | None:
    """The file or folder at this path."""
    with shadow.reader() as read:
        return finder(read)(tree, path)


def finder(read: Callable[[str], bytes]) -> Callable[[str, str], Entry | None]:
    """`find` for many paths, which reads each folder once."""
    cached_listing = cache(lambda tree: listing(read, tree))

    def find_one(tree: str, path: str) -> Entry | None:
        found: Entry | None = Entry(FOLDER, tree)
        for name in path.split("/"):
            found = cached_listing(found.oid).get(name) if found and found.mode == FOLDER else None
        return found

    return find_one


def parents(path: str) -> list[str]:
    """`a` and `a/b` for `a/b/c`."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def is_within(path: str, places: set[str] | frozenset[str]) -> bool:
    """Whether the path is one of these, or in one of them."""
    return bool(places) and (path in places or not places.isdisjoint(parents(path)))


def _edit(
    shadow: Shadow, read: Callable[[str], bytes], tree: str | None, edits: Edits
) -> str | None:
    items = listing(read, tree) if tree else {}
    below: dict[str, dict[str, Entry | None]] = {}
    for path, wanted in edits.items():
        name, _, rest = path.partition("/")
        if rest:
            below.setdefault(name, {})[rest] = wanted
        elif wanted:
            items[name] = wanted
        else:
            items.pop(name, None)
    for name, inner in below.items():
        if edits.get(name):
            continue  # a file has taken the folder's place
        old = items[name].oid if name in items and items[name].mode == FOLDER else None
        if new := _edit(shadow, read, old, inner):
            items[name] = Entry(FOLDER, new)
        elif old:
            del items[name]
    ordered = sorted(
        (os.fsencode(name) + b"/" * (item.mode == FOLDER), item) for name, item in items.items()
    )
    data = b"".join(
        b"%o %s\0%s" % (mode, name.rstrip(b"/"), bytes.fromhex(oid))
        for name, (mode, oid) in ordered
    )
    return shadow.write("tree", data) if data else None
