"""Agents, skills, rules and contexts by name: ours, and the user's own, which win."""

import os
from pathlib import Path

from ro import files, paths
from ro.content import frontmatter
from ro.errors import RoError


def text(kind: str, name: str) -> str:
    """The body without front matter. `kind` is the folder's name, such as "agents"."""
    source = sources(kind).get(name)
    if source is None:
        raise RoError(
            f"There is no `{name}` among the {kind}. Choose from: {', '.join(names(kind))}."
        )
    return frontmatter.split(files.read_text(source))[1]


def names(kind: str) -> list[str]:
    return sorted(sources(kind))


def sources(kind: str) -> dict[str, Path]:
    """Each name's Markdown file."""
    return found_in(paths.shipped() / kind) | found_in(paths.config_dir() / kind)


def found_in(folder: Path) -> dict[str, Path]:
    """The Markdown files of one `agents/`, `skills/`, `rules/` or `contexts/` folder, by name."""
    found = {}
    for entry in _visible(folder):
        if folder.name == "skills":
            for file in _visible(entry):
                if file.name.lower() == "skill.md":
                    found[entry.name] = file
        elif entry.suffix.lower() == ".md":
            found[entry.stem] = entry
    return {name: file for name, file in found.items() if file.is_file()}


def _visible(folder: Path) -> list[Path]:
    entries = sorted(os.listdir(folder)) if folder.is_dir() else []
    return [folder / entry for entry in entries if not entry.startswith(".")]
