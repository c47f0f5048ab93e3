"""Finds the manifests near the top of a project, quickly enough for the start of a task."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

MAX_FOLDERS = 300
MAX_ENTRIES = 1000
_FOREIGN_FOLDERS = {"node_modules", "vendor", "testdata", "target", "third_party"}


def find_folders_with(root: Path, name: str, depth: int = 2) -> Iterator[Path]:
    """Yield the folders that have a file of this name, the shallowest first."""
    level = [str(root)]  # a Path for each folder would cost more than the search itself
    for remaining in range(depth, -1, -1):
        yield from (Path(folder) for folder in level if os.path.isfile(f"{folder}/{name}"))
        if remaining:
            below = (each for folder in level for each in _list_subfolders(folder))
            level = list(islice(below, MAX_FOLDERS))


def _list_subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            first = islice(entries, MAX_ENTRIES)
            names = {entry.name for entry in first if entry.is_dir(follow_symlinks=False)}
    except OSError:
        return []
    return [
        os.path.join(folder, name)
        for name in sorted(names - _FOREIGN_FOLDERS)
        if name[0] not in "._"
    ]
