"""Moving pins to what their sources have now, and fetching the files that a project pins."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ro import trust
from ro.errors import FAILED, RoError
from ro.plugins import contents, manage, sources, storage, validate
from ro.plugins.fetch import PluginFetcher
from ro.plugins.manage import LinkCallbacks, StoredPlugin
from ro.plugins.storage import PluginPin, PluginStore
from ro.plugins.transaction import open_transaction
from ro.plugins.validate import StagedPlugin


class PendingUpdate(NamedTuple):
    """What a plugin's source has now, staged and not yet installed."""

    store: PluginStore
    old: PluginPin
    new: StagedPlugin
    diff: str  # "" if the files are the same


class UpdateResult(NamedTuple):
    name: str
    status: Literal["current", "available", "updated"]
    commit: str
    diff: str


class UpdateFailure(NamedTuple):
    name: str
    status: Literal["failed"]
    error: str


def find_plugins_to_update(
    root: Path, names: Sequence[str], in_project: bool
) -> list[StoredPlugin]:
    """Return the plugins named, or else all that the user, or the project, has pinned."""
    if names:
        return [manage.locate_plugin(root, name, in_project) for name in names]
    store = storage.project_store(root) if in_project else storage.user_store()
    return [StoredPlugin(store, name) for name in store.pins()]


def update_plugins(
    plugins: Sequence[StoredPlugin],
    *,
    ref: str | None,
    dry_run: bool,
    show: Callable[[PendingUpdate], None],
    confirm: Callable[[str], bool],
    callbacks: LinkCallbacks,
) -> tuple[list[UpdateResult | UpdateFailure], list[str]]:
    """Show each plugin's changes and install those confirmed. Returns the outcomes, and notes.

    Among several plugins, one whose source fails does not stop the others.
    """
    outcomes: list[UpdateResult | UpdateFailure] = []
    notes = []
    with PluginFetcher() as fetcher:
        for store, name in plugins:
            try:
                pending = _fetch_update(fetcher, store, name, ref)
            except RoError as error:
                if len(plugins) == 1:
                    raise
                outcomes.append(UpdateFailure(name, "failed", str(error)))
                notes.append(f"`{name}`: {error}")
                continue
            if not pending.diff:
                if not dry_run:
                    notes += _apply_update(pending)  # it may follow a new ref
                outcomes.append(UpdateResult(name, "current", pending.old.commit, diff=""))
                continue
            show(pending)
            result = UpdateResult(name, "available", pending.new.pin.commit, pending.diff)
            if not dry_run and confirm(name):
                notes += _apply_update(pending)
                if not store.root:
                    notes += manage.link_into_hosts([name], callbacks)
                result = result._replace(status="updated")
            outcomes.append(result)
    return outcomes, notes


def sync_project(root: Path) -> tuple[list[str], list[str]]:
    """Fetch the files that the project pins, where we lack them. Returns the names, and notes."""
    store = storage.project_store(root)
    pins = store.pins()
    _require_trust(store)
    with PluginFetcher() as fetcher:
        staged = []
        for name, pin in pins.items():
            if contents.hash_folder(store.plugin_folder(name, pin)) == pin.digest:
                continue
            plugin = _fetch_pinned(fetcher, store, name, pin)
            if plugin.pin.digest != pin.digest:
                raise RoError(
                    f"`{name}` in {pin.source} is not what {store.record} pins. "
                    "Nothing was changed.\n"
                    f"`ro plugin update {name} --project` shows what is there now.",
                    FAILED,
                )
            staged.append(plugin._replace(pin=pin))
        if not staged:
            return [], []
        with open_transaction(store) as transaction:
            if transaction.pins != pins:
                raise RoError(f"{store.record} changed meanwhile. Run the sync again.", FAILED)
            for plugin in staged:
                transaction.put_plugin(plugin)
    return [plugin.name for plugin in staged], transaction.notes


def _fetch_update(
    fetcher: PluginFetcher, store: PluginStore, name: str, ref: str | None
) -> PendingUpdate:
    """Find what following `ref`, or else the pin's own, would change."""
    old = store.pins().get(name)
    if old is None:
        raise RoError(f"`{name}` was put in place by hand, so it has no source to update from.")
    _require_trust(store)
    if ref is None:
        ref = old.ref
    new = _fetch_pinned(fetcher, store, name, old._replace(ref=ref, commit=""))
    folder = store.plugin_folder(name, old)
    if new.pin.digest == old.digest and folder.is_dir():
        return PendingUpdate(store, old, new, diff="")
    diff = contents.diff_folders(folder, new.folder) or "Your copy has this change."
    return PendingUpdate(store, old, new, diff)


def _apply_update(pending: PendingUpdate) -> list[str]:
    """Install an update, and return notes. New files need a new approval for what they bring."""
    name = pending.new.name
    with open_transaction(pending.store) as transaction:
        if transaction.pins.get(name) != pending.old:
            raise RoError(f"`{name}` changed meanwhile. Run the update again.", FAILED)
        if pending.diff:
            transaction.put_plugin(pending.new)
        elif pending.new.pin.ref != pending.old.ref:
            transaction.pins[name] = pending.new.pin._replace(brings=pending.old.brings)
    return transaction.notes


def _require_trust(store: PluginStore) -> None:
    if store.root and not trust.files_trusted(store.root, trust.PLUGIN_FILES):
        raise RoError(
            f"The pins in {store.record} are not trusted.\nRead them, then run `ro trust`."
        )


def _fetch_pinned(
    fetcher: PluginFetcher, store: PluginStore, name: str, pin: PluginPin
) -> StagedPlugin:
    """Stage what a pin names: its commit if it has one, and otherwise its ref."""
    location = pin.source
    if store.root and location.startswith("."):
        location = str((store.root / location).resolve())
    fetched = fetcher.open(sources.PluginSource(location, pin.path, pin.ref), pin.commit)
    if fetched.find_skills()[0] != fetched.folder:
        raise RoError(f"{pin.source} no longer has `{name}` at `{pin.path or '.'}`.", FAILED)
    plugin = validate.stage_skill(fetcher, fetched, fetched.source.path, name)
    new_pin = plugin.pin
    if fetched.source.location == location:
        new_pin = new_pin._replace(source=pin.source)  # a relative source stays relative
    return plugin._replace(name=name, pin=new_pin)
