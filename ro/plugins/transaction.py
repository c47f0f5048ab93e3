"""The one way in which installed plugins change: under a lock, and wholly or not at all."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths, trust
from ro.plugins import contents, host_links
from ro.plugins.storage import PluginPin, PluginStore
from ro.plugins.validate import StagedPlugin


class PluginTransaction:
    """Moves folders at once, and remembers how to move them back. `pins` is saved at the end."""

    def __init__(self, store: PluginStore, scratch: Path, rollback: contextlib.ExitStack) -> None:
        self.store = store
        self.pins = store.pins()
        self.notes: list[str] = []
        self._scratch = scratch
        self._rollback = rollback

    def put_plugin(self, plugin: StagedPlugin) -> None:
        """Install and pin a plugin, in place of any files that have its name."""
        pin = plugin.pin
        incoming = Path(tempfile.mkdtemp(dir=self._scratch))
        shutil.copytree(plugin.folder, incoming / "original")
        if self.store.root:
            # A project's plugins reach no host, so there is nothing to approve.
            pin = pin._replace(brings="")
        else:
            host_links.write_mended_copy(plugin.name, plugin.folder, incoming / "for-hosts")
        self.remove_files(plugin.name, pin.digest)
        folder = self.store.plugin_folder(plugin.name, pin)
        self._move(incoming / "original", folder)
        self._move(incoming / "for-hosts", host_links.mended_copy_path(folder))
        self.pins[plugin.name] = pin
        self.notes += plugin.notes

    def remove_files(self, name: str, incoming_digest: str = "") -> None:
        """Remove a plugin's files. If the user has edited them, they are kept elsewhere."""
        for folder in self._find_folders(name):
            self._discard(folder, is_edited=self._is_edited(folder, name, incoming_digest))
            # An edit made through a host's link lands in the hosts' copy.
            hosts_copy = host_links.mended_copy_path(folder)
            self._discard(hosts_copy, is_edited=host_links.is_edited(hosts_copy))

    def _find_folders(self, name: str) -> list[Path]:
        parents = [self.store.folder]
        if self.store.root:
            parents = list(self.store.folder.glob("[0-9a-f]*"))
        return [parent / name for parent in parents if os.path.lexists(parent / name)]

    def _is_edited(self, folder: Path, name: str, incoming_digest: str) -> bool:
        """Whether the folder holds neither what we put there nor what is about to replace it."""
        if folder.is_symlink():
            return False
        actual = contents.hash_folder(folder)
        if self.store.root:
            # A project's plugin is in a folder named after the digest that it was installed with.
            return not actual.startswith(folder.parent.name)
        if name in self.pins and actual == self.pins[name].digest:
            return False
        return actual != incoming_digest

    def _discard(self, folder: Path, is_edited: bool) -> None:
        unique = os.urandom(8).hex()
        if is_edited:
            kept_name = f"{folder.name}-{time.strftime('%Y%m%d')}-{unique[:6]}"
            kept = paths.data_dir() / "edited-plugins" / kept_name
            self.notes.append(f"`{folder.name}` had changes of yours. That copy is kept in {kept}.")
            self._move(folder, kept)
        else:
            self._move(folder, self._scratch / unique)

    def _move(self, old: Path, new: Path) -> None:
        if os.path.lexists(old):
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(old, new)
            self._rollback.callback(shutil.move, new, old)


@contextlib.contextmanager
def open_transaction(store: PluginStore) -> Iterator[PluginTransaction]:
    """Save the pins when the block ends, or move every folder back if it raises."""
    with files.locked("plugins"):
        store.folder.mkdir(parents=True, exist_ok=True)
        for left_by_a_crash in store.folder.glob(".change-*"):
            shutil.rmtree(left_by_a_crash, ignore_errors=True)
        with (
            tempfile.TemporaryDirectory(prefix=".change-", dir=store.folder) as scratch,
            contextlib.ExitStack() as rollback,
        ):
            transaction = PluginTransaction(store, Path(scratch), rollback)
            pins_before = dict(transaction.pins)
            yield transaction
            if transaction.pins != pins_before:
                _save_pins(store, transaction.pins)
            rollback.pop_all()


def _save_pins(store: PluginStore, pins: dict[str, PluginPin]) -> None:
    """Write the pins, and keep a project's trusted if they were.

    The user's own change needs no second yes, but it does not vouch for a stranger's pins.
    """
    if store.root is None or not trust.files_trusted(store.root, trust.PLUGIN_FILES):
        store.write_pins(pins)
        return
    store.write_pins(pins)
    item = trust.files_item(store.root, trust.PLUGIN_FILES)
    if item:
        trust.record_answer(store.root, [item], granted=True)
