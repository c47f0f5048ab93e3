"""Which snapshots stay, and for how long."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ro import files, paths
from ro.errors import RoError
from ro.workspace import folders, git, nested, private, shadow
from ro.workspace.shadow import Shadow

# A tree that nobody kept, such as that of a run in progress, lasts at least this long.
GRACE_SECONDS = 24 * 3600
VIEW_SECONDS = 3 * 24 * 3600
MAX_COPIED_BYTES = 50 * 2**20
_PUBLISHED = tuple(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master", "trunk"))


def keep(root: Path, name: str, *trees: str) -> None:
    """Add these trees to those kept under `name`, and copy what they borrow from the user's repository.

    In a large repository, what the remote's main branch holds stays borrowed, since no amend or rebase drops it.
    """
    store = shadow.of(root)
    with files.locked(f"shadow-{store.folder.name}"), store.explaining_loss():
        safe = {tree for pin in _pins(store) for tree in _trees(pin)}
        if new := set(trees) - safe:
            published = {
                tree for objects in shadow.lenders(store) for tree in _published(store, objects)
            }
            store.save("published", published)
            _pack(store, new, published.union(*map(_trees, _pins(store)[-2:])))
        pin = store.folder / "kept" / name
        store.put(f"kept/{name}", "\n".join({*_trees(pin), *trees}).encode())


def prune(max_age_seconds: float, max_bytes: int) -> None:
    """Over all projects, drop what is older than the age, then the oldest of the rest until the size fits.

    Size alone never takes the last day's snapshots, nor the newest, which `ro undo` is likeliest to need.
    """
    folders.sweep("copies")
    folders.sweep("views", min(VIEW_SECONDS, max_age_seconds))
    stores = [
        Shadow(folder, folder)
        for folder in paths.state_dir("snapshots").iterdir()
        if folder.is_dir()
    ]
    used_since = time.time() - min(GRACE_SECONDS, max_age_seconds)
    sizes = {store: _clear(store, time.time() - max_age_seconds, used_since) for store in stores}
    dated = sorted((_time(pin), store) for store in stores for pin in _pins(store))[:-1]
    spare = [(kept_at, store) for kept_at, store in dated if kept_at <= used_since]
    while spare and sum(sizes.values()) > max_bytes:
        count = len(spare) // 4 + 1  # in batches, since each clearing rewrites a pack
        for store, kept_at in {store: kept_at for kept_at, store in spare[:count]}.items():
            sizes[store] = _clear(store, kept_at, used_since)
        del spare[:count]


def _published(store: Shadow, objects: Path) -> list[str]:
    """The trees that may stay borrowed from the project's repository or from a submodule's."""
    is_large = shadow.packed_bytes(objects) > MAX_COPIED_BYTES or (
        objects == store.user_objects and store.is_partial
    )
    if not (is_large and nested.is_held_by(store, objects)):
        return []
    asked = ("for-each-ref", "--format=%(tree)", *_PUBLISHED)
    return git.text(
        store.root, *asked, env={"GIT_DIR": str(objects.parent), "GIT_WORK_TREE": "."}
    ).split()


def _clear(store: Shadow, kept_since: float, used_since: float) -> int:
    """Drop older pins, and what is neither pinned nor recently used. Returns the bytes that remain."""
    with files.locked(f"shadow-{store.folder.name}"):
        pins = _pins(store)
        expired = [pin for pin in pins if _time(pin) <= kept_since]
        if len(expired) == len(pins) and _time(store.folder / "scratch") <= used_since:
            (store.folder / "HEAD").unlink(
                missing_ok=True
            )  # first, so that a half-removed shadow is laid out anew
            folders.remove(store.folder)
            return 0
        kept = {tree for pin in pins if pin not in expired for tree in _trees(pin)}
        recent = {note.name for note in store.folder.glob("notes/*") if _time(note) > used_since}
        loose = [path for path in store.folder.glob("objects/??/*") if _time(path) <= used_since]
        if expired or loose:
            packs = list(store.folder.glob("objects/pack/*"))
            published = store.load("published", set())
            pack = _pack(store, _whole(store, sorted(kept | recent)), published)
            notes = [
                note for note in store.folder.glob("notes/*") if note.name not in kept | recent
            ]
            unused = [
                path for path in loose if _time(path) <= used_since
            ]  # a snapshot may have renewed some
            caches = store.folder.glob("staged*")
            for path in (
                *expired,
                *caches,
                *notes,
                *unused,
                *(p for p in packs if pack not in p.name),
            ):
                path.unlink(missing_ok=True)
        # A run uses its private copies when it begins, and is pinned when it ends.
        private.prune(
            store, min([used_since, *(_time(pin) - GRACE_SECONDS for pin in _pins(store))])
        )
        for path in store.folder.glob("scratch/*"):
            with suppress(FileNotFoundError):
                if path.stat().st_ctime < time.time() - GRACE_SECONDS:
                    folders.remove(path)
        return sum(
            shadow.size_of(Path(folder, name))
            for folder, _, names in os.walk(store.folder)
            for name in names
        )


def _pack(store: Shadow, trees: Iterable[str], safe: Iterable[str]) -> str:
    """Copy into one pack of ours all that `trees` hold and `safe` ones do not. Returns its name."""
    checked = store.run(
        "cat-file", "--batch-check=%(objectname)", stdin="".join(f"{t}\n" for t in safe).encode()
    )
    present = [line for line in checked.decode().splitlines() if not line.endswith("missing")]
    wanted = "".join(f"{line}\n" for line in (*trees, *(f"^{tree}" for tree in present))).encode()
    objects = store.run("rev-list", "--objects", "--no-object-names", "--stdin", stdin=wanted)
    options = ("--quiet", "--window=0", "--compression=1", "--non-empty")
    return (
        store.run("pack-objects", *options, "objects/pack/pack", stdin=objects).decode().strip()
        or "none"
    )


def _whole(store: Shadow, trees: list[str]) -> list[str]:
    """Those of the trees that lack no object, found by halving."""
    try:
        store.run(
            "rev-list",
            "--objects",
            "--quiet",
            "--stdin",
            stdin="".join(f"{t}\n" for t in trees).encode(),
        )
    except RoError:
        half = len(trees) // 2
        return _whole(store, trees[:half]) + _whole(store, trees[half:]) if half else []
    return trees


def _pins(store: Shadow) -> list[Path]:
    """Oldest first."""
    return sorted(store.folder.glob("kept/*"), key=_time)


def _trees(pin: Path) -> list[str]:
    return pin.read_text().split() if pin.exists() else []


def _time(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0
