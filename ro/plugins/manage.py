"""Installing and removing plugins, and linking the user's own into the hosts."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.content import library
from ro.errors import RoError
from ro.plugins import catalog, contents, host_links, index, sources, storage, validate
from ro.plugins.catalog import InstalledPlugin
from ro.plugins.fetch import FetchedSource, PluginFetcher
from ro.plugins.storage import PluginPin, PluginStore
from ro.plugins.transaction import PluginTransaction, open_transaction
from ro.plugins.validate import SkillCandidate, SkillPicker, StagedPlugin


class StoredPlugin(NamedTuple):
    store: PluginStore
    name: str


class LinkCallbacks(NamedTuple):
    """The steps of linking that belong to the layers above."""

    # Given a plugin's name and what it brings, says whether the user approves.
    approve: Callable[[str, str], bool]
    # Given the names of any new plugins, rewrites the hosts' links and returns notes.
    refresh: Callable[[Sequence[str]], list[str]]


def install_from_source(
    store: PluginStore,
    argument: str,
    *,
    ref: str,
    wanted: Sequence[str],
    pick: SkillPicker,
    callbacks: LinkCallbacks,
    skip_refused: bool = False,
) -> tuple[list[InstalledPlugin], list[str]]:
    """Fetch, check, install and link the skills that `argument` names. Returns them, and notes."""
    if not wanted and not ref and _awaits_approval(store, argument):
        names = [argument]
        notes = []
    else:
        with PluginFetcher() as fetcher:
            fetched, selected = _fetch_and_select(fetcher, argument.strip(), ref, wanted, pick)
            staged, refusals = _stage(store, fetcher, fetched, selected)
            if refusals and not (skip_refused and staged):
                advice = " --skip-refused installs the others." if staged else ""
                raise RoError("\n".join([*refusals, f"Nothing was installed.{advice}"]))
            notes = install_staged(store, staged) + refusals
            if validate.ALL_SKILLS in wanted:
                notes += filter(None, [fetched.explain_submodules()])
        names = [plugin.name for plugin in staged]
    if not store.root:
        notes += link_into_hosts(names, callbacks, are_new=True)
    return [plugin for plugin in catalog.list_stored(store) if plugin.name in names], notes


def install_staged(store: PluginStore, plugins: Sequence[StagedPlugin]) -> list[str]:
    """Install all of these plugins or none, and return notes."""
    with open_transaction(store) as transaction:
        for plugin in plugins:
            conflict = _find_conflict(store, transaction.pins, plugin)
            if conflict:
                raise RoError(f"{conflict}\nNothing was installed.")
            _install_one(transaction, plugin)
    return transaction.notes


def remove_plugins(
    root: Path, names: Sequence[str], in_project: bool, callbacks: LinkCallbacks
) -> tuple[list[StoredPlugin], list[str]]:
    """Remove plugins with their pins and links. Returns them, and notes."""
    plugins = list(dict.fromkeys(locate_plugin(root, name, in_project) for name in names))
    names_by_store: dict[PluginStore, list[str]] = {}
    for store, name in plugins:
        names_by_store.setdefault(store, []).append(name)
    notes = []
    for store, stored_names in names_by_store.items():
        with open_transaction(store) as transaction:
            for name in stored_names:
                transaction.remove_files(name)
                transaction.pins.pop(name, None)
        notes += transaction.notes
        if not store.root:
            notes += link_into_hosts([], callbacks)
    return plugins, notes


def link_into_hosts(
    names: Sequence[str], callbacks: LinkCallbacks, are_new: bool = False
) -> list[str]:
    """Bring the hosts' links up to date, and return notes that say which of `names` stay out."""
    pins = storage.user_store().pins()
    for name in names:
        pin = pins[name]
        if pin.brings and callbacks.approve(name, pin.brings):
            _record_approval(name, pin.digest)
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in host_links.find_unlinked_reasons().items():
        if reason and name in names:
            names_by_reason.setdefault(reason, []).append(name)
    notes = list(callbacks.refresh(names if are_new else ()))
    for reason, left_out in names_by_reason.items():
        notes.append(f"For ro only: {', '.join(left_out)}: {reason}.")
    return notes


def locate_plugin(root: Path, name: str, in_project: bool) -> StoredPlugin:
    """Find the store that has this plugin. Only names that we list are ever used as paths."""
    stores = [storage.project_store(root)]
    if not in_project:
        stores.insert(0, storage.user_store())
    for store in stores:
        known = set(store.pins())
        if not store.root:
            known.update(index.scan_folder(store.folder))
        for spelling in (name, name.lower()):
            if spelling in known:
                return StoredPlugin(store, spelling)
    if name in index.scan_project_folder(root):
        folder = root / "plugins" / name
        raise RoError(f"`{name}` is the project's own folder, {folder}. Edit or delete it there.")
    where = " in this project" if in_project else ""
    raise RoError(f"No plugin `{name}` is installed{where}. See `ro plugin list`.")


