"""What the user's index tells us about their files, so that a snapshot need not read them."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from ro import files, git
from ro.errors import FAILED, RoError
from ro.git import index
from ro.git.index_file import IndexFile, UnsupportedIndex
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry
from ro.snapshots import filesystem
from ro.snapshots.filesystem import FileVersion

# Up to this many tracked files we look at each small one ourselves, which also catches permissions
# such as 600.
MAX_FILES_CHECKED_SINGLY = 1000
MAX_BYTES_CHECKED_SINGLY = 2**18
_CONVERTING_ATTRIBUTE = rb"[ \t](text|eol|crlf|ident|filter|working-tree-encoding)\b"


class StagedFiles(NamedTuple):
    tree: str
    # Files that may differ from their entry although git sees no change.
    doubtful: dict[str, TreeEntry]


def read_version(store: ObjectStore) -> FileVersion:
    """Return a value that changes whenever the user's index does."""
    assert store.user_index
    try:
        return filesystem.file_version(store.user_index.stat())
    except FileNotFoundError:
        return ()


def read_staged(store: ObjectStore, version: FileVersion) -> StagedFiles:
    """Return what the index holds. This is worked out once for each version of it."""
    # Nested repositories share the project's store.
    cache_name = f"staged-{files.hash_path(store.root)}"
    cached_version, tree, rows = store.load(cache_name, (None, None, {}))
    if cached_version == version:
        return StagedFiles(tree, {path: TreeEntry(*row) for path, row in rows.items()})
    with index.copy_user_index(store) as env:
        parsed = _parse_copy(store, env)
        with git.spawn(store.root, "write-tree", "--missing-ok", env=env) as writing:
            doubtful = _find_doubtful(store, parsed, env)
            tree = git.finish(writing, ok=(0, 128)).decode().strip()
        if not tree:  # there are open conflicts
            tree = index.write_tree(store, env)
    rows = {path: tuple(entry) for path, entry in doubtful.items()}
    store.save(cache_name, (version, tree, rows))
    return StagedFiles(tree, doubtful)


def _parse_copy(store: ObjectStore, env: Mapping[str, str]) -> IndexFile:
    """Parse our copy of the index. Git first makes a split, sparse or compressed one plain."""
    with suppress(UnsupportedIndex):
        return IndexFile(index.read_copy(env), store.algorithm)
    plain_form = ("--no-split-index", "--index-version", "2")
    git.run(store.root, "-c", "index.sparse=false", "update-index", *plain_form, env=env)
    try:
        return IndexFile(index.read_copy(env), store.algorithm)
    except UnsupportedIndex as error:
        message = f"The git index of {store.root} is in a format that ro cannot read."
        raise RoError(message, FAILED) from error


def _find_doubtful(
    store: ObjectStore, parsed: IndexFile, env: Mapping[str, str]
) -> dict[str, TreeEntry]:
    doubtful = {}
    if len(parsed.offsets) <= MAX_FILES_CHECKED_SINGLY:
        entries = parsed.read_entries(parsed.offsets)
        doubtful = {path: entry for path, entry in entries.items() if _is_small(store, path)}
        if len(doubtful) == len(entries):
            return doubtful
    doubtful |= parsed.read_entries(parsed.unchecked)
    conversions = _find_conversions(store, parsed)
    if conversions:
        doubtful |= parsed.read_entries(_find_resized(store, parsed))
    if b"filter" in conversions:  # a filter may keep the size
        doubtful |= index.list_filtered(store, env)
    return doubtful


def _is_small(store: ObjectStore, path: str) -> bool:
    try:
        return os.lstat(f"{store.root}/{path}").st_size <= MAX_BYTES_CHECKED_SINGLY
    except OSError:
        return True


def _find_conversions(store: ObjectStore, parsed: IndexFile) -> set[bytes]:
    """Return the attributes in use that can make a file differ from what git stores for it."""
    assert store.user_objects
    command = ("config", "-z", "--type=path", "--get-regexp", r"^core\.(autocrlf|attributesfile)$")
    settings = {}
    for row in git.split_nul(git.run(store.root, *command, ok=(0, 1))):
        name, _, value = row.partition("\n")
        settings[name] = value

    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    sources = {
        ".gitattributes",
        settings.get("core.attributesfile", f"{config_home}/git/attributes"),
        str(store.user_objects.with_name("info") / "attributes"),
        *parsed.find_files_named(".gitattributes"),
    }
    conversions = set()
    for source in sources:
        path = store.root / source
        if os.path.isfile(path):
            conversions.update(re.findall(_CONVERTING_ATTRIBUTE, path.read_bytes()))
    if settings.get("core.autocrlf", "false") != "false":
        conversions.add(b"crlf")
    return conversions


def _find_resized(store: ObjectStore, parsed: IndexFile) -> list[int]:
    """Return the entries whose size on disk is not their blob's: line ends, encodings and `ident`.

    Looking up every blob is slow, so the answers are cached for each block of the index.
    """
    cache_name = f"staged-sizes-{files.hash_path(store.root)}"
    # By a block's digest, where its resized entries lie, counted from its first entry.
    cached: dict[bytes, list[int]] = store.load(cache_name, {})
    blocks = list(parsed.split_into_blocks())
    new_blocks = [block for block in blocks if block.digest not in cached]
    new_offsets = list(chain.from_iterable(block.offsets for block in new_blocks))
    newly_resized = _compare_sizes(store, parsed, new_offsets)
    for digest, offsets in new_blocks:
        cached[digest] = [offset - offsets[0] for offset in newly_resized.intersection(offsets)]
    if new_blocks:
        store.save(cache_name, {block.digest: cached[block.digest] for block in blocks})

    resized: list[int] = []
    for digest, offsets in blocks:
        resized += [offsets[0] + distance for distance in cached[digest]]
    return sorted(resized)


def _compare_sizes(store: ObjectStore, parsed: IndexFile, offsets: Sequence[int]) -> set[int]:
    """Return those of the entries whose blob is missing, or has another size than their file."""
    if not offsets:
        return set()
    command = ("cat-file", "--buffer", "--batch-check=%(objectsize)")
    blob_sizes = store.run(*command, stdin=parsed.format_oids(offsets))
    file_sizes = b"%d\n" * len(offsets) % parsed.read_sizes(offsets)
    if blob_sizes == file_sizes:
        return set()
    rows = zip(offsets, blob_sizes.splitlines(), file_sizes.splitlines(), strict=True)
    return {offset for offset, blob_size, file_size in rows if blob_size != file_size}
