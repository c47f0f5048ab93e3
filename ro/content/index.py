"""The plugins that a project can use. What was read from each is cached until its `stat` changes."""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ro import __version__, files, paths
from ro.content import ranking, shelves, skill
from ro.errors import RoError

FORMAT = f"{__version__}/2"


class Entry(NamedTuple):
    file: str
    stamp: str
    problem: str = ""
    description: str = ""
    manual: bool = False
    name_terms: str = ""
    terms: str = ""


def available(root: Path) -> tuple[dict[str, Entry], list[str]]:
    """Entries by name, and notes. The project's own folder wins over its pins, and those over the user's."""
    found: dict[str, Entry] = {}
    pinned, notes = _pinned(root)
    for entries in (scan(shelves.users().folder), pinned, scan(root / "plugins", inside=root)):
        for name, entry in entries.items():
            if entry.problem:
                notes.append(
                    f"Plugin `{name}` is skipped: {entry.problem} ({os.path.dirname(entry.file)})."
                )
            if not entry.problem or name not in found:
                found[name] = entry
    return found, notes


def _pinned(root: Path) -> tuple[dict[str, Entry], list[str]]:
    if not os.path.exists(root / ".ro/plugins.json"):
        return {}, []
    shelf = shelves.projects(root)
    try:
        pins = shelf.pins()
    except (RoError, OSError) as error:
        return {}, [str(error)]
    entries = _entries(
        shelf.folder, [(name, str(shelf.folder_of(name, pin))) for name, pin in pins.items()]
    )
    missing = ", ".join(name for name in pins if name not in entries)
    return entries, [
        f"This project pins plugins that are not here: {missing}. Run `ro plugin sync`."
    ] * bool(missing)


def scan(place: Path, inside: Path | None = None) -> dict[str, Entry]:
    """The skills directly below `place`. One that links out of `inside` has a problem."""
    try:
        with os.scandir(os.path.realpath(place)) as listing:
            items = [item for item in listing if item.name[0] != "." and not item.is_file()]
    except OSError:
        return {}
    folders = [
        (item.name, os.path.realpath(item) if item.is_symlink() else item.path) for item in items
    ]
    return _entries(place, sorted(folders), inside) if folders else {}


def _entries(
    place: Path, folders: Iterable[tuple[str, str]], inside: Path | None = None
) -> dict[str, Entry]:
    cache = paths.state_dir("cache") / f"plugins-{files.key_for(place)}.json"
    known, entries = _load(cache), {}
    for name, folder in folders:
        entry = known.get(name)
        if (
            not entry
            or entry.stamp != _stamp(entry.file)
            or not entry.file.startswith(f"{folder}/")
        ):
            entry = _read(name, Path(folder), inside)
        if entry:
            entries[name] = entry
    if entries != known:
        with contextlib.suppress(OSError, RoError):  # a full disk costs time, not the run
            files.write(cache, json.dumps({FORMAT: entries}, separators=(",", ":")).encode())
    return entries


def _load(cache: Path) -> dict[str, Entry]:
    try:
        return {
            name: Entry._make(row) for name, row in json.loads(cache.read_bytes())[FORMAT].items()
        }
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        return {}


def _stamp(file: str) -> str:
    try:
        stat = os.stat(file)
    except OSError:
        return ""
    return f"{stat.st_ino} {stat.st_size} {stat.st_ctime_ns}"


def _read(name: str, folder: Path, inside: Path | None) -> Entry | None:
    """None for a folder that is no skill: many projects have a plugins/ folder of another kind."""
    try:
        file = skill.file_in(folder)
    except OSError:
        return None
    if file is None:
        return None
    entry = Entry(str(file), _stamp(str(file)) or "missing")
    try:
        if inside and not (files.is_inside(folder, inside) and files.is_inside(file, inside)):
            raise ValueError("it is a link that leads out of the project")
        if not name.isprintable():
            raise ValueError("its name has a hidden character")
        found = skill.read(file)
    except (ValueError, OSError) as error:
        return entry._replace(problem=str(error))
    description = found.description[: skill.MAX_DESCRIPTION_CHARS]
    name_terms, terms = ranking.terms_of(name, description)
    return entry._replace(
        description=description, manual=found.manual, name_terms=name_terms, terms=terms
    )
