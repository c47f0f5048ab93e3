"""Following a project that was renamed or moved, so that its runs, snapshots, findings and plans go with it.

Records are kept by path. A note for each path says which folder it meant.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, store
from ro.workspace import identity

_NOTES = "projects"
_TABLES = ("runs", "works", "findings", "plans", "skips")
_AWAY = "(moved or deleted {})"


class Folder(NamedTuple):
    path: str
    device: int
    inode: int
    born: int
    origin: (
        str  # the first line of git's log of HEAD, which a copy shares and a fresh clone does not
    )


def follow(root: Path, is_in_use: bool = False) -> None:
    """Make the records under this path those of the folder that is there now.

    A folder that has no records, and is not `is_in_use` for a new one, is not noted.
    """
    now, noted = _examine(root), _read(_note(root))
    if noted == now or not (noted or is_in_use or _has_snapshots(root) or _earlier_self(now)):
        return
    with files.locked(_NOTES):
        noted = _read(_note(root))
        if noted and not _is_same(noted, now):
            _relocate(noted, Path(f"{root} {_AWAY.format(os.urandom(2).hex())}"))
            noted = None
        if not noted and (earlier := _earlier_self(now)):
            _relocate(earlier, root)
        _write(now if noted else _settled(root))


def _examine(root: Path) -> Folder:
    status, origin = os.stat(root), b""
    with suppress(OSError), open(root / ".git/logs/HEAD", "rb") as log:
        origin = log.readline(1000)
    born = identity.born(root, status)
    return Folder(
        str(root),
        status.st_dev,
        status.st_ino,
        born,
        files.key_for(Path(origin.hex())) if origin else "",
    )


def _settled(root: Path) -> Folder:
    """In a container, a folder of the image is made anew at the first write. This brings that about."""
    with suppress(OSError):
        os.chown(root, -1, -1)
    return _examine(root)


def _is_same(noted: Folder, now: Folder) -> bool:
    is_one_disk = noted.device == now.device
    if noted.born and now.born:
        if (noted.inode, noted.born) == (now.inode, now.born):
            return True
        if is_one_disk:
            return (
                bool(now.origin) and noted._replace(born=now.born) == now
            )  # restored in place, as from a backup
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


def _earlier_self(now: Folder) -> Folder | None:
    """The note of this folder under a path that it has left. The original of a copy has not left."""
    notes = filter(None, map(_read, (paths.state_path() / _NOTES).glob("[!.]*")))
    found = [
        noted
        for noted in notes
        if noted.path != now.path and _is_same(noted, now) and _has_left(noted)
    ]
    return max(found, key=lambda noted: noted.inode == now.inode, default=None)


def _has_left(noted: Folder) -> bool:
    path = Path(noted.path)
    try:
        return path.resolve() != path or not _is_same(noted, _examine(path))
    except OSError:
        return True


def _relocate(noted: Folder, new: Path) -> None:
    """The note moves last, so a kill leaves work that the next command takes up."""
    from ro.workspace import journal, shadow

    old = Path(noted.path)
    shadow.relocate(old, new)
    journal.relocate(old, new)
    with store.transaction():
        for table in _TABLES:
            store.query(
                f"UPDATE OR IGNORE {table} SET project = ? WHERE project = ?",
                (os.fsencode(new), os.fsencode(old)),
            )
    _write(noted._replace(path=str(new)))
    _note(old).unlink()


def _has_snapshots(root: Path) -> bool:
    return (paths.state_path() / "snapshots" / files.key_for(root)).is_dir()


def _note(root: Path) -> Path:
    return paths.state_path() / _NOTES / files.key_for(root)


def _read(note: Path) -> Folder | None:
    try:
        return Folder(*json.loads(note.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _write(folder: Folder) -> None:
    paths.state_dir(_NOTES)
    files.write(_note(Path(folder.path)), json.dumps(folder).encode())
