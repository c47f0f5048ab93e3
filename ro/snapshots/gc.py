"""Pinning snapshots, and clearing those that are too old or take too much space."""

import os
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from ro import files, git, paths
from ro.errors import RoError
from ro.git import nested, object_store
from ro.git.object_store import ObjectStore
from ro.snapshots import checkouts, filesystem, private_store

# A tree that nobody pinned, such as that of a run in progress, lasts at least this long.
GRACE_SECONDS = 24 * 3600
BUILD_SECONDS = 14 * 24 * 3600  # since a project's build caches were last used
VIEW_SECONDS = 3 * 24 * 3600
MAX_COPIED_BYTES = 50 * 2**20
_PUBLISHED_REFS = (
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/remotes/origin/trunk",
)


class _DatedPin(NamedTuple):
    pinned_at: float
    store: ObjectStore


def pin_trees(root: Path, name: str, *trees: str) -> None:
    """Add these trees to those pinned under `name`, and copy what they borrow from the user.

    In a large repository, what the remote's main branch holds stays borrowed, since no amend or
    rebase drops it.
    """
    store = object_store.open_store(root)
    with _lock_store(store), store.explain_missing_objects():
        pin_files = _list_pin_files(store)
        new = set(trees) - _read_pinned_trees(pin_files)
        if new:
            published = set()
            for objects in object_store.list_alternates(store):
                published.update(_list_published_trees(store, objects))
            store.save("published", published)
            # The latest pins share most of their objects with the new trees.
            _write_pack(store, new, published | _read_pinned_trees(pin_files[-2:]))
        earlier = _read_pinned_trees([store.folder / "kept" / name])
        store.put(f"kept/{name}", "\n".join({*earlier, *trees}).encode())


def prune_snapshots(max_age_seconds: float, max_bytes: int) -> None:
    """Over all projects, drop what is too old, then the oldest of the rest until the size fits.

    Size alone never takes the last day's snapshots, nor the newest, which `ro undo` is likeliest to
    need.
    """
    checkouts.sweep("copies")
    checkouts.sweep("builds", min(BUILD_SECONDS, max_age_seconds))
    checkouts.sweep("views", min(VIEW_SECONDS, max_age_seconds))
    store_folders = [path for path in paths.state_dir("snapshots").iterdir() if path.is_dir()]
    stores = [ObjectStore(folder, folder) for folder in store_folders]
    pinned_since = time.time() - max_age_seconds
    used_since = time.time() - min(GRACE_SECONDS, max_age_seconds)
    sizes = {store: _clear_store(store, pinned_since, used_since) for store in stores}

    pins = sorted(
        _DatedPin(_read_mtime(file), store) for store in stores for file in _list_pin_files(store)
    )
    spare = [one for one in pins[:-1] if one.pinned_at <= used_since]
    while spare and sum(sizes.values()) > max_bytes:
        count = len(spare) // 4 + 1  # in batches, since each clearing rewrites a pack
        newest_to_drop = {one.store: one.pinned_at for one in spare[:count]}
        for store, pinned_at in newest_to_drop.items():
            sizes[store] = _clear_store(store, pinned_at, used_since)
        del spare[:count]


def _list_published_trees(store: ObjectStore, objects: Path) -> list[str]:
    """Return the trees that may stay borrowed from the project's repository or a submodule's."""
    is_partial = objects == store.user_objects and store.is_partial
    is_large = is_partial or object_store.measure_packs(objects) > MAX_COPIED_BYTES
    if not is_large or not nested.is_in_git_dir(store, objects):
        return []
    command = ("for-each-ref", "--format=%(tree)", *_PUBLISHED_REFS)
    env = {"GIT_DIR": str(objects.parent), "GIT_WORK_TREE": "."}
    return git.run_text(store.root, *command, env=env).split()


