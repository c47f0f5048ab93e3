"""The private folders that hold checkouts. Each is locked while in use, so that a sweep can tell the abandoned."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ro import files, paths
from ro.workspace import git, shadow
from ro.workspace.shadow import Shadow


@contextmanager
def claimed(kind: str, name: str) -> Iterator[Path | None]:
    """The folder of this name, made if it is missing, or None while someone else has it."""
    with files.locked(f"folders-{kind}"):
        folder = paths.state_dir(kind, name).resolve()
        handle = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_free = True
        except BlockingIOError:
            is_free = False
    try:
        yield folder if is_free else None
    finally:
        os.close(handle)


@contextmanager
def first_free(kind: str, names: Iterable[str]) -> Iterator[Path]:
    for name in names:
        with claimed(kind, name) as folder:
            if folder:
                yield folder
                return


def sweep(kind: str, max_age_seconds: float = 0) -> None:
    """Remove the folders that nobody is using."""
    for name in os.listdir(paths.state_dir(kind)):
        with claimed(kind, name) as folder, suppress(FileNotFoundError):
            if folder and folder.stat().st_mtime <= time.time() - max_age_seconds:
                remove(folder)


def remove(path: Path) -> None:
    """Remove a file or a folder of ours, even where a tool has made parts of it read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        with suppress(OSError):
            path.chmod(0o700)
            for parent, names, _ in os.walk(path):
                for folder in (Path(parent, name) for name in names):
                    if not folder.is_symlink():
                        folder.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


def checkout_env(store: Shadow, work: Path) -> dict[str, str]:
    """Our index lies outside the checkout, and we never run git on the checkout's own `.git`."""
    return store.env | {"GIT_WORK_TREE": str(work), "GIT_INDEX_FILE": str(work.parent / ".index")}


def check_out(store: Shadow, work: Path, tree: str, kept: frozenset[str] = frozenset()) -> None:
    """Make `work` hold this tree and the `kept` paths alone, with an empty repository. Writes only what differs."""
    env = checkout_env(store, work)
    work.mkdir(exist_ok=True)
    Path(env["GIT_INDEX_FILE"] + ".lock").unlink(missing_ok=True)
    remove(work / ".git")
    with store.explaining_loss():
        git.run(work, "-c", "checkout.workers=0", "read-tree", "--reset", "-u", tree, env=env)
    for path in git.split(git.run(work, "ls-files", "-z", "--others", "--directory", env=env)):
        _remove_all_but(work, path.rstrip("/"), kept)
    shadow.lay_out(work / ".git", store.algorithm)
    shutil.copy2(env["GIT_INDEX_FILE"], work / ".git/index")


def _remove_all_but(work: Path, path: str, kept: frozenset[str]) -> None:
    if (
        (work / path).is_dir()
        and not (work / path).is_symlink()
        and any(one.startswith(f"{path}/") for one in kept)
    ):
        for name in os.listdir(work / path):
            _remove_all_but(work, f"{path}/{name}", kept)
    elif path not in kept:
        remove(work / path)
