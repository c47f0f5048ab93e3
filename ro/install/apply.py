"""Carrying out a plan.

A failure is rolled back. After a kill, the record lets the next run finish the work or undo it.
"""

import contextlib
import os
import time
from pathlib import Path

from ro import disk, files, paths
from ro.disk import FOLDER, MISSING, PathChange
from ro.errors import FAILED, RoError
from ro.install.record import InstallRecord, save_record


def apply_changes(changes: list[PathChange], old: InstallRecord, new: InstallRecord) -> None:
    """Make all the changes or none, and leave the record that matches."""
    folders = old.folders | _folders_to_make(changes)
    if changes:
        _back_up(changes, old, new)
        unfinished = old.unfinished | {change.path.parent for change in changes}
        save_record(_merge_records(old, new)._replace(folders=folders, unfinished=unfinished))
        with contextlib.ExitStack() as rollback:
            rollback.callback(_finish, old, folders)
            for change in changes:
                if disk.read_state(change.path) != change.before:
                    message = f"{change.path} changed while ro was at work. Run the command again."
                    raise RoError(message, FAILED)
                rollback.callback(_revert, change, rollback)
                disk.make_change(change)
            rollback.pop_all()
    if changes or new != old:
        _finish(new, folders)


def remove_drafts(old: InstallRecord) -> None:
    """Remove the half-written files of a run that was killed."""
    for folder in {paths.data_dir(), _backup_folder(), *old.unfinished}:
        for draft in folder.glob(files.DRAFTS):
            draft.unlink()


def _merge_records(old: InstallRecord, new: InstallRecord) -> InstallRecord:
    """Return a record that knows each path as ours, whether or not its change was made."""
    written = dict(old.written)
    for entry, digests in new.written.items():
        written[entry] = digests | old.written.get(entry, frozenset())
    return InstallRecord(new.homes, written, old.displaced | new.displaced)


def _revert(change: PathChange, rollback: contextlib.ExitStack) -> None:
    try:
        if disk.read_state(change.path) == change.after:
            disk.make_change(PathChange(change.path, change.after, change.before))
    except (OSError, RoError):
        rollback.pop_all()  # as after a kill: the unfinished record stays for the next run


def _finish(record: InstallRecord, our_folders: frozenset[Path]) -> None:
    """Remove those of our folders that are empty, and save the record."""
    for folder in sorted(our_folders, reverse=True):
        if disk.read_state(folder) == FOLDER and not os.listdir(folder):
            folder.rmdir()
    save_record(record._replace(folders=frozenset(filter(Path.is_dir, our_folders))))


def _folders_to_make(changes: list[PathChange]) -> frozenset[Path]:
    missing: set[Path] = set()
    for folder in {change.path.parent for change in changes if change.after != MISSING}:
        while folder not in missing and not folder.exists():
            missing.add(folder)
            folder = folder.parent
    return frozenset(missing)


def _back_up(changes: list[PathChange], old: InstallRecord, new: InstallRecord) -> None:
    """Copy each file of the user's that we are about to change for the first time."""
    added = new.written.keys() - old.written.keys()
    shared_files = {entry.path for entry in added if entry.is_shared}
    system = paths.system_dir()
    for path, before, _ in changes:
        if path in shared_files and before.type == "file" and not path.is_relative_to(system):
            name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}-{path.name}"
            files.write(_backup_folder() / name, before.data, 0o600)


def _backup_folder() -> Path:
    return paths.data_dir() / "backups"
