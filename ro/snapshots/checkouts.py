"""Checking trees out into private folders.

Each folder is locked while in use, so that a sweep can tell the abandoned ones.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ro import files, git, paths
from ro.git import index, object_store
from ro.git.object_store import ObjectStore
from ro.snapshots import filesystem


@contextmanager
def claim_first_free(kind: str, names: Iterable[str]) -> Iterator[Path]:
    """Lock and yield the first of these folders that nobody is using. `names` must be endless."""
    for name in names:
        with _try_claim(kind, name) as folder:
            if folder:
                yield folder
                return


def sweep(kind: str, max_age_seconds: float = 0) -> None:
    """Remove the folders of this kind that nobody is using."""
    for name in os.listdir(paths.work_dir(kind)):
        with _try_claim(kind, name) as folder, suppress(FileNotFoundError):
            if folder and folder.stat().st_mtime <= time.time() - max_age_seconds:
                remove_claimed(kind, folder)


def empty_folder(folder: Path) -> None:
    for name in os.listdir(folder):
        filesystem.remove(folder / name)


def remove_claimed(kind: str, folder: Path) -> None:
    """Remove a folder that we have locked, without taking it from under the next to claim it."""
    empty_folder(folder)
    with files.locked(f"folders-{kind}"):
        filesystem.remove(folder)


def build_env(store: ObjectStore, work: Path) -> dict[str, str]:
    """Return the variables for our git in a checkout, whose own `.git` we never run git on."""
    return store.env | {"GIT_WORK_TREE": str(work), "GIT_INDEX_FILE": str(work.parent / ".index")}


def check_out(
    store: ObjectStore,
    work: Path,
    tree: str,
    kept: frozenset[str] = frozenset(),
    may_stay: Callable[[str], bool] = lambda path: False,
) -> None:
    """Make `work` hold just this tree, the `kept` paths and an empty repository.

    Only what differs is written. `may_stay` is asked about each other file or folder.
    """
    env = build_env(store, work)
    index_path = env["GIT_INDEX_FILE"]
    work.mkdir(exist_ok=True)
    Path(f"{index_path}.lock").unlink(missing_ok=True)
    filesystem.remove(work / ".git")
    with store.explain_missing_objects():
        git.run(work, "-c", "checkout.workers=0", "read-tree", "--reset", "-u", tree, env=env)
    for path in index.parse_untracked(git.run(work, *index.LIST_UNTRACKED, env=env)):
        _remove_all_but(work, path, kept, may_stay)
    object_store.init_git_dir(work / ".git", store.algorithm)
    shutil.copy2(index_path, work / ".git/index")


@contextmanager
def _try_claim(kind: str, name: str) -> Iterator[Path | None]:
    """Lock and yield this folder, made if it is missing. Yield None if someone else has it."""
    with files.locked(f"folders-{kind}"):
        folder = paths.work_dir(kind, name).resolve()
        handle = os.open(folder, os.O_RDONLY)
        claimed = None
        with suppress(BlockingIOError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            claimed = folder
    try:
        yield claimed
    finally:
        os.close(handle)


def _remove_all_but(
    work: Path, path: str, kept: frozenset[str], may_stay: Callable[[str], bool]
) -> None:
    if filesystem.is_folder(work / path) and any(one.startswith(f"{path}/") for one in kept):
        for name in os.listdir(work / path):
            _remove_all_but(work, f"{path}/{name}", kept, may_stay)
    elif path not in kept and not may_stay(path):
        filesystem.remove(work / path)
