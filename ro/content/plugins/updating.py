"""Moving a pin to what its source has now, and getting the bytes that a project's pins name."""

from pathlib import Path
from typing import NamedTuple

from ro.config import trust
from ro.content import shelves
from ro.content.plugins import contents, placing, sources, staging
from ro.content.plugins.fetching import Fetcher
from ro.content.plugins.staging import Staged
from ro.content.shelves import Pin, Shelf
from ro.errors import FAILED, RoError


class Update(NamedTuple):
    shelf: Shelf
    old: Pin
    new: Staged
    diff: str  # "" if the files are the same


def look(fetcher: Fetcher, shelf: Shelf, name: str, ref: str | None = None) -> Update:
    """What following the pin's ref, or this new one, would change."""
    old = shelf.pins().get(name)
    if old is None:
        raise RoError(f"`{name}` was put in place by hand, so it has no source to update from.")
    _require_trust(shelf)
    new = _fetch(fetcher, shelf, name, old._replace(ref=old.ref if ref is None else ref, commit=""))
    folder = shelf.folder_of(name, old)
    unchanged = new.pin.digest == old.digest and folder.is_dir()
    return Update(
        shelf,
        old,
        new,
        "" if unchanged else contents.diff(folder, new.folder) or "Your copy has this change.",
    )


def take(update: Update) -> list[str]:
    """Agreement to hooks and the like was for the old files, so new ones need it again."""
    name = update.new.name
    with placing.changing(update.shelf) as change:
        if change.pins.get(name) != update.old:
            raise RoError(f"`{name}` changed meanwhile. Run the update again.", FAILED)
        if update.diff:
            change.put(update.new)
        elif update.new.pin.ref != update.old.ref:
            change.pins[name] = update.new.pin._replace(brings=update.old.brings)
    return change.notes


def sync(fetcher: Fetcher, root: Path) -> tuple[list[str], list[str]]:
    """The names that had to be fetched, and notes."""
    shelf = shelves.projects(root)
    pins, staged = shelf.pins(), []
    _require_trust(shelf)
    for name, pin in pins.items():
        if contents.digest(shelf.folder_of(name, pin)) != pin.digest:
            plugin = _fetch(fetcher, shelf, name, pin)
            if plugin.pin.digest != pin.digest:
                raise RoError(
                    f"`{name}` in {pin.source} is not what {shelf.record} pins. Nothing was changed.\n"
                    f"`ro plugin update {name} --project` shows what is there now.",
                    FAILED,
                )
            staged.append(plugin._replace(pin=pin))
    if not staged:
        return [], []
    with placing.changing(shelf) as change:
        if change.pins != pins:
            raise RoError(f"{shelf.record} changed meanwhile. Run the sync again.", FAILED)
        for plugin in staged:
            change.put(plugin)
    return [plugin.name for plugin in staged], change.notes


def _require_trust(shelf: Shelf) -> None:
    if shelf.root and not trust.files_trusted(shelf.root, "plugins"):
        raise RoError(
            f"The pins in {shelf.record} are not trusted.\nRead them, then run `ro trust`."
        )


def _fetch(fetcher: Fetcher, shelf: Shelf, name: str, pin: Pin) -> Staged:
    location = (
        str((shelf.root / pin.source).resolve())
        if shelf.root and pin.source.startswith(".")
        else pin.source
    )
    tree = fetcher.open(sources.Source(location, pin.path, pin.ref), pin.commit)
    if tree.skills()[0] != tree.folder:
        raise RoError(f"{pin.source} no longer has `{name}` at `{pin.path or '.'}`.", FAILED)
    plugin = staging.stage(fetcher, tree, tree.source.path, name)._replace(name=name)
    return (
        plugin._replace(pin=plugin.pin._replace(source=pin.source))
        if tree.source.location == location
        else plugin
    )