def _clear_store(store: ObjectStore, pinned_since: float, used_since: float) -> int:
    """Drop older pins, and what is neither pinned nor recently used. Return the bytes left."""
    with _lock_store(store):
        pin_files = _list_pin_files(store)
        expired = [file for file in pin_files if _read_mtime(file) <= pinned_since]
        live = [file for file in pin_files if file not in expired]
        if not live and _read_mtime(store.folder / "scratch") <= used_since:
            # HEAD goes first, so that a half-removed store is made anew.
            (store.folder / "HEAD").unlink(missing_ok=True)
            filesystem.remove(store.folder)
            return 0
        _repack(store, live, expired, used_since)

        # A run uses its private copies when it begins, and is pinned when it ends.
        run_starts = [_read_mtime(file) - GRACE_SECONDS for file in _list_pin_files(store)]
        oldest_needed = min([used_since, *run_starts])
        files.prune_folder(store.folder / private_store.FOLDER, time.time() - oldest_needed)
        _remove_abandoned_scratch(store)
        return _measure_folder(store.folder)


def _repack(store: ObjectStore, live: list[Path], expired: list[Path], used_since: float) -> None:
    """Put the pinned and the recent trees into one pack, and remove all that is not needed."""
    recent = {file.name for file in store.folder.glob("notes/*") if _read_mtime(file) > used_since}
    wanted = _read_pinned_trees(live) | recent
    loose = [file for file in store.folder.glob("objects/??/*") if _read_mtime(file) <= used_since]
    if not expired and not loose:
        return
    old_packs = list(store.folder.glob("objects/pack/*"))
    published = store.load("published", set())
    new_pack = _write_pack(store, _select_complete(store, sorted(wanted)), published)

    garbage = [*expired, *store.folder.glob("staged*")]
    garbage += [file for file in store.folder.glob("notes/*") if file.name not in wanted]
    # A snapshot may have renewed some in the meantime.
    garbage += [file for file in loose if _read_mtime(file) <= used_since]
    garbage += [file for file in old_packs if not new_pack or new_pack not in file.name]
    for file in garbage:
        file.unlink(missing_ok=True)


def _remove_abandoned_scratch(store: ObjectStore) -> None:
    # By change time, since the copy of an index that is in use has the original's older mtime.
    for path in store.folder.glob("scratch/*"):
        with suppress(FileNotFoundError):
            if path.stat().st_ctime < time.time() - GRACE_SECONDS:
                filesystem.remove(path)


def _write_pack(store: ObjectStore, trees: Iterable[str], safe: Iterable[str]) -> str:
    """Copy into one pack of ours all that `trees` hold and the `safe` ones do not.

    Return its hash, or "" if there was nothing to copy.
    """
    checked = store.run("cat-file", "--batch-check=%(objectname)", stdin=_join_lines(safe))
    present = [line for line in checked.decode().splitlines() if not line.endswith("missing")]
    wanted = _join_lines([*trees, *(f"^{tree}" for tree in present)])
    objects = store.run("rev-list", "--objects", "--no-object-names", "--stdin", stdin=wanted)
    options = ("--quiet", "--window=0", "--compression=1", "--non-empty")
    return store.run("pack-objects", *options, "objects/pack/pack", stdin=objects).decode().strip()


def _select_complete(store: ObjectStore, trees: list[str]) -> list[str]:
    """Return those of the trees that lack no object, found by halving."""
    try:
        store.run("rev-list", "--objects", "--quiet", "--stdin", stdin=_join_lines(trees))
    except RoError:
        if len(trees) <= 1:
            return []
        half = len(trees) // 2
        return _select_complete(store, trees[:half]) + _select_complete(store, trees[half:])
    return trees


def _lock_store(store: ObjectStore) -> AbstractContextManager[None]:
    # The name is that of 0.1.0, which may still be running.
    return files.locked(f"shadow-{store.folder.name}")


def _list_pin_files(store: ObjectStore) -> list[Path]:
    """Return the files that each list the trees pinned under one name, oldest first."""
    return sorted(store.folder.glob("kept/*"), key=_read_mtime)


def _read_pinned_trees(pin_files: Iterable[Path]) -> set[str]:
    return {tree for file in pin_files if file.exists() for tree in file.read_text().split()}


def _read_mtime(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0


def _measure_folder(top: Path) -> int:
    total = 0
    for folder, _, names in os.walk(top):
        total += sum(object_store.measure_file(Path(folder, name)) for name in names)
    return total


def _join_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