def _awaits_approval(store: PluginStore, name: str) -> bool:
    """Whether this is a plugin of the user's that lacks only their approval."""
    if store.root:
        return False
    pin = store.pins().get(name)
    return pin is not None and bool(pin.brings)


def _record_approval(name: str, digest: str) -> None:
    """Let the hosts have exactly these files, with all that they bring."""
    with open_transaction(storage.user_store()) as transaction:
        pin = transaction.pins.get(name)
        if pin and pin.digest == digest:
            transaction.pins[name] = pin._replace(brings="")


def _fetch_and_select(
    fetcher: PluginFetcher, argument: str, ref: str, wanted: Sequence[str], pick: SkillPicker
) -> tuple[FetchedSource, list[SkillCandidate]]:
    if "@" in argument and not sources.is_url(argument) and not os.path.exists(argument):
        argument, _, inline_ref = argument.rpartition("@")
        ref = ref or inline_ref
    registered = catalog.find_source(argument)
    source = registered or sources.parse_source(argument, Path.cwd())
    fetched = fetcher.open(source._replace(ref=ref.strip()))
    if wanted or not registered:
        return fetched, validate.select_skills(fetched, wanted, pick)

    # A name from the registry picks the skill of that name, and renames an only skill.
    def pick_by_registry_name(candidates: Sequence[SkillCandidate]) -> Sequence[str]:
        if validate.find_by_name(argument, candidates):
            return [argument]
        return pick(candidates)

    selected = validate.select_skills(fetched, (), pick_by_registry_name)
    if len(fetched.find_skills()) == 1:
        selected = [selected[0]._replace(name=argument)]
    return fetched, selected


def _stage(
    store: PluginStore,
    fetcher: PluginFetcher,
    fetched: FetchedSource,
    selected: Sequence[SkillCandidate],
) -> tuple[list[StagedPlugin], list[str]]:
    """Return the skills that this store can take, and why each of the others is refused."""
    staged, refusals = validate.stage_skills(fetcher, fetched, selected)
    pins = store.pins()
    accepted = []
    for plugin in staged:
        if store.root:
            plugin = _make_portable(plugin, store.root)
        conflict = _find_conflict(store, pins, plugin)
        if conflict:
            refusals.append(conflict)
        else:
            accepted.append(plugin)
    return accepted, refusals


def _make_portable(plugin: StagedPlugin, root: Path) -> StagedPlugin:
    """Make a project's pin mean the same on a teammate's machine, or warn that it cannot."""
    source = plugin.pin.source
    if os.path.isabs(source) and files.is_inside(Path(source), root):
        pin = plugin.pin._replace(source=f"./{os.path.relpath(source, root)}", commit="")
        return plugin._replace(pin=pin)
    if source.startswith(("/", "file:")):
        note = (
            f"`{plugin.name}` comes from this machine: "
            f"teammates can sync it only if they have {source} too."
        )
        return plugin._replace(notes=[*plugin.notes, note])
    return plugin


def _find_conflict(store: PluginStore, pins: Mapping[str, PluginPin], plugin: StagedPlugin) -> str:
    """Say what other content has a plugin's name, or return "". Installing replaces nothing."""
    name = plugin.name
    new = plugin.pin
    if not store.root and name in map(str.casefold, library.list_names("skills")):
        return f"`{name}` is the name of one of ro's own skills. Install it with --project."
    old = pins.get(name)
    if old:
        return "" if old.digest == new.digest else _explain_clash(store, name, old, new)
    folder = store.plugin_folder(name, new)
    if os.path.lexists(folder) and contents.hash_folder(folder) != new.digest:
        return f"{folder} exists, and ro did not put it there."
    return ""


def _install_one(transaction: PluginTransaction, plugin: StagedPlugin) -> None:
    old = transaction.pins.get(plugin.name)
    if old and transaction.store.plugin_folder(plugin.name, old).is_dir():
        # The same files, which now follow this source.
        transaction.pins[plugin.name] = plugin.pin._replace(brings=old.brings)
        transaction.notes.append(f"`{plugin.name}` was installed already.")
    else:
        transaction.put_plugin(plugin)


def _explain_clash(store: PluginStore, name: str, old: PluginPin, new: PluginPin) -> str:
    arguments = f"{name} --project" if store.root else name
    if old.source != new.source or old.path != new.path:
        return (
            f"A different `{name}` is installed already, from {old.source}. "
            f"To replace it, first run `ro plugin remove {arguments}`."
        )
    if new.ref != old.ref:
        arguments += f" --ref '{new.ref or 'HEAD'}'"
    return (
        f"Another version of `{name}` is installed. "
        f"`ro plugin update {arguments}` shows the change."
    )
