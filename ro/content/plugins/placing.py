"""The one way in which a shelf changes: under a lock, and wholly or not at all."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths
from ro.config import trust
from ro.content.plugins import contents, hosts
from ro.content.plugins.staging import Staged
from ro.content.shelves import Shelf


class Change:
    """Moves folders at once, and remembers how to move them back. `pins` is saved at the end."""

    def __init__(self, shelf: Shelf, scratch: Path, undo: contextlib.ExitStack) -> None:
        self.shelf, self._scratch, self._undo = shelf, scratch, undo
        self.pins = shelf.pins()
        self.notes: list[str] = []

    def put(self, plugin: Staged) -> None:
        pin = (
            plugin.pin._replace(brings="") if self.shelf.root else plugin.pin
        )  # a project's reach no host
        folder, arriving = (
            self.shelf.folder_of(plugin.name, pin),
            Path(tempfile.mkdtemp(dir=self._scratch)),
        )
        shutil.copytree(plugin.folder, arriving / "own")
        if not self.shelf.root:
            hosts.write_mended(plugin.name, plugin.folder, arriving / "mended")
        self.clear(plugin.name, plugin.pin.digest)
        self._move(arriving / "own", folder)
        self._move(arriving / "mended", hosts.mended_place(folder))
        self.pins[plugin.name] = pin
        self.notes += plugin.notes

    def clear(self, name: str, arriving_digest: str = "") -> None:
        """Take a plugin's files away. If they are not the ones that we put there, they are kept elsewhere."""
        pin = self.pins.get(name)
        for folder in self._folders(name):
            # A project's folder is named after the digest of what we put in it.
            ours = (
                (folder.parent.name,)
                if self.shelf.root
                else (pin.digest if pin else "", arriving_digest)
            )
            is_ours = folder.is_symlink() or contents.digest(folder).startswith(
                tuple(filter(None, ours))
            )
            self._take_away(folder, keep=not is_ours)
            mended = hosts.mended_place(
                folder
            )  # which is what an edit through a host's link changes
            self._take_away(mended, keep=hosts.is_edited(mended))

    def _folders(self, name: str) -> list[Path]:
        places = self.shelf.folder.glob("[0-9a-f]*") if self.shelf.root else [self.shelf.folder]
        return [place / name for place in places if os.path.lexists(place / name)]

    def _take_away(self, folder: Path, keep: bool) -> None:
        place = self._scratch / os.urandom(8).hex()
        if keep:
            place = (
                paths.data_dir()
                / "edited-plugins"
                / f"{folder.name}-{time.strftime('%Y%m%d')}-{place.name[:6]}"
            )
            self.notes.append(
                f"`{folder.name}` had changes of yours. That copy is kept in {place}."
            )
        self._move(folder, place)

    def _move(self, old: Path, new: Path) -> None:
        if os.path.lexists(old):
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(old, new)
            self._undo.callback(shutil.move, new, old)


@contextlib.contextmanager
def changing(shelf: Shelf) -> Iterator[Change]:
    with files.locked("plugins"):
        shelf.folder.mkdir(parents=True, exist_ok=True)
        for left_by_a_crash in shelf.folder.glob(".change-*"):
            shutil.rmtree(left_by_a_crash, ignore_errors=True)
        with (
            tempfile.TemporaryDirectory(prefix=".change-", dir=shelf.folder) as scratch,
            contextlib.ExitStack() as undo,
        ):
            change = Change(shelf, Path(scratch), undo)
            before = dict(change.pins)
            yield change
            if change.pins != before:
                _save(change)
            undo.pop_all()


def _save(change: Change) -> None:
    """The user's own change to trusted pins needs no second yes. It does not vouch for a stranger's pins."""
    root = change.shelf.root
    was_trusted = root and trust.files_trusted(root, "plugins")
    change.shelf.save(change.pins)
    if root and was_trusted and (item := trust.files_item(root, "plugins")):
        trust.record(root, [item], granted=True)
