"""Finds what the user's deny rules close, so that ro's own sandboxes can hide it too."""

import glob
import os
from pathlib import Path

from ro.errors import RoError
from ro.providers import registry

MAX_CLOSED_PATHS = 1000  # bubblewrap takes 9,000 arguments


def find(root: Path) -> list[Path]:
    """Return the existing paths that deny rules close, without those inside a closed folder."""
    found = set()
    for pattern in registry.find_lenders_closed_patterns(root):
        # A folder's own name may look like a pattern, so the rule counts in both readings.
        names = [pattern, *glob.iglob(pattern, recursive=True, include_hidden=True)]
        if pattern.startswith(f"{root}/"):
            below = pattern.removeprefix(f"{root}/")
            matches = glob.iglob(below, root_dir=root, recursive=True, include_hidden=True)
            names += [str(root / match) for match in matches]
        found |= {Path(os.path.realpath(name)) for name in names if os.path.exists(name)}
    around_project = {path for path in found if root.is_relative_to(path)}
    closed = []
    for path in sorted(found):
        closed_parents = found.intersection(path.parents)
        if root in path.parents:
            closed_parents -= around_project
        if not closed_parents:
            closed.append(path)
    if len(closed) > MAX_CLOSED_PATHS:
        raise RoError(
            f"Your deny rules close {len(closed):,} paths, and the sandbox for tests can hide "
            f"{MAX_CLOSED_PATHS:,}. Deny their folders instead."
        )
    return closed
