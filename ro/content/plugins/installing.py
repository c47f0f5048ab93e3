"""Installing and removing plugins."""

import os
from collections.abc import Sequence
from pathlib import Path

from ro import files
from ro.content import index, library, shelves
from ro.content.plugins import contents, placing, registry, sources, staging
from ro.content.plugins.fetching import Fetcher
from ro.content.plugins.staging import Staged
from ro.content.shelves import Shelf
from ro.errors import RoError


def prepare(
    fetcher: Fetcher, what: str, ref: str, wanted: Sequence[str], pick: staging.Picker
) -> list[Staged]:
    """Fetch and check the skills that `what` stands for."""
    if "@" in what and not sources.is_url(what) and not os.path.exists(what):
        what, _, written_ref = what.rpartition("@")
        ref = ref or written_ref
    listed = registry.find(what)
    source = listed or sources.parse(what, Path.cwd())
    tree = fetcher.open(source._replace(ref=ref.strip()))
    if not listed or wanted:
        return staging.stage_all(fetcher, tree, staging.select(tree, wanted, pick))

    def by_the_entrys_name(found: Sequence[staging.Candidate]) -> Sequence[str]:
        return [what] if staging.called(what, found) else pick(found)

    chosen = staging.select(tree, (), by_the_entrys_name)
    if len(tree.skills()) == 1:
        chosen = [chosen[0]._replace(name=what)]
    return staging.stage_all(fetcher, tree, chosen)


def install(shelf: Shelf, plugins: Sequence[Staged]) -> list[str]:
    """All of them or none. Returns notes."""
    reserved = {name.casefold() for name in library.names("skills")}
    with placing.changing(shelf) as change:
        for plugin in plugins:
            if not shelf.root and plugin.name in reserved:
                raise RoError(
                    f"`{plugin.name}` is the name of one of ro's own skills. Nothing was installed.\n"
                    "Leave it out with --skill, or install it with --project."
                )
            plugin = _portable(plugin, shelf.root) if shelf.root else plugin
            if _is_in_place(change, plugin):
                change.notes.append(f"`{plugin.name}` was installed already.")
            else:
                change.put(plugin)
    return change.notes


def agree(name: str, digest: str) -> None:
    """Let the hosts have exactly these files, with all that they bring."""
    with placing.changing(shelves.users()) as change:
        if (pin := change.pins.get(name)) and pin.digest == digest:
            change.pins[name] = pin._replace(brings="")


def remove(shelf: Shelf, names: Sequence[str]) -> list[str]:
    with placing.changing(shelf) as change:
        for name in names:
            change.clear(name)
            change.pins.pop(name, None)
    return change.notes


def locate(root: Path, name: str, in_project: bool) -> tuple[Shelf, str]:
    """The shelf that has this plugin, and its name there. Only names that we list are ever used as paths."""
    user, project = shelves.users(), shelves.projects(root)
    for shelf in [project] if in_project else [user, project]:
        known = [*shelf.pins(), *(() if shelf.root else index.scan(shelf.folder))]
        if match := [each for each in known if each == name] or [
            each for each in known if each == name.lower()
        ]:
            return shelf, match[0]
    if name in index.scan(root / "plugins", inside=root):
        raise RoError(
            f"`{name}` is the project's own folder, {root / 'plugins' / name}. Edit or delete it there."
        )
    raise RoError(
        f"No plugin `{name}` is installed{' in this project' * in_project}. See `ro plugin list`."
    )


def _portable(plugin: Staged, root: Path) -> Staged:
    """A project's pin should mean the same on a teammate's machine."""
    source = plugin.pin.source
    if os.path.isabs(source) and files.is_inside(Path(source), root):
        return plugin._replace(
            pin=plugin.pin._replace(source=f"./{os.path.relpath(source, root)}", commit="")
        )
    if source.startswith(("/", "file:")):
        note = f"`{plugin.name}` comes from this machine: teammates can sync it only if they have {source} too."
        return plugin._replace(notes=[*plugin.notes, note])
    return plugin


def _is_in_place(change: placing.Change, plugin: Staged) -> bool:
    """Raises if other content has the name: installing never replaces anything."""
    name, new = plugin.name, plugin.pin
    old, folder = change.pins.get(name), change.shelf.folder_of(name, new)
    if not old:
        if os.path.lexists(folder) and contents.digest(folder) != new.digest:
            raise RoError(f"{folder} exists, and ro did not put it there. Nothing was installed.")
        return False
    if old.digest == new.digest:
        change.pins[name] = new._replace(
            brings=old.brings
        )  # the same files, now followed from here
        return folder.is_dir()
    flag = " --project" * bool(change.shelf.root)
    if (old.source, old.path) == (new.source, new.path):
        ref = f" --ref '{new.ref or 'HEAD'}'" * (new.ref != old.ref)
        raise RoError(
            f"Another version of `{name}` is installed.\n`ro plugin update {name}{flag}{ref}` shows the change."
        )
    raise RoError(
        f"A different `{name}` is installed already, from {old.source}. Nothing was installed.\n"
        f"To replace it, first run `ro plugin remove {name}{flag}`."
    )
