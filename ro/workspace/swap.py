"""Changing several of the user's files as one: all of them, or none."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from ro.errors import FAILED, RoError
from ro.process import signals
from ro.workspace import folders, scan, trees
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Entry


class Step(NamedTuple):
    path: str
    seen: os.stat_result | None  # the file that was there when the step was planned
    wanted: Entry | None
    permissions: int | None


def status(root: Path, path: str) -> os.stat_result | None:
    """None for a folder, and for what can be reached only through a link."""
    if not all(_is_folder(root / folder) for folder in trees.parents(path)) or _is_folder(root / path):
        return None
    return os.lstat(root / path) if os.path.lexists(root / path) else None


def is_blocked(root: Path, path: str, leaving: set[str]) -> bool:
    """Whether something that is not leaving stands where this file or its folders must go."""
    for folder in trees.parents(path):
        if not _is_folder(root / folder):
            return os.path.lexists(root / folder) and folder not in leaving
    return _is_folder(root / path) and not _will_be_empty(root, path, leaving)


def carry_out(store: Shadow, steps: Sequence[Step], kept_folders: frozenset[str]) -> None:
    """New files are written first, then swapped in by renaming. What they replace waits until all are in."""
    root = store.root
    try:
        holding = Path(tempfile.mkdtemp(prefix=scan.HOLDING_PREFIX, dir=root))  # in the project, for one file system
        try:
            _draft(store, steps, holding)
            with ExitStack() as rollback:
                for number, step in sorted(enumerate(steps), key=lambda item: bool(item[1].wanted)):
                    signals.check()
                    _swap(root, step, holding / f"new-{number}", holding / f"old-{number}", rollback.callback)
                rollback.pop_all()
        except BaseException as error:
            if any(holding.glob("old-*")):
                message = f"Could neither change the files nor put them all back. The originals are in {holding}."
                raise RoError(message, FAILED) from error
            folders.remove(holding)
            raise
    except OSError as error:
        raise RoError(f"Could not change the files, so they stay as they were: {error}", FAILED) from error
    folders.remove(holding)
    emptied = {folder for step in steps if not step.wanted for folder in trees.parents(step.path)} - kept_folders
    for folder in sorted(emptied, reverse=True):
        with suppress(OSError):
            if Path(os.path.realpath(root / folder)) == root.resolve() / folder != Path.cwd():
                (root / folder).rmdir()


def _draft(store: Shadow, steps: Sequence[Step], holding: Path) -> None:
    with store.reader() as read:
        for number, (_, seen, wanted, permissions) in enumerate(steps):
            draft = holding / f"new-{number}"
            if wanted and wanted.mode == trees.LINK:
                os.symlink(read(wanted.oid), os.fsencode(draft))
            elif wanted:
                draft.touch(0o777 if wanted.mode == trees.EXECUTABLE else 0o666)
                draft.write_bytes(read(wanted.oid))
                if seen:
                    with suppress(PermissionError):
                        os.chown(draft, seen.st_uid, seen.st_gid)
                if permissions is not None:
                    draft.chmod(permissions)


def _swap(root: Path, step: Step, new: Path, old: Path, on_failure: Callable[..., object]) -> None:
    """Each way back is noted before its step, and does nothing if the step did not happen."""
    target = root / step.path
    if _mark(status(root, step.path)) != _mark(step.seen) or (step.wanted and is_blocked(root, step.path, set())):
        raise RoError(f"{step.path} changed in the meantime, so nothing was changed. Try again.", FAILED)
    if os.path.lexists(target):
        on_failure(_move_back, old, target)
        _move(target, old)
    if step.wanted:
        for folder in (root / folder for folder in trees.parents(step.path)):
            if not folder.exists():
                on_failure(_remove_if_empty, folder)
                folder.mkdir()
        on_failure(_move_back, target, new)
        _move(new, target)


def _mark(status: os.stat_result | None) -> tuple[int, ...]:
    """Without the change time, which our own renaming of another hard link would alter."""
    return (status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns) if status else ()


def _move(source: Path, target: Path) -> None:
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)  # a folder of the project is mounted from elsewhere


def _move_back(source: Path, origin: Path) -> None:
    if os.path.lexists(source) and not os.path.lexists(origin):
        _move(source, origin)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _is_folder(path: Path) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def _will_be_empty(root: Path, folder: str, leaving: set[str]) -> bool:
    inside = [f"{folder}/{name}" for name in os.listdir(root / folder) if name not in scan.LITTER]
    return all(path in leaving or (_is_folder(root / path) and _will_be_empty(root, path, leaving)) for path in inside)
