"""A whole tree as a reviewer may read it. What each blob becomes is cached, so a later review masks only the new."""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import IO, cast

from ro import __version__, git, secrets
from ro.errors import FAILED, RoError
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry
from ro.review.sending import exclusions, material

CACHE = "masked"
SPARE_BLOBS = 20_000  # of other revisions
FEW_BLOBS = 100  # masking these again is quicker than writing a large cache
SAME, SECRET = "", "secret"  # what a blob becomes, if not another blob
NOT_SHOWN = b"(This file is binary or too large, so it is not shown.)\n"


def edits(store: ObjectStore, entries: Mapping[str, TreeEntry]) -> dict[str, TreeEntry | None]:
    """The changes that take the secrets out of these files, and remove the secret files that have other names."""
    versions = _versions(
        store, {entry.oid for entry in entries.values() if entry.mode != trees.SUBMODULE}
    )
    altered = {oid: version for oid, version in versions.items() if version != SAME}
    return {
        path: None if altered[entry.oid] == SECRET else entry._replace(oid=altered[entry.oid])
        for path, entry in entries.items()
        if entry.oid in altered
    }


def _versions(store: ObjectStore, blobs: set[str]) -> dict[str, str]:
    known = {secrets.placeholder(value): value for value in secrets.known_values()}
    stamp = secrets.placeholder(__version__)  # another key makes other placeholders
    saved, searched, cached = store.load(CACHE, ("", [], {}))
    versions: dict[str, str] = cached if saved == stamp else {}
    # A clean-up of the shadow may have taken a masked blob.
    cleared = {
        oid
        for oid, version in versions.items()
        if version not in (SAME, SECRET) and not store.holds(version)
    }
    new = blobs.difference(versions) | (cleared & blobs)
    unsearched = [value for placeholder, value in known.items() if placeholder not in searched]
    if not (new or unsearched):
        return versions
    if unsearched or len(versions) > len(blobs) + SPARE_BLOBS:
        versions = {oid: versions[oid] for oid in blobs - new}
    wanted = secrets.Masker(unsearched)
    for oid, data in _contents(store, blobs if unsearched else new):
        if oid in new or (data and wanted.known_in(material.utf8(data).decode(errors="replace"))):
            versions[oid] = _version(store, data)
    if unsearched or len(new) > FEW_BLOBS or len(versions) < SPARE_BLOBS:
        store.save(CACHE, (stamp, list(known), versions))
    return versions


def _version(store: ObjectStore, data: bytes | None) -> str:
    if data is None or exclusions.is_binary(data):
        return store.write("blob", NOT_SHOWN)
    safe = material.safe_text(data)
    if safe == data:
        return SECRET if secrets.is_copy_of_secret_file(data) else SAME
    return SECRET if secrets.is_secret_content(data) else store.write("blob", safe)


def _contents(store: ObjectStore, blobs: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    """None for a blob that is too large. All are asked for at once, which is far quicker than in turn."""
    with git.spawn(store.folder, "cat-file", "--batch", "--buffer", env=store.env) as process:
        replies = cast(IO[bytes], process.stdout)
        threading.Thread(target=_ask, args=(process.stdin, blobs), daemon=True).start()
        for oid in blobs:
            yield oid, _next_blob(replies)


def _ask(requests: IO[bytes], blobs: Collection[str]) -> None:
    with suppress(OSError, ValueError), requests:  # the reader may have stopped early
        requests.write("".join(f"{oid}\n" for oid in blobs).encode())


def _next_blob(replies: IO[bytes]) -> bytes | None:
    header = replies.readline().split()
    if len(header) != 3:
        raise RoError(object_store.SNAPSHOT_GONE, FAILED)
    size = int(header[2])
    if size > material.MAX_FILE_BYTES:
        while size >= 0 and (block := replies.read(min(size + 1, material.BLOCK_BYTES))):
            size -= len(block)
        return None
    return replies.read(size + 1)[:-1]
