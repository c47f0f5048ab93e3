"""Changing several of the user's files as one: all of them, or none."""

import os
import stat
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro.errors import FAILED, RoError
from ro.git import trees
from ro.git.object_store import ObjectStore, ReadObject
from ro.git.trees import TreeEntry
from ro.process import cancellation
from ro.snapshots import filesystem, journal, scan
from ro.snapshots.journal import Journal, OutcomeListener


class FileContent(NamedTuple):
    """What a file or link holds, where that is no git object."""

    data: bytes
    is_link: bool


class FileSwap(NamedTuple):
    """One file to write, or to remove if nothing is `wanted`."""

    path: str
    seen: os.stat_result | None  # the file that was there when the swap was planned
    wanted: TreeEntry | FileContent | Path | None  # a Path is a file of the project that moves here
    permissions: int | None


class FolderMove(NamedTuple):
    source: str
    target: str


class SwapBatch(NamedTuple):
    """Changes that are made together."""

    swaps: list[FileSwap]
    folder_moves: Sequence[FolderMove]
    # For files that no swap writes, and for folders, which are made if they are missing.
    modes: dict[str, int]
    emptied: set[str]  # folders to remove if they end up empty


def apply_batch(store: ObjectStore, batch: SwapBatch, run: str, listener: OutcomeListener) -> None:
    """Write the new files, then rename them into place. What they replace waits until all are."""
    try:
        with journal.open_journal(store.root, run, sorted(batch.emptied), listener) as log:
            _write_drafts(store, batch.swaps, store.root / log.holding)
            _swap_files(log, batch)
            _set_modes(log, batch.modes)
    except OSError as error:
        message = f"Could not change the files, so they stay as they were: {error}"
        raise RoError(message, FAILED) from error


def is_blocked(root: Path, path: str, leaving: set[str], as_folder: bool = False) -> bool:
    """Whether something that is not leaving stands where this file or its folders must go."""
    for folder in trees.parents(path):
        if folder in leaving:
            return False
        if not filesystem.is_folder(root / folder):
            return os.path.lexists(root / folder)
    if as_folder or path in leaving:
        return False
    return filesystem.is_folder(root / path) and not _will_be_empty(root, path, leaving)


def fold_name(path: str) -> str:
    """Return one spelling for all the names that a file system may not tell apart."""
    return unicodedata.normalize("NFC", path).casefold()


def _write_drafts(store: ObjectStore, swaps: Sequence[FileSwap], holding: Path) -> None:
    with store.reader() as read:
        for number, swap in enumerate(swaps):
            draft = holding / f"new-{number}"
            if isinstance(swap.wanted, Path):
                journal.link_or_copy(swap.wanted, draft)
            elif swap.wanted:
                _write_draft(draft, swap, swap.wanted, read)


def _write_draft(
    draft: Path, swap: FileSwap, wanted: TreeEntry | FileContent, read: ReadObject
) -> None:
    is_executable = False
    if isinstance(wanted, TreeEntry):
        is_executable = wanted.mode == trees.EXECUTABLE
        wanted = FileContent(read(wanted.oid), is_link=wanted.mode == trees.LINK)
    if wanted.is_link:
        os.symlink(wanted.data, os.fsencode(draft))
        return
    draft.touch(0o777 if is_executable else 0o666)
    draft.write_bytes(wanted.data)
    if swap.seen:
        with suppress(PermissionError):
            os.chown(draft, swap.seen.st_uid, swap.seen.st_gid)
    if swap.permissions is not None:
        draft.chmod(swap.permissions)


