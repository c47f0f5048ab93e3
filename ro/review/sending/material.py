"""Sorting a change's files, and making the masked versions that reviewers get."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from ro import git, secrets, worktrees
from ro.config.layers import Config
from ro.git import nested, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.review import clones
from ro.review.diff_chunks import Patch
from ro.review.sending import exclusions
from ro.runs.requests import Omission
from ro.snapshots import scan

MAX_FILE_BYTES = 10 * 2**20
BLOCK_BYTES = 2**18
COMMITS = "the branch's commits"
UNREAD_REPOSITORY = (
    "a repository that is ignored, is not checked out, lacks a commit or cannot be read"
)
TOO_LARGE = f"over {MAX_FILE_BYTES // 2**20} MB"


class Material(NamedTuple):
    files: list[TreeDifference]
    growth: dict[str, int]  # by how many bytes each differs in size: its diff is at least that long
    left_out: list[Omission]  # by rule
    not_reviewed: list[Omission]  # by failure


def sort(
    config: Config, store: ObjectStore, changed: list[TreeDifference], skipped: Sequence[str] = ()
) -> Material:
    named, is_closed = exclusions.by_name(config), exclusions.closed(config)
    found = Material([], {}, [], [])
    size_of = sizes(store, [entry for change in changed for entry in (change.old, change.new)])
    private = secret_files(store, changed)
    with store.reader() as read:
        for change in changed:
            blobs = [
                entry.oid for entry in (change.old, change.new) if entry and entry.oid in size_of
            ]
            reason = exclusions.SECRET if change.path in private else named(change.path)
            if not reason and blobs:
                reason = exclusions.by_content(
                    [_head(store, read, oid, size_of[oid]) for oid in blobs]
                )
            old_size, new_size = (
                size_of.get(entry.oid, 0) if entry else 0 for entry in (change.old, change.new)
            )
            if reason:
                found.left_out.append(Omission(change.path, reason))
            elif is_closed(
                change.path
            ):  # not merely left out, since a change could add such a rule to hide itself
                found.not_reviewed.append(Omission(change.path, exclusions.CLOSED))
            elif max(old_size, new_size) > MAX_FILE_BYTES:
                found.not_reviewed.append(Omission(change.path, TOO_LARGE))
            else:
                found.files.append(change)
                found.growth[change.path] = abs(new_size - old_size)
    pointers = {path for path, _, new in changed if new and new.mode == trees.SUBMODULE}
    pointers.update(clones.not_checked_out(store.root) if skipped else ())
    for path in skipped:
        is_repository = path in pointers or nested.is_checked_out(store.root / path)
        if reason := named(f"{path}/" if is_repository else path) or _harmless_to_skip(store, path):
            found.left_out.append(Omission(path, reason))
        elif is_repository:
            found.not_reviewed.append(Omission(path, UNREAD_REPOSITORY))
        else:
            found.not_reviewed.append(
                Omission(path, "unreadable, or past the limits on untracked files")
            )
    return found


def secret_files(store: ObjectStore, changed: list[TreeDifference]) -> set[str]:
    """Those that have or had the name of one, or come or go with the content of one. Their values become known.

    An edit, or a new file of settings, must not be hidden for the sake of a password in it. Those are sent masked.
    """
    named = [change for change in changed if exclusions.is_named_secret(change.path)]
    found = {change.path for change in named}
    whole = [
        change for change in changed if not (change.old and change.new) and change.path not in found
    ]
    size_of = sizes(
        store, [entry for change in named + whole for entry in (change.old, change.new)]
    )
    with store.reader() as read:

        def contents(change: TreeDifference) -> Iterator[bytes]:
            for entry in (change.old, change.new):
                if (
                    entry
                    and entry.is_file
                    and 0 < size_of.get(entry.oid, 0) <= secrets.MAX_SECRET_FILE_BYTES
                ):
                    yield read(entry.oid)

        for change in named:
            if secrets.is_secret_file(
                change.path
            ):  # not a database, nor a sample with its made-up values
                for data in contents(change):
                    secrets.learn_from_file(data)
        for change in whole:
            for data in filter(secrets.is_secret_content, contents(change)):
                if secrets.is_only_secrets(data):
                    secrets.learn_from_file(data)
                    found.add(change.path)
                else:
                    secrets.learn_from_settings(data)
    if gone := [change for change in named if not change.new]:
        renames = Patch(store, gone + [change for change in whole if change.new]).renames
        found.update(renames.values())
    return found


def masked(store: ObjectStore, changed: list[TreeDifference]) -> list[TreeDifference]:
    """Each version as UTF-8 without its secrets. Masking whole files catches a key of which a hunk shows a part."""
    with store.reader() as read:

        def version(entry: TreeEntry | None) -> TreeEntry | None:
            if not entry or entry.mode == trees.SUBMODULE:
                return entry
            data = read(entry.oid)
            safe = b"" if exclusions.is_binary(data) else safe_text(data)
            return entry if safe == data else entry._replace(oid=store.write("blob", safe))

        return [TreeDifference(path, version(old), version(new)) for path, old, new in changed]


def safe_text(data: bytes) -> bytes:
    """UTF-8, masked. A block at a time, since a Python string can take four times the file's size."""
    safe = io.BytesIO()
    for block in _blocks(utf8(data)):
        safe.write(secrets.mask(block.decode(errors="replace")).encode())
    return safe.getvalue()


def utf8(data: bytes) -> bytes:
    if data.startswith(exclusions.UTF16_MARKS):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def sizes(store: ObjectStore, entries: Iterable[TreeEntry | None]) -> dict[str, int]:
    """Of those that are files or links, and still exist."""
    asked = "".join(
        {f"{entry.oid}\n" for entry in entries if entry and entry.mode != trees.SUBMODULE}
    )
    listed = store.run(
        "cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=asked.encode()
    ).decode()
    return {oid: int(size) for oid, size in map(str.split, listed.splitlines()) if size.isdecimal()}


def _blocks(data: bytes) -> Iterator[bytes]:
    """Whole lines, and never cut inside a PEM block."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        while end < len(data) and data.rfind(b"-----BEGIN ", start, end) > data.rfind(
            b"-----END ", start, end
        ):
            closing_line = data.find(b"-----END ", end)
            end = (closing_line >= 0 and data.find(b"\n", closing_line) + 1) or len(data)
        yield data[start:end]
        start = end


def _head(store: ObjectStore, read: Callable[[str], bytes], oid: str, size: int) -> bytes:
    if size <= MAX_FILE_BYTES:
        return read(oid)[: exclusions.HEAD_BYTES]
    with git.spawn(store.folder, "cat-file", "blob", oid, env=store.env) as process:
        assert process.stdout
        with closing(process.stdout) as content:
            return content.read(exclusions.HEAD_BYTES)


def _harmless_to_skip(store: ObjectStore, path: str) -> str:
    full = store.root / path
    if str(full) in worktrees.list_worktrees(str(store.root)):
        return "another worktree"
    if full.name in scan.DEPENDENCY_FOLDERS or os.path.exists(full / "pyvenv.cfg"):
        return "generated"
    if os.path.isfile(full):
        with suppress(OSError), full.open("rb") as file:
            return exclusions.by_content([file.read(exclusions.HEAD_BYTES)])
    return "not a file" if os.path.exists(full) and not (full.is_file() or full.is_dir()) else ""
