"""The names of the agents and skills that a host has from anyone but us. Ours must not shadow them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ro import files
from ro.content import frontmatter
from ro.install import block
from ro.install.disk import MISSING, Preview
from ro.install.entries import Entry, Written
from ro.install.hosts import Home

_NAME = re.compile(r"""^["']?name["']?[ \t]*[:=][ \t]*["']?([^"'#\n]+)""", re.MULTILINE)


def agents(home: Home, actual: Preview, written: Written) -> dict[str, Path]:
    suffix = ".toml" if home.layout.agent_format == "toml" else ".md"
    found = (
        file
        for file in _files(home.folder / "agents", actual, written, set())
        if file.suffix == suffix
    )
    table = home.folder / home.layout.agent_table
    return {_declared_name(file): file for file in found} | dict.fromkeys(_agents_in(table), table)


def skills(home: Home, actual: Preview, written: Written) -> dict[str, Path]:
    """Beyond `skills/NAME`, where a clash shows in the plan itself."""
    roots = [home.folder / os.path.expanduser(root) for root in home.layout.skill_search]
    found = (
        file
        for root in roots
        for file in _files(root, actual, written, set())
        if file.name == "SKILL.md"
    )
    return {_declared_name(file) or file.parent.name: file.parent for file in found}


def _agents_in(table: Path) -> list[str]:
    try:
        return list(files.read_settings(table).get("agents", {}))
    except (ValueError, TypeError):
        return []  # the host does not start on it, and `ro doctor` names the line


def _declared_name(file: Path) -> str:
    text = files.read_text(file)
    name = _NAME.search(frontmatter.split(text)[0] if file.suffix == ".md" else text)
    return name[1].strip() if name else ""


def _files(folder: Path, actual: Preview, written: Written, seen: set[str]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in seen or not os.access(real, os.R_OK | os.X_OK) or not folder.is_dir():
        return
    seen.add(real)
    for name in sorted(os.listdir(real)):
        path = folder / name
        if (
            name.startswith(".")
            or name == "node_modules"
            or _is_ours_or_going(Path(real, name), actual, written)
        ):
            continue
        if os.path.isfile(path):
            yield path
        else:
            yield from _files(path, actual, written, seen)


def _is_ours_or_going(place: Path, actual: Preview, written: Written) -> bool:
    if not place.is_symlink():
        return False
    marks = [mark for kind in ("link", "plugin") for mark in written.get(Entry(kind, place), ())]
    return actual[place] == MISSING or block.digest(actual[place].data) in marks
