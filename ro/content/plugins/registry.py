"""The catalogue of plugins by name: ours, and the user's entries on top."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.content import index, ranking, shelves, skill
from ro.content.plugins import sources
from ro.errors import RoError

FILE = "plugin-registry.json"


class Listing(NamedTuple):
    name: str
    source: str
    description: str
    installed: bool


def user_file() -> Path:
    return paths.config_dir() / FILE


def read(file: Path) -> dict[str, str]:
    """A flat object from name to source."""
    if not file.exists():
        return {}
    try:
        if file.stat().st_size > shelves.MAX_RECORD_BYTES:
            raise ValueError(f"it is larger than {shelves.MAX_RECORD_BYTES // 2**20} MB")
        content = file.read_bytes()
        entries = json.loads(content) if content.strip() else {}
        if not isinstance(entries, dict) or not all(
            isinstance(source, str) for source in entries.values()
        ):
            raise ValueError('expected one object of "name": "URL" pairs')
    except (ValueError, RecursionError) as error:
        raise RoError(f"Cannot use {file}: {error}.") from error
    return entries


def add(entries: dict[str, str]) -> None:
    merged = read(user_file()) | entries
    files.write(user_file(), f"{json.dumps(merged, indent=2, ensure_ascii=False)}\n".encode())


def find(name: str) -> sources.Source | None:
    text, base = _entries().get(name.casefold(), ("", Path()))
    return sources.parse(text, base) if text else None


def search(root: Path, words: Iterable[str]) -> list[Listing]:
    """The registry's entries and the installed plugins that mention every word."""
    installed, _ = index.available(root)
    found = {name: Listing(name, "", entry.description, True) for name, entry in installed.items()}
    for name, (text, base) in _entries().items():
        is_ours = base == sources.shipped_folder() and not sources.is_url(text)
        description = skill.read(base / text / skill.FILE).description if is_ours else ""
        known = found.get(name, Listing(name, "", description, False))
        found[name] = known._replace(source=sources.BUILT_IN if is_ours else sources.shown(text))
    wanted = [_beginning(word) for word in " ".join(words).casefold().split()]
    return sorted(
        item
        for item in found.values()
        if all(word in " ".join(item[:3]).casefold() for word in wanted)
    )


def _beginning(word: str) -> str:
    """What the word's forms share, so that "debugging" finds "debug"."""
    stem = ranking.terms_of(word, "")[0].removesuffix("i")  # the stem of "query" is "queri"
    return stem if word.isalpha() and len(stem) > 3 and word.startswith(stem) else word


def _entries() -> dict[str, tuple[str, Path]]:
    """Each name's source, and the folder that a relative one starts from."""
    catalogues = (sources.shipped_folder() / FILE, user_file())
    return {
        name.casefold(): (text.strip(), file.parent)
        for file in catalogues
        for name, text in read(file).items()
    }
