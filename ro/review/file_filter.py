"""Decides which of a change's files a reviewer gets, and makes their masked versions."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from ro import git, masking, worktrees
from ro.git import nested, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.review import clones, exclusions
from ro.review.diff_chunks import ChunkedDiff
from ro.review.exclusions import ExclusionRules
from ro.runs.requests import Omission
from ro.snapshots import scan

MAX_FILE_BYTES = 10 * 2**20
BLOCK_BYTES = 2**18
BRANCH_COMMITS = "the branch's commits"  # stands in an `Omission` in place of a file
TOO_LARGE = f"over {MAX_FILE_BYTES // 2**20} MB"
UNREAD_REPOSITORY = (
    "a repository that is ignored, is not checked out, lacks a commit or cannot be read"
)
UNREAD_FILE = "unreadable, or past the limits on untracked files"

ReadBlob = Callable[[str], bytes]


class ClassifiedFiles(NamedTuple):
    to_send: list[TreeDifference]
    growth: dict[str, int]  # by how many bytes each differs in size: its diff is at least that long
    left_out: list[Omission]  # by rule
    not_reviewed: list[Omission]  # by failure


def classify_files(
    rules: ExclusionRules,
    store: ObjectStore,
    changed: list[TreeDifference],
    skipped: Sequence[str] = (),
) -> ClassifiedFiles:
    """Sort the changed files, and those that a snapshot skipped, by whether they are sent."""
    found = ClassifiedFiles([], {}, [], [])
    size_of = read_blob_sizes(store, _versions_of(changed))
    with store.reader() as read:
        secret = _find_secret_files(store, read, changed, size_of)
        for change in changed:
            if change.path in secret:
                reason = exclusions.SECRET
            else:
                reason = rules.reason_by_name(change.path)
            reason = reason or _reason_by_content(store, read, change, size_of)
            old_size = _size(change.old, size_of)
            new_size = _size(change.new, size_of)
            if reason:
                found.left_out.append(Omission(change.path, reason))
            elif rules.is_closed(change.path):
                # It is not merely left out, since a change could add such a rule to hide itself.
                found.not_reviewed.append(Omission(change.path, exclusions.CLOSED))
            elif max(old_size, new_size) > MAX_FILE_BYTES:
                found.not_reviewed.append(Omission(change.path, TOO_LARGE))
            else:
                found.to_send.append(change)
                found.growth[change.path] = abs(new_size - old_size)
    if not skipped:
        return found

    submodules = {path for path, _, new in changed if new and new.mode == trees.SUBMODULE}
    submodules.update(clones.list_absent_submodules(store.root))
    for path in skipped:
        is_repository = path in submodules or nested.is_checked_out(store.root / path)
        reason = rules.reason_by_name(f"{path}/" if is_repository else path)
        reason = reason or _why_harmless_to_skip(store, path)
        if reason:
            found.left_out.append(Omission(path, reason))
        elif is_repository:
            found.not_reviewed.append(Omission(path, UNREAD_REPOSITORY))
        else:
            found.not_reviewed.append(Omission(path, UNREAD_FILE))
    return found


def find_secret_files(store: ObjectStore, changed: list[TreeDifference]) -> set[str]:
    """Return the changed files that hold secrets, and make their values known to the masker.

    Those are the files that have or had the name of a secret file, or come or go with the content
    of one. An edit, or a new file of settings, is not hidden for a password in it, but sent masked.
    """
    size_of = read_blob_sizes(store, _versions_of(changed))
    with store.reader() as read:
        return _find_secret_files(store, read, changed, size_of)


def mask_changes(store: ObjectStore, changed: list[TreeDifference]) -> list[TreeDifference]:
    """Return the changes with each version as UTF-8 and without its secrets.

    Whole files are masked, which catches a key of which a hunk shows only a part.
    """
    with store.reader() as read:

        def mask_entry(entry: TreeEntry | None) -> TreeEntry | None:
            if not entry or entry.mode == trees.SUBMODULE:
                return entry
            data = read(entry.oid)
            safe = b"" if exclusions.is_binary(data) else mask_content(data)
            if safe == data:
                return entry
            return entry._replace(oid=store.write("blob", safe))

        return [
            TreeDifference(path, mask_entry(old), mask_entry(new)) for path, old, new in changed
        ]


def mask_content(data: bytes) -> bytes:
    """Return a file's content as UTF-8, masked."""
    safe = io.BytesIO()
    # A block at a time, since a Python string can take four times the file's size.
    for block in _split_into_blocks(to_utf8(data)):
        safe.write(masking.mask(block.decode(errors="replace")).encode())
    return safe.getvalue()


