"""Carrying out a plan.

A failure is rolled back. After a kill, the record lets the next run finish the work or undo it.
"""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Collection, Container
from pathlib import Path

from ro import disk, files, paths
from ro.disk import FOLDER, MISSING, PathChange
from ro.errors import RoError
from ro.install import block
from ro.install.conflict import ChangedMeanwhile
from ro.install.desired_state import PER_HOME
from ro.install.record import FormerMode, InstallRecord, save_record


def apply_changes(changes: list[PathChange], old: InstallRecord, new: InstallRecord) -> None:
    """Make all the changes or none, and leave the record that matches."""
    folders = old.folders | _folders_to_make(changes)
    server_kinds = {each.path: each.kind for each in old.written | new.written if each.is_server}
    modes = {**_open_modes(changes, server_kinds), **old.former_modes}

    def make(change: PathChange) -> None:
        if change.path in server_kinds:
            from ro.install import server_writes  # most installs have no servers

            server_writes.write_change(server_kinds[change.path], change, old.homes + new.homes)
        elif disk.read_state(change.path) == change.before:
            disk.make_change(change)
        else:
            raise ChangedMeanwhile(change.path)

    if changes:
        _back_up(changes, old, new)
        unfinished = old.unfinished | {change.path.parent for change in changes}
        merged = _merge_records(old, new)
        save_record(merged._replace(folders=folders, unfinished=unfinished, former_modes=modes))
        if new.adopted:
            _make_copies_private()
        with contextlib.ExitStack() as rollback:
            rollback.callback(_finish, old._replace(former_modes=modes), folders)
            for change in changes:
                rollback.callback(_revert, make, change, rollback)
                make(change)
            rollback.pop_all()
    if changes or new != old:
        _finish(new._replace(former_modes=modes), folders)


def back_up_orphans(changes: list[PathChange], places: Collection[Path]) -> None:
    """Copy these files if they change, and the files that are removed from these folders."""
    orphans = set(places)
    for path, _, after in changes:
        if after == MISSING and any(map(path.is_relative_to, places)):
            orphans.add(path)
    _save_copies(changes, orphans)


def backup_folder() -> Path:
    return paths.data_dir() / "backups"


def remove_drafts(old: InstallRecord) -> None:
    """Remove the half-written files of a run that was killed."""
    for folder in {paths.data_dir(), backup_folder(), *old.unfinished}:
        files.remove_abandoned_drafts(folder)


def _merge_records(old: InstallRecord, new: InstallRecord) -> InstallRecord:
    """Return a record that knows each path as ours, whether or not its change was made."""
    written = dict(old.written)
    for entry, digests in new.written.items():
        written[entry] = digests | old.written.get(entry, frozenset())
    return new._replace(written=written, displaced=old.displaced | new.displaced)


def _revert(
    make: Callable[[PathChange], None], change: PathChange, rollback: contextlib.ExitStack
) -> None:
    try:
        make(PathChange(change.path, change.after, change.before))
    except ChangedMeanwhile:
        pass  # the change was not made, or the user has written there since
    except (OSError, RoError):
        rollback.pop_all()  # as after a kill: the unfinished record stays for the next run


def _finish(record: InstallRecord, our_folders: frozenset[Path]) -> None:
    """Remove those of our folders that are empty, restore modes, and save the record."""
    record = record._replace(former_modes=_restore_modes(record))
    for folder in sorted(our_folders, reverse=True):
        if disk.read_state(folder) == FOLDER and not os.listdir(folder):
            folder.rmdir()
    save_record(record._replace(folders=frozenset(filter(Path.is_dir, our_folders))))


def _open_modes(changes: list[PathChange], server_files: Container[Path]) -> dict[Path, FormerMode]:
    """Return the modes that are lost when these files get a server, and so become private."""
    modes: dict[Path, FormerMode] = {}
    for path, before, _ in changes:
        if path in server_files and path.is_file():
            former = FormerMode(stat.S_IMODE(path.stat().st_mode), block.digest(before.data))
            modes.setdefault(path, former)
    return modes


def _restore_modes(record: InstallRecord) -> dict[Path, FormerMode]:
    """Open up each file that is as it was before our servers. Return the modes still to restore.

    One that holds something new stays private, since that may be a secret too.
    """
    in_use = {entry.path for entry in record.written if entry.is_server}
    for path, former in record.former_modes.items():
        if path not in in_use and block.digest(disk.read_state(path).data) == former.digest:
            with contextlib.suppress(FileNotFoundError):
                path.chmod(former.mode)
    return {path: former for path, former in record.former_modes.items() if path in in_use}


def _make_copies_private() -> None:
    """Close the folder of adopted text to others, who may be unable to read its originals."""
    folder = paths.system_dir() / PER_HOME
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)


def _folders_to_make(changes: list[PathChange]) -> frozenset[Path]:
    missing: set[Path] = set()
    for folder in {change.path.parent for change in changes if change.after != MISSING}:
        while folder not in missing and not folder.exists():
            missing.add(folder)
            folder = folder.parent
    return frozenset(missing)


def _back_up(changes: list[PathChange], old: InstallRecord, new: InstallRecord) -> None:
    """Copy each file of the user's that we are about to change for the first time."""
    shared_files = {entry.path for entry in new.written if entry.is_shared}
    shared_files -= {entry.path for entry in old.written if entry.is_shared}
    system = paths.system_dir()
    _save_copies(changes, {path for path in shared_files if not path.is_relative_to(system)})


def _save_copies(changes: list[PathChange], wanted: Container[Path]) -> None:
    # Each server is a change of its own, and only the first finds the file without our secrets.
    first_states = {path: before for path, before, _ in reversed(changes)}
    for path, before in first_states.items():
        if path in wanted and before.type == "file":
            name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}-{path.name}"
            files.write(backup_folder() / name, before.data, 0o600)
