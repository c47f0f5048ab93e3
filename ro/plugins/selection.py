"""Selecting a task's plugins: a few loaded whole, and the others offered for the model to open."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, templates
from ro.config import settings as keys
from ro.config.layers import Config
from ro.content import frontmatter, skill_file
from ro.errors import RoError
from ro.plugins import index, offer, ranking
from ro.plugins.offer import SkillOffer
from ro.plugins.term_index import TermIndex

NONE = "none"  # among the names, it turns off the choice by words


class SelectedPlugin(NamedTuple):
    """A loaded plugin as the prompt shows it."""

    name: str
    description: str
    folder: Path
    file: Path
    why: str  # shown by --dry-run
    body: str = ""


class PluginSelection(NamedTuple):
    loaded: list[SelectedPlugin]
    offer: SkillOffer
    notes: list[str]  # for the user


def select_plugins(config: Config, task: str, named: Iterable[str] = ()) -> PluginSelection:
    """Select the plugins for a task. The `named` ones always load; its words decide the others."""
    entries, notes = index.find_available(config.root)
    typed = [name.strip() for name in named]
    wanted = [name for name in typed if name.casefold() != NONE]
    requested = list(dict.fromkeys(_resolve_name(name, entries) for name in wanted))
    loaded = [
        _describe_plugin(name, entries[name], "named with --plugin")
        for name in requested
        if not entries[name].problem
    ]
    usable = {name: entry for name, entry in entries.items() if not (entry.manual or entry.problem)}
    offered = SkillOffer({})
    if usable and wanted == typed:
        matches, offered = _choose(config, task, usable, [plugin.name for plugin in loaded])
        loaded += matches
    return PluginSelection(_load_bodies(loaded, config[keys.PLUGINS_BUDGET], notes), offered, notes)


def _choose(
    config: Config, task: str, usable: offer.Skills, named: list[str]
) -> tuple[list[SelectedPlugin], SkillOffer]:
    """Return the plugins to load besides the `named` ones, and the offer of the rest."""
    others = {name: entry for name, entry in usable.items() if name not in named}
    cache_file = paths.state_dir("cache") / f"plugins-terms-{files.hash_path(config.root)}.txt"
    ranked = ranking.SkillRanking(task, TermIndex(usable, cache_file))
    loaded = []
    for match in ranked.list_confident(named)[: max(0, config[keys.PLUGINS_LOAD] - len(named))]:
        why = f"confident match on {', '.join(match.words[:8])}"
        loaded.append(_describe_plugin(match.name, others.pop(match.name), why))
    most = config[keys.PLUGINS_OFFER]
    if not most:
        return loaded, SkillOffer({})
    everything = offer.offer_all(others) if len(others) <= most else None
    if everything:
        return loaded, everything
    best = [name for name in ranked.list_plausible() if name in others]
    return loaded, offer.offer_best(config.root, best[:most], usable)


def _resolve_name(name: str, entries: Mapping[str, index.IndexedPlugin]) -> str:
    """Return the installed plugin that `name` means, in any letter case."""
    if name in entries:
        return name
    for known in entries:
        if known.casefold() == name.casefold():
            return known
    import difflib

    message = f"No plugin `{name}` is installed."
    close_matches = difflib.get_close_matches(name, entries, 1)
    if close_matches:
        message += f" Did you mean `{close_matches[0]}`?"
    raise RoError(f"{message}\nSee `ro plugin list` and `ro plugin search`.")


def _describe_plugin(name: str, entry: index.IndexedPlugin, why: str) -> SelectedPlugin:
    file = Path(entry.file)
    return SelectedPlugin(name, entry.description, file.parent, file, why)


def _load_bodies(
    plugins: list[SelectedPlugin], budget: int, notes: list[str]
) -> list[SelectedPlugin]:
    """Read each body. Short ones go in whole, and the long ones share the rest of the budget."""
    bodies: dict[SelectedPlugin, bytes] = {}
    for plugin in plugins:
        try:
            _, body = frontmatter.split(skill_file.read_checked_text(plugin.file))
            bodies[plugin] = (body or plugin.description).encode()
        except (ValueError, OSError) as error:
            notes.append(f"Plugin `{plugin.name}` is skipped: {error} ({plugin.folder}).")
    fitted: dict[SelectedPlugin, str] = {}
    for plugin in sorted(bodies, key=lambda plugin: len(bodies[plugin])):
        share = budget // (len(bodies) - len(fitted))
        fitted[plugin] = _truncate_body(bodies[plugin], share, plugin.file)
        budget -= min(len(bodies[plugin]), share)
    return [plugin._replace(body=fitted[plugin]) for plugin in bodies]


def _truncate_body(body: bytes, max_bytes: int, file: Path) -> str:
    """Cut a body that is too long at the end of a line, and say where the rest is."""
    if len(body) <= max_bytes:
        return body.decode()
    start = body[:max_bytes]
    whole_lines = start.rpartition(b"\n")[0] or start
    text = whole_lines.decode(errors="ignore").rstrip()
    return templates.render("prompts/skill_cut.md", start=text, file=file)
