"""Changing several of the user's files as one: all of them, or none."""

import os
import stat
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro.errors import FAILED, RoError
from ro.process import signals
from ro.workspace import journal, scan, trees
from ro.workspace.journal import Journal, Listener
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Entry


class Content(NamedTuple):
    data: bytes
    is_link: bool


class Step(NamedTuple):
    path: str
    seen: os.stat_result | None  # the file that was there when the step was planned
    wanted: Entry | Content | Path | None  # a Path is a file of the project that moves here
    permissions: int | None


class FolderMove(NamedTuple):
    source: str
    target: str


class Work(NamedTuple):
    steps: list[Step]
    folder_moves: Sequence[FolderMove]
    modes: dict[
        str, int
    ]  # for files that no step writes, and for folders, which are made if they are missing
    emptied: set[str]  # folders to remove if they end up empty


def is_blocked(root: Path, path: str, leaving: set[str], as_folder: bool = False) -> bool:
    """Whether something that is not leaving stands where this file or its folders must go."""
    for folder in trees.parents(path):
        if folder in leaving:
            return False
        if not scan.is_folder(root / folder):
            return os.path.lexists(root / folder)
    if as_folder or path in leaving:
        return False
    return scan.is_folder(root / path) and not _will_be_empty(root, path, leaving)


def folded(path: str) -> str:
    """The same for names that a file system may not tell apart."""
    return unicodedata.normalize("NFC", path).casefold()


def carry_out(store: Shadow, work: Work, run: str, listener: Listener) -> None:
    """New files are written first, then swapped in by renaming. What they replace waits until all are in."""
    try:
        with journal.opened(store.root, run, sorted(work.emptied), listener) as log:
            _draft(store, work.steps, store.root / log.holding)
            _swap(log, work)
    except OSError as error:
        raise RoError(
            f"Could not change the files, so they stay as they were: {error}", FAILED
        ) from error


def _draft(store: Shadow, steps: Sequence[Step], holding: Path) -> None:
    with store.reader() as read:
        for number, step in enumerate(steps):
            if isinstance(step.wanted, Path):
                journal.link(step.wanted, holding / f"new-{number}")
            elif step.wanted:
                _write(holding / f"new-{number}", step, step.wanted, read)


def _write(draft: Path, step: Step, wanted: Entry | Content, read: Callable[[str], bytes]) -> None:
    data, is_link = (
        (read(wanted.oid), wanted.mode == trees.LINK) if isinstance(wanted, Entry) else wanted
    )
    if is_link:
        os.symlink(data, os.fsencode(draft))
        return
    draft.touch(0o777 if isinstance(wanted, Entry) and wanted.mode == trees.EXECUTABLE else 0o666)
    draft.write_bytes(data)
    if step.seen:
        with suppress(PermissionError):
            os.chown(draft, step.seen.st_uid, step.seen.st_gid)
    if step.permissions is not None:
        draft.chmod(step.permissions)


def _swap(log: Journal, work: Work) -> None:
    """Files leave last unless they are in the way, so that a renamed one always has one of its names."""
    root = log.root
    folders = {path: mode for path, mode in sorted(work.modes.items()) if stat.S_ISDIR(mode)}
    arriving = {number: step for number, step in enumerate(work.steps) if step.wanted}
    leaving = {number: step for number, step in enumerate(work.steps) if not step.wanted}
    targets = [
        *(step.path for step in arriving.values()),
        *(move.target for move in work.folder_moves),
    ]
    is_in_the_way = _collides_with(targets, folders)
    for path, mode in folders.items():  # the run may have made a folder read-only
        if mode & stat.S_IWUSR and scan.is_reachable(root, f"{path}/"):
            log.chmod(path, mode)
    for number in [number for number, step in leaving.items() if is_in_the_way(step.path)]:
        _remove(log, number, leaving.pop(number))
    for source, target in work.folder_moves:
        _make_folders(log, trees.parents(target))
        if os.path.lexists(root / target):
            raise _changed(target)
        log.rename(source, target)
    for number, step in arriving.items():
        _put(log, number, step)
    for number, step in leaving.items():
        _remove(log, number, step)
    for path in folders:
        _make_folders(log, trees.parents(f"{path}/"))
    for path, mode in sorted(work.modes.items(), reverse=True):
        now = os.lstat(root / path).st_mode
        if stat.S_IFMT(now) != stat.S_IFMT(mode) or not scan.is_reachable(root, path):
            raise _changed(path)
        if now != mode:
            log.chmod(path, mode)


def _collides_with(targets: Iterable[str], folders: Iterable[str]) -> Callable[[str], bool]:
    """A test for whether a file stands at, above or below one of the targets, or where a folder must be."""
    names = set(map(folded, targets))
    needed = {
        folder
        for path in (*names, *(f"{folded(path)}/" for path in folders))
        for folder in trees.parents(path)
    }
    return lambda path: folded(path) in needed or trees.is_within(folded(path), names)


def _put(log: Journal, number: int, step: Step) -> None:
    _require_unchanged(log.root, step)
    if is_blocked(log.root, step.path, set()):
        raise _changed(step.path)
    backup = f"{log.holding}/old-{number}"
    if scan.is_folder(log.root / step.path):
        log.rename(step.path, backup)
    _make_folders(log, trees.parents(step.path))
    log.put(f"{log.holding}/new-{number}", step.path, backup if step.seen else "")


def _remove(log: Journal, number: int, step: Step) -> None:
    _require_unchanged(log.root, step)
    log.rename(step.path, f"{log.holding}/old-{number}")


def _make_folders(log: Journal, folders: list[str]) -> None:
    for folder in folders:
        if not scan.is_folder(log.root / folder):
            log.mkdir(folder)


def _require_unchanged(root: Path, step: Step) -> None:
    signals.check()
    if _mark(scan.file_status(root, step.path)) != _mark(step.seen):
        raise _changed(step.path)


def _changed(path: str) -> RoError:
    return RoError(f"{path} changed in the meantime, so nothing was changed. Try again.", FAILED)


def _mark(status: os.stat_result | None) -> tuple[int, ...]:
    """Without the change time, which our own linking and renaming alter."""
    return (status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns) if status else ()


def _will_be_empty(root: Path, folder: str, leaving: set[str]) -> bool:
    inside = [f"{folder}/{name}" for name in os.listdir(root / folder) if name not in scan.LITTER]
    return all(
        path in leaving or (scan.is_folder(root / path) and _will_be_empty(root, path, leaving))
        for path in inside
    )
