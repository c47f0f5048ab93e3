"""Carrying out a plan. A failure is rolled back; after a kill, the record lets the next run finish or undo it."""

import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from ro import files, paths
from ro.errors import FAILED, RoError
from ro.install import disk, hosts, record
from ro.install.disk import FOLDER, MISSING, Change
from ro.install.entries import KINDS
from ro.install.record import Record


def backups() -> Path:
    return paths.data_dir() / "backups"


def apply(changes: list[Change], old: Record, new: Record) -> None:
    folders = old.folders | _folders_to_make(changes)
    if changes:
        _back_up(changes, old, new)
        unfinished = old.unfinished | {change.path.parent for change in changes}
        record.save(_either(old, new)._replace(folders=folders, unfinished=unfinished))
        with contextlib.ExitStack() as undo:
            undo.callback(_finish, old, folders)
            for change in changes:
                if disk.read(change.path) != change.before:
                    raise RoError(
                        f"{change.path} changed while ro was at work. Run the command again.",
                        FAILED,
                    )
                undo.callback(_revert, change, undo)
                disk.make(change)
            undo.pop_all()
    if changes or new != old:
        _finish(new, folders)


def sweep(old: Record) -> None:
    """Remove the half-written files of a run that was killed."""
    for folder in {paths.data_dir(), backups(), *old.unfinished}:
        for draft in folder.glob(files.DRAFTS):
            draft.unlink()


def _either(old: Record, new: Record) -> Record:
    """A record under which each path is known as ours, whether or not its change was made."""
    written = old.written | {
        entry: marks | old.written.get(entry, marks) for entry, marks in new.written.items()
    }
    return Record(new.homes, written, old.displaced | new.displaced)


def _revert(change: Change, rest: contextlib.ExitStack) -> None:
    try:
        if disk.read(change.path) == change.after:
            disk.make(Change(change.path, change.after, change.before))
    except (OSError, RoError):
        rest.pop_all()  # as after a kill: the unfinished record stays for the next run


def _finish(state: Record, folders: frozenset[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        if disk.read(folder) == FOLDER and not os.listdir(folder):
            folder.rmdir()
    record.save(state._replace(folders=frozenset(filter(Path.is_dir, folders))))


def _folders_to_make(changes: Iterable[Change]) -> frozenset[Path]:
    missing: set[Path] = set()
    for folder in {change.path.parent for change in changes if change.after != MISSING}:
        while folder not in missing and not folder.exists():
            missing.add(folder)
            folder = folder.parent
    return frozenset(missing)


def _back_up(changes: Iterable[Change], old: Record, new: Record) -> None:
    """Copy each file of the user's that we are about to change for the first time."""
    first = {
        entry.path for entry in new.written.keys() - old.written.keys() if KINDS[entry.kind].shared
    }
    for path, before, _ in changes:
        if path in first and before.type == "file" and not path.is_relative_to(hosts.system()):
            name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}-{path.name}"
            files.write(backups() / name, before.data, 0o600)
