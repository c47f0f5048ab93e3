"""Follows a project that was renamed or moved, so that its runs, findings and plans go with it.

Records are kept by path. A note for each path says which folder it meant.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, store
from ro.snapshots import filesystem

_NOTES = "projects"
_TABLES = ("runs", "works", "findings", "plans", "skips")
_AWAY = "(moved or deleted {})"


class FolderNote(NamedTuple):
    path: str
    device: int
    inode: int
    born: int
    # From the first line of git's log of HEAD, which a copy shares and a fresh clone does not.
    origin: str


def follow(root: Path, is_in_use: bool = False) -> None:
    """Make the records under this path those of the folder that is there now.

    A folder that has no records, and is not `is_in_use` for a new one, is not noted.
    """
    now = _examine(root)
    noted = _read_note(_note_path(root))
    if noted == now:
        return
    if not (noted or is_in_use or _has_snapshots(root) or _find_earlier_note(now)):
        return
    with files.locked(_NOTES):
        noted = _read_note(_note_path(root))
        if noted and _is_same(noted, now):
            _write_note(now)
            return
        if noted:  # another folder has taken its place
            _relocate(noted, Path(f"{root} {_AWAY.format(os.urandom(2).hex())}"))
        earlier = _find_earlier_note(now)
        if earlier:
            _relocate(earlier, root)
        _write_note(_examine_after_write(root))


def _examine(root: Path) -> FolderNote:
    status = os.stat(root)
    first_line = b""
    with suppress(OSError), open(root / ".git/logs/HEAD", "rb") as log:
        first_line = log.readline(1000)
    origin = files.hash_path(Path(first_line.hex())) if first_line else ""
    return FolderNote(
        str(root), status.st_dev, status.st_ino, filesystem.read_birth_time(root, status), origin
    )


def _examine_after_write(root: Path) -> FolderNote:
    """Touch the folder first. In a container, one of the image is made anew at the first write."""
    with suppress(OSError):
        os.chown(root, -1, -1)
    return _examine(root)


def _is_same(noted: FolderNote, now: FolderNote) -> bool:
    """Whether two notes are of one folder."""
    is_one_disk = noted.device == now.device
    if noted.born and now.born:
        if (noted.inode, noted.born) == (now.inode, now.born):
            return True
        if is_one_disk:  # it may have been restored in place, as from a backup
            return bool(now.origin) and noted._replace(born=now.born) == now
    # A move to another disk, a container's new mount, or a file system that keeps no birth times.
    if noted.path == now.path:
        return (
            not noted.origin
            or noted.origin == now.origin
            or (is_one_disk and noted.inode == now.inode)
        )
    if is_one_disk:
        return (noted.inode, noted.origin) == (now.inode, now.origin)
    return bool(now.origin) and noted.origin == now.origin


def _find_earlier_note(now: FolderNote) -> FolderNote | None:
    """Return this folder's note under a path that it has left. A copy's original has not left."""
    notes = filter(None, map(_read_note, (paths.state_path() / _NOTES).glob("[!.]*")))
    found = [
        noted
        for noted in notes
        if noted.path != now.path and _is_same(noted, now) and _has_left(noted)
    ]
    return max(found, key=lambda noted: noted.inode == now.inode, default=None)


def _has_left(noted: FolderNote) -> bool:
    path = Path(noted.path)
    try:
        return path.resolve() != path or not _is_same(noted, _examine(path))
    except OSError:
        return True


def _relocate(noted: FolderNote, new: Path) -> None:
    """Move a project's records. The note goes last, so after a kill the next command goes on."""
    from ro.git import object_store
    from ro.snapshots import journal

    old = Path(noted.path)
    object_store.relocate_store(old, new)
    journal.relocate_journals(old, new)
    with store.transaction():
        for table in _TABLES:
            store.query(
                f"UPDATE OR IGNORE {table} SET project = ? WHERE project = ?",
                (os.fsencode(new), os.fsencode(old)),
            )
    _write_note(noted._replace(path=str(new)))
    _note_path(old).unlink()


def _has_snapshots(root: Path) -> bool:
    return (paths.state_path() / "snapshots" / files.hash_path(root)).is_dir()


def _note_path(root: Path) -> Path:
    return paths.state_path() / _NOTES / files.hash_path(root)


def _read_note(note: Path) -> FolderNote | None:
    try:
        return FolderNote(*json.loads(note.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _write_note(folder: FolderNote) -> None:
    paths.state_dir(_NOTES)
    files.write(_note_path(Path(folder.path)), json.dumps(folder).encode())
