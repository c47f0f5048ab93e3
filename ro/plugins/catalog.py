"""The registry of plugins by name, and what `ro plugin list` and `ro plugin search` show.

The registry is a file that we ship, with the user's own file on top.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from ro import files, paths
from ro.content import skill_file
from ro.errors import RoError
from ro.plugins import host_links, index, ranking, sources, storage
from ro.plugins.storage import PluginPin, PluginStore

REGISTRY_FILE = "plugin-registry.json"

# In the project's plugins/ folder, in its .ro/plugins.json, or the user's own.
PluginScope = Literal["project", "pinned", "user"]


class PluginSearchResult(NamedTuple):
    name: str
    source: str
    description: str
    installed: bool


class InstalledPlugin(NamedTuple):
    """A row of `ro plugin list`."""

    name: str
    source: str
    commit: str | None
    path: str
    scope: PluginScope
    ref: str = ""
    for_chats: bool = False  # the hosts have it too
    note: str = ""


class _RegistryEntry(NamedTuple):
    source: str
    base: Path  # where a relative source starts from


def user_registry_file() -> Path:
    return paths.config_dir() / REGISTRY_FILE


def read_registry(file: Path) -> dict[str, str]:
    """Read a registry file, which is one flat object from name to source."""
    if not file.exists():
        return {}
    try:
        content = storage.read_limited(file)
        if not content.strip():
            return {}
        entries = json.loads(content)
        if not isinstance(entries, dict) or not all(isinstance(v, str) for v in entries.values()):
            raise ValueError('expected one object of "name": "URL" pairs')
    except (ValueError, RecursionError) as error:
        raise RoError(f"Cannot use {file}: {error}.") from error
    return entries


def add_to_registry(entries: dict[str, str]) -> None:
    """Add names and their sources to the user's registry."""
    merged = read_registry(user_registry_file()) | entries
    files.write(
        user_registry_file(), f"{json.dumps(merged, indent=2, ensure_ascii=False)}\n".encode()
    )


def find_source(name: str) -> sources.PluginSource | None:
    """Return the source that the registry has for this name."""
    entry = _load_entries().get(name.casefold())
    if entry is None or not entry.source:
        return None
    return sources.parse_source(entry.source, entry.base)


def search_plugins(root: Path, words: Iterable[str]) -> list[PluginSearchResult]:
    """Return the registry's entries and the installed plugins that mention every word."""
    installed, _ = index.find_available(root)
    results = {
        name: PluginSearchResult(name, "", plugin.description, installed=True)
        for name, plugin in installed.items()
    }
    for name, entry in _load_entries().items():
        listed = _describe_entry(name, entry)
        results[name] = results.get(name, listed)._replace(source=listed.source)
    prefixes = [_cut_ending(word) for word in " ".join(words).casefold().split()]
    matches = []
    for result in results.values():
        text = f"{result.name} {result.source} {result.description}".casefold()
        if all(prefix in text for prefix in prefixes):
            matches.append(result)
    return sorted(matches)


def list_installed(root: Path) -> tuple[list[InstalledPlugin], list[str]]:
    """Return all plugins, the project's first, even if broken, missing or overruled; and notes."""
    plugins = [
        _describe_unpinned(name, entry, "project")
        for name, entry in index.scan_project_folder(root).items()
    ]
    notes = []
    for store in (storage.project_store(root), storage.user_store()):
        try:
            stored = list_stored(store)
        except RoError as error:
            notes.append(str(error))
            continue
        taken_names = {plugin.name for plugin in plugins}
        for plugin in stored:
            if plugin.name in taken_names:
                plugin = plugin._replace(note="the project's wins here")
            plugins.append(plugin)
    return plugins, notes


def list_stored(store: PluginStore) -> list[InstalledPlugin]:
    """Return the plugins of one store, sorted by name."""
    plugins = _list_project_store(store) if store.root else _list_user_store(store)
    return sorted(plugins, key=lambda plugin: plugin.name)


def _list_project_store(store: PluginStore) -> list[InstalledPlugin]:
    plugins = []
    for name, pin in store.pins().items():
        plugin = _describe_pinned(store, name, pin, "pinned")
        if not os.path.isdir(plugin.path):
            plugin = plugin._replace(note="run `ro plugin sync`")
        plugins.append(plugin)
    return plugins


def _list_user_store(store: PluginStore) -> list[InstalledPlugin]:
    pins = store.pins()
    reasons = host_links.find_unlinked_reasons()
    plugins = [
        _describe_unpinned(name, entry, "user")
        for name, entry in index.scan_folder(store.folder).items()
        if name not in pins
    ]
    for name, pin in pins.items():
        reason = reasons.get(name, "")
        if not reason and not host_links.is_linked(name):
            reason = "no host has it; see `ro doctor`"
        plugin = _describe_pinned(store, name, pin, "user")
        plugins.append(plugin._replace(for_chats=not reason, note=reason))
    return plugins


def _describe_pinned(
    store: PluginStore, name: str, pin: PluginPin, scope: PluginScope
) -> InstalledPlugin:
    folder = str(store.plugin_folder(name, pin))
    return InstalledPlugin(name, pin.source, pin.commit or None, folder, scope, pin.ref)


def _describe_unpinned(
    name: str, entry: index.IndexedPlugin, scope: PluginScope
) -> InstalledPlugin:
    """Describe a plugin that was put in place by hand, and so is its own source."""
    folder = os.path.dirname(entry.file)
    return InstalledPlugin(name, folder, None, folder, scope, note=entry.problem)


def _describe_entry(name: str, entry: _RegistryEntry) -> PluginSearchResult:
    """Describe a registry's entry. Without the network, only a built-in one has a description."""
    if entry.base == sources.built_in_folder() and not sources.is_url(entry.source):
        description = skill_file.read_metadata(
            entry.base / entry.source / skill_file.FILE
        ).description
        return PluginSearchResult(name, sources.BUILT_IN, description, installed=False)
    return PluginSearchResult(name, sources.strip_credentials(entry.source), "", installed=False)


def _cut_ending(word: str) -> str:
    """Return what the word's forms share, so that "debugging" finds "debug"."""
    stem = ranking.extract_terms(word, "").name_terms.removesuffix("i")  # "query" becomes "queri"
    if word.isalpha() and len(stem) > 3 and word.startswith(stem):
        return stem
    return word


def _load_entries() -> dict[str, _RegistryEntry]:
    entries = {}
    for file in (sources.built_in_folder() / REGISTRY_FILE, user_registry_file()):
        for name, source in read_registry(file).items():
            entries[name.casefold()] = _RegistryEntry(source.strip(), file.parent)
    return entries
