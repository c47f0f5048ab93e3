"""Masks a whole tree, for a reviewer to read.

What each blob becomes is cached, so that a later review masks only what is new.
"""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import IO, cast

from ro import __version__, git, masking
from ro.errors import FAILED, RoError
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEdits, TreeEntry
from ro.review import exclusions, file_filter

CACHE_NAME = "masked"
SPARE_BLOBS = 20_000  # of other revisions, which the cache may keep
FEW_BLOBS = 100  # masking these again is quicker than writing a large cache
NOT_SHOWN = b"(This file is binary or too large, so it is not shown.)\n"
# What a blob becomes, if not another blob.
_UNCHANGED = ""
_REMOVED = "secret"


def build_masking_edits(
    store: ObjectStore, entries: Mapping[str, TreeEntry]
) -> dict[str, TreeEntry | None]:
    """Return the edits that mask these files, and remove secret files under harmless names."""
    blobs = {entry.oid for entry in entries.values() if entry.mode != trees.SUBMODULE}
    versions = _masked_versions(store, blobs)
    found: dict[str, TreeEntry | None] = {}
    for path, entry in entries.items():
        version = versions.get(entry.oid, _UNCHANGED)
        if version == _REMOVED:
            found[path] = None
        elif version != _UNCHANGED:
            found[path] = entry._replace(oid=version)
    return found


def add_masked_names(entries: Mapping[str, TreeEntry], edits: TreeEdits) -> TreeEdits:
    """Return the edits, and also rename each file whose path holds a secret."""
    renames: dict[str, TreeEntry | None] = {}
    for path, masked_path in masking.mask_paths(entries).items():
        renames[path] = None
        renames[masked_path] = edits.get(path, entries[path])
    return {**edits, **renames}


def _masked_versions(store: ObjectStore, blobs: set[str]) -> dict[str, str]:
    """Return what each blob becomes, from the cache as far as it is up to date."""
    known = {masking.make_placeholder(value): value for value in masking.known_values()}
    stamp = masking.make_placeholder(__version__)  # another key makes other placeholders
    saved_stamp, searched, saved_versions = store.load(CACHE_NAME, ("", [], {}))
    versions: dict[str, str] = saved_versions if saved_stamp == stamp else {}
    new = blobs.difference(versions)
    # A clean-up of the object store may have taken a masked blob.
    for oid, version in versions.items():
        if (
            version not in (_UNCHANGED, _REMOVED)
            and oid in blobs
            and not store.touch_if_present(version)
        ):
            new.add(oid)
    new_secrets = [value for placeholder, value in known.items() if placeholder not in searched]
    if not (new or new_secrets):
        return versions

    if new_secrets or len(versions) > len(blobs) + SPARE_BLOBS:
        versions = {oid: versions[oid] for oid in blobs - new}
    masker = masking.Masker(new_secrets)
    for oid, data in _read_blobs(store, blobs if new_secrets else new):
        if oid in new or (
            data and masker.known_in(file_filter.to_utf8(data).decode(errors="replace"))
        ):
            versions[oid] = _mask_blob(store, data)
    if new_secrets or len(new) > FEW_BLOBS or len(versions) < SPARE_BLOBS:
        store.save(CACHE_NAME, (stamp, list(known), versions))
    return versions


def _mask_blob(store: ObjectStore, data: bytes | None) -> str:
    if data is None or exclusions.is_binary(data):
        return store.write("blob", NOT_SHOWN)
    safe = file_filter.mask_content(data)
    if safe == data:
        if masking.is_copy_of_secret_file(data):
            return _REMOVED
        return _UNCHANGED
    if masking.is_secret_content(data):
        return _REMOVED
    return store.write("blob", safe)


def _read_blobs(store: ObjectStore, blobs: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    """Yield each blob's id and its content, or None if it is too large.

    All are asked for at once, which is far quicker than in turn.
    """
    with git.spawn(store.folder, "cat-file", "--batch", "--buffer", env=store.env) as process:
        replies = cast(IO[bytes], process.stdout)
        threading.Thread(target=_write_requests, args=(process.stdin, blobs), daemon=True).start()
        for oid in blobs:
            yield oid, _read_next_blob(replies)


def _write_requests(requests: IO[bytes], blobs: Collection[str]) -> None:
    with suppress(OSError, ValueError), requests:  # the reader may have stopped early
        requests.write("".join(f"{oid}\n" for oid in blobs).encode())


def _read_next_blob(replies: IO[bytes]) -> bytes | None:
    header = replies.readline().split()
    if len(header) != 3:
        raise RoError(object_store.SNAPSHOT_GONE, FAILED)
    size = int(header[2])
    left = size + 1  # a newline follows
    if size <= file_filter.MAX_FILE_BYTES:
        return replies.read(left)[:-1]
    while left:
        block = replies.read(min(left, file_filter.BLOCK_BYTES))
        if not block:
            break
        left -= len(block)
    return None
