"""Agents, skills, rules and contexts by name: ours, and the user's own, which win.

A `kind` is the name of their folder, such as "agents".
"""

import os
import re
from pathlib import Path

from ro import files, paths
from ro.content import frontmatter
from ro.errors import RoError


def read_body(kind: str, name: str) -> str:
    """Return the named file's body, without its front matter."""
    file = find_files(kind).get(name)
    if file is None:
        choices = ", ".join(list_names(kind))
        raise RoError(f"There is no `{name}` among the {kind}. Choose from: {choices}.")
    _, body = frontmatter.split(files.read_text(file))
    return body


def list_names(kind: str) -> list[str]:
    return sorted(find_files(kind))


def find_files(kind: str) -> dict[str, Path]:
    """Return the Markdown file that is in force for each name."""
    return find_files_in(paths.shipped_dir() / kind) | find_files_in(paths.config_dir() / kind)


def find_files_in(folder: Path) -> dict[str, Path]:
    """Return the Markdown files of one `agents/`, `skills/`, `rules/` or `contexts/`, by name."""
    found = {}
    for entry in _list_visible(folder):
        if folder.name == "skills":
            for file in _list_visible(entry):
                if file.name.lower() == "skill.md":
                    found[entry.name] = file
        elif entry.suffix.lower() == ".md" and not is_readme(entry.name):
            found[entry.stem] = entry
    return {name: file for name, file in found.items() if file.is_file()}


def walk_markdown(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Return the files below a folder, but for READMEs, those nearest the top first."""
    found = []
    folders = [folder]
    seen = {os.path.realpath(folder)}
    for current in folders:  # the list grows as they are found
        for entry in _list_visible(current):
            if entry.is_dir() and entry.name != "node_modules":
                real = os.path.realpath(entry)
                if real not in seen and os.access(real, os.R_OK | os.X_OK):
                    folders.append(entry)
                seen.add(real)
            elif entry.suffix.lower() in suffixes and entry.is_file() and not is_readme(entry.name):
                found.append(entry)
    return found


def is_readme(file_name: str) -> bool:
    """Whether this is a README or its translation, and not a rule such as `readme-style.md`."""
    return bool(re.fullmatch(r"(?i:readme)(?:[._-][a-zA-Z]{2}(?:[_-]\w+)?)?(?:\.\w+)?", file_name))


def _list_visible(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
