"""Lets uv read the user's cache, though it cannot use a cache that it may not write."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

# Build backends ask for these without declaring them.
_BUILD_TOOLS = "editables setuptools wheel"


def link_packages(users: Path, ours: Path, text: str) -> None:
    """Link into a new cache the packages that a text names, and those that they need."""
    wheels: dict[str, list[Path]] = {}
    for folder in (*users.glob("wheels-v*/pypi/*"), *users.glob("wheels-v*/index/*/*")):
        wheels.setdefault(folder.name, []).append(folder)
    pending = _list_names(f"{text} {_BUILD_TOOLS}")
    wanted = set()
    while pending:
        name = pending.pop()
        wanted.add(name)
        for folder in wheels.pop(name, ()):
            for archive in _link_wheels(folder, users, ours):
                pending += _list_needs(archive)
    for index in users.glob("simple-v*/**/*.rkyv"):
        if index.stem in wanted:
            _copy(index, ours / index.relative_to(users))


def _link_wheels(folder: Path, users: Path, ours: Path) -> list[Path]:
    """Bring in one package, and return the folders of its unpacked versions."""
    archives = []
    for entry in folder.iterdir():
        if entry.is_file():
            _copy(entry, ours / entry.relative_to(users))
        elif entry.is_dir():
            archive = entry.resolve()
            target = ours / archive.parent.name / archive.name
            if not target.exists():
                # uv follows a link to a file, but not one to a folder.
                shutil.copytree(archive, target, copy_function=os.symlink)
                archives.append(archive)
    return archives


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _list_needs(archive: Path) -> list[str]:
    texts = [path.read_text("utf-8", "replace") for path in archive.glob("*.dist-info/METADATA")]
    return _list_names(" ".join(re.findall(r"(?m)^Requires-Dist: *([\w.-]+)", "\n".join(texts))))


def _list_names(text: str) -> list[str]:
    return [re.sub(r"[-_.]+", "-", word).lower() for word in set(re.findall(r"[\w.-]+", text))]