def to_utf8(data: bytes) -> bytes:
    if data.startswith(exclusions.UTF16_MARKS):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def read_blob_sizes(store: ObjectStore, entries: Iterable[TreeEntry | None]) -> dict[str, int]:
    """Return the size of each file or link whose blob still exists, by the blob's id."""
    blobs = {entry.oid for entry in entries if entry and entry.mode != trees.SUBMODULE}
    if not blobs:
        return {}
    request = "".join(f"{oid}\n" for oid in blobs).encode()
    output = store.run("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=request)
    rows = map(str.split, output.decode().splitlines())
    return {oid: int(size) for oid, size in rows if size.isdecimal()}


def _versions_of(changed: list[TreeDifference]) -> list[TreeEntry]:
    return [entry for change in changed for entry in (change.old, change.new) if entry]


def _size(entry: TreeEntry | None, size_of: Mapping[str, int]) -> int:
    return size_of.get(entry.oid, 0) if entry else 0


def _find_secret_files(
    store: ObjectStore, read: ReadBlob, changed: list[TreeDifference], size_of: Mapping[str, int]
) -> set[str]:
    def read_small_versions(change: TreeDifference) -> Iterator[bytes]:
        for entry in _versions_of([change]):
            if entry.is_file and 0 < _size(entry, size_of) <= masking.MAX_SECRET_FILE_BYTES:
                yield read(entry.oid)

    named = [change for change in changed if exclusions.is_named_secret(change.path)]
    found = {change.path for change in named}
    for change in named:
        # A database, or a sample with its made-up values, teaches nothing.
        if masking.is_secret_file(change.path):
            for data in read_small_versions(change):
                masking.learn_from_file(data)

    others = [change for change in changed if change.path not in found]
    added_or_removed = [change for change in others if not (change.old and change.new)]
    for change in added_or_removed:
        for data in filter(masking.is_secret_content, read_small_versions(change)):
            if masking.is_only_secrets(data):
                masking.learn_from_file(data)
                found.add(change.path)
            else:
                masking.learn_from_settings(data)

    removed = [change for change in named if not change.new]
    if removed:
        added = [change for change in added_or_removed if change.new]
        found.update(ChunkedDiff(store, removed + added).renames.values())
    return found


def _reason_by_content(
    store: ObjectStore, read: ReadBlob, change: TreeDifference, size_of: Mapping[str, int]
) -> str:
    blobs = [entry.oid for entry in _versions_of([change]) if entry.oid in size_of]
    if not blobs:
        return ""
    heads = [_read_head(store, read, oid, size_of[oid]) for oid in blobs]
    return exclusions.reason_by_content(heads)


def _read_head(store: ObjectStore, read: ReadBlob, oid: str, size: int) -> bytes:
    """Return how a blob begins, without reading a very large one whole."""
    if size <= MAX_FILE_BYTES:
        return read(oid)[: exclusions.HEAD_BYTES]
    with git.spawn(store.folder, "cat-file", "blob", oid, env=store.env) as process:
        assert process.stdout
        with closing(process.stdout) as content:
            return content.read(exclusions.HEAD_BYTES)


def _why_harmless_to_skip(store: ObjectStore, path: str) -> str:
    """Return why a review does not need a path that the snapshot skipped, or "" if it does."""
    full = store.root / path
    if str(full) in worktrees.list_worktrees(str(store.root)):
        return "another worktree"
    if full.name in scan.DEPENDENCY_FOLDERS or os.path.exists(full / "pyvenv.cfg"):
        return exclusions.GENERATED
    if os.path.isfile(full):
        with suppress(OSError), full.open("rb") as file:
            return exclusions.reason_by_content([file.read(exclusions.HEAD_BYTES)])
    elif os.path.exists(full) and not full.is_dir():
        return "not a file"
    return ""


def _split_into_blocks(data: bytes) -> Iterator[bytes]:
    """Yield blocks of whole lines, which never end inside a PEM block."""
    start = 0
    while start < len(data):
        end = _end_of_line(data, start + BLOCK_BYTES)
        while end < len(data) and _ends_inside_pem(data, start, end):
            closing_line = data.find(b"-----END ", end)
            end = _end_of_line(data, closing_line) if closing_line >= 0 else len(data)
        yield data[start:end]
        start = end


def _end_of_line(data: bytes, offset: int) -> int:
    return data.find(b"\n", offset) + 1 or len(data)


def _ends_inside_pem(data: bytes, start: int, end: int) -> bool:
    return data.rfind(b"-----BEGIN ", start, end) > data.rfind(b"-----END ", start, end)