def _swap_files(log: Journal, batch: SwapBatch) -> None:
    """Move files and folders into place.

    Files leave last unless they are in the way, so that a renamed one always has one of its names.
    """
    arriving = {number: swap for number, swap in enumerate(batch.swaps) if swap.wanted}
    leaving = {number: swap for number, swap in enumerate(batch.swaps) if not swap.wanted}
    for path, mode in _select_folders(batch.modes).items():
        # The run may have made a folder read-only.
        if mode & stat.S_IWUSR and filesystem.is_reachable_folder(log.root, path):
            log.chmod(path, mode)
    for number in _find_in_the_way(batch, leaving):
        _remove_file(log, number, leaving.pop(number))
    for source, target in batch.folder_moves:
        _make_folders(log, trees.parents(target))
        if os.path.lexists(log.root / target):
            raise _changed_error(target)
        log.rename(source, target)
    for number, swap in arriving.items():
        _put_file(log, number, swap)
    for number, swap in leaving.items():
        _remove_file(log, number, swap)


def _set_modes(log: Journal, modes: Mapping[str, int]) -> None:
    for path in _select_folders(modes):
        _make_folders(log, [*trees.parents(path), path])
    # Inner paths go first, since a folder's mode may close it.
    for path, mode in sorted(modes.items(), reverse=True):
        current = os.lstat(log.root / path).st_mode
        if stat.S_IFMT(current) != stat.S_IFMT(mode) or not filesystem.is_reachable(log.root, path):
            raise _changed_error(path)
        if current != mode:
            log.chmod(path, mode)


def _select_folders(modes: Mapping[str, int]) -> dict[str, int]:
    """Return the modes of the folders, outer ones first."""
    return {path: mode for path, mode in sorted(modes.items()) if stat.S_ISDIR(mode)}


def _find_in_the_way(batch: SwapBatch, leaving: Mapping[int, FileSwap]) -> list[int]:
    """Return the leaving files that stand at, above or below a target, or where a folder goes."""
    targets = {fold_name(swap.path) for swap in batch.swaps if swap.wanted}
    targets |= {fold_name(move.target) for move in batch.folder_moves}
    folders = {fold_name(path) for path in _select_folders(batch.modes)}
    folders |= trees.all_parents(targets | folders)
    names = {number: fold_name(swap.path) for number, swap in leaving.items()}
    return [
        number
        for number, name in names.items()
        if name in folders or trees.is_within(name, targets)
    ]


def _put_file(log: Journal, number: int, swap: FileSwap) -> None:
    _require_unchanged(log.root, swap)
    if is_blocked(log.root, swap.path, set()):
        raise _changed_error(swap.path)
    backup = f"{log.holding}/old-{number}"
    if filesystem.is_folder(log.root / swap.path):
        log.rename(swap.path, backup)
    _make_folders(log, trees.parents(swap.path))
    log.put(f"{log.holding}/new-{number}", swap.path, backup if swap.seen else "")


def _remove_file(log: Journal, number: int, swap: FileSwap) -> None:
    _require_unchanged(log.root, swap)
    log.rename(swap.path, f"{log.holding}/old-{number}")


def _make_folders(log: Journal, folders: list[str]) -> None:
    for folder in folders:
        if not filesystem.is_folder(log.root / folder):
            log.mkdir(folder)


def _require_unchanged(root: Path, swap: FileSwap) -> None:
    cancellation.check()
    if _fingerprint(filesystem.stat_file(root, swap.path)) != _fingerprint(swap.seen):
        raise _changed_error(swap.path)


def _changed_error(path: str) -> RoError:
    return RoError(f"{path} changed in the meantime, so nothing was changed. Try again.", FAILED)


def _fingerprint(status: os.stat_result | None) -> tuple[int, ...]:
    """Return what shows an edit. Our own linking and renaming alter the change time."""
    if not status:
        return ()
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns


def _will_be_empty(root: Path, folder: str, leaving: set[str]) -> bool:
    for name in os.listdir(root / folder):
        path = f"{folder}/{name}"
        if name in scan.LITTER or path in leaving:
            continue
        if not filesystem.is_folder(root / path) or not _will_be_empty(root, path, leaving):
            return False
    return True
