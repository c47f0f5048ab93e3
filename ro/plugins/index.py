"""Finding the plugins that a project can use. What is read is cached until its `stat` changes."""

import contextlib
import marshal
import os
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ro import __version__, files, paths
from ro.content import skill_file
from ro.errors import RoError
from ro.plugins import ranking, storage

# The cache holds entries as tuples, so raise the number when their fields change. It is read
# before every task, and marshal loads several times faster than JSON.
FORMAT = f"{__version__}/3"


class IndexedPlugin(NamedTuple):
    """What selecting a plugin needs to know from its SKILL.md."""

    file: str
    stamp: tuple[int, ...]  # changes when the file or Codex's policy beside it does
    problem: str = ""  # why the plugin cannot be used
    description: str = ""
    manual: bool = False
    name_terms: str = ""
    description_terms: str = ""


def find_available(root: Path) -> tuple[dict[str, IndexedPlugin], list[str]]:
    """Return the plugins by name, and notes for the user.

    The project's plugins/ folder wins over its pins, and those over the user's own. A broken
    plugin hides no other.
    """
    found: dict[str, IndexedPlugin] = {}
    pinned, notes = _scan_pinned(root)
    for entries in (scan_folder(storage.user_store().folder), pinned, scan_project_folder(root)):
        for name, entry in entries.items():
            if entry.problem:
                folder = os.path.dirname(entry.file)
                notes.append(f"Plugin `{name}` is skipped: {entry.problem} ({folder}).")
                found.setdefault(name, entry)
            else:
                found[name] = entry
    return found, notes


def scan_project_folder(root: Path) -> dict[str, IndexedPlugin]:
    """Return the skills that the project keeps in its own plugins/ folder."""
    return scan_folder(root / "plugins", inside=root)


def scan_folder(parent: Path, inside: Path | None = None) -> dict[str, IndexedPlugin]:
    """Return the skills directly below `parent`. One that links out of `inside` has a problem."""
    try:
        with os.scandir(os.path.realpath(parent)) as listing:
            items = [item for item in listing if item.name[0] != "." and not item.is_file()]
    except OSError:
        return {}
    if not items:
        return {}
    folders = {}
    for item in sorted(items, key=attrgetter("name")):
        folders[item.name] = os.path.realpath(item) if item.is_symlink() else item.path
    return _read_through_cache(parent, folders, inside)


def _scan_pinned(root: Path) -> tuple[dict[str, IndexedPlugin], list[str]]:
    if not os.path.exists(root / storage.PROJECT_RECORD):
        return {}, []
    store = storage.project_store(root)
    try:
        pins = store.pins()
    except (RoError, OSError) as error:
        return {}, [str(error)]
    folders = {name: str(store.plugin_folder(name, pin)) for name, pin in pins.items()}
    entries = _read_through_cache(store.folder, folders)
    missing = ", ".join(name for name in pins if name not in entries)
    if missing:
        note = f"This project pins plugins that are not here: {missing}. Run `ro plugin sync`."
        return entries, [note]
    return entries, []


def _read_through_cache(
    parent: Path, folders: dict[str, str], inside: Path | None = None
) -> dict[str, IndexedPlugin]:
    cache_file = paths.state_dir("cache") / f"plugins-{files.hash_path(parent)}.bin"
    cached = _load_cache(cache_file)
    entries = {}
    for name, folder in folders.items():
        entry = cached.get(name)
        if not entry or not _is_current(entry, folder):
            entry = _read_entry(name, Path(folder), inside)
        if entry:
            entries[name] = entry
    if entries != cached:
        rows = {name: tuple(entry) for name, entry in entries.items()}
        with contextlib.suppress(OSError, RoError):  # a full disk costs time, not the run
            files.write(cache_file, marshal.dumps({FORMAT: rows}))
    return entries


def _load_cache(cache_file: Path) -> dict[str, IndexedPlugin]:
    try:
        rows = marshal.loads(cache_file.read_bytes())[FORMAT]
        return {name: IndexedPlugin._make(row) for name, row in rows.items()}
    except (OSError, EOFError, ValueError, TypeError, LookupError, AttributeError):
        return {}


def _is_current(entry: IndexedPlugin, folder: str) -> bool:
    return entry.stamp == _read_stamp(entry.file) and entry.file.startswith(f"{folder}/")


def _read_stamp(file: str) -> tuple[int, ...]:
    stamp = _stamp_file(file)
    policy = f"{file.rpartition('/')[0]}/{skill_file.CODEX_POLICY_FILE}"
    # Few skills have one, and asking is quicker than failing.
    if stamp and os.access(policy, os.F_OK):
        return stamp + _stamp_file(policy)
    return stamp


def _stamp_file(file: str) -> tuple[int, ...]:
    try:
        stat = os.stat(file)
    except OSError:
        return ()
    return stat.st_ino, stat.st_size, stat.st_ctime_ns


def _read_entry(name: str, folder: Path, inside: Path | None) -> IndexedPlugin | None:
    """Return None for a folder that is no skill: many projects have a plugins/ of another kind."""
    try:
        file = skill_file.find_file(folder)
    except OSError:
        return None
    if file is None:
        return None
    # (0,) equals no real stamp, so a dangling link is looked at again each time.
    stamp = _read_stamp(str(file)) or (0,)
    try:
        if inside and not (files.is_inside(folder, inside) and files.is_inside(file, inside)):
            raise ValueError("it is a link that leads out of the project")
        if not name.isprintable():
            raise ValueError("its name has a hidden character")
        metadata = skill_file.read_metadata(file)
        manual = metadata.manual or skill_file.is_manual_for_codex(folder)
    except (ValueError, OSError) as error:
        return IndexedPlugin(str(file), stamp, problem=str(error))
    description = metadata.description[: skill_file.MAX_DESCRIPTION_CHARS]
    terms = ranking.extract_terms(name, description)
    return IndexedPlugin(
        file=str(file),
        stamp=stamp,
        description=description,
        manual=manual,
        name_terms=terms.name_terms,
        description_terms=terms.description_terms,
    )
