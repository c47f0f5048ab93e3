"""Repositories inside a project: checked-out submodules, and clones that the project does not track.

Each is read through its own index and ignore rules, and its files go into the project's trees as a plain folder.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ro import paths
from ro.errors import RoError
from ro.workspace import git, shadow, trees
from ro.workspace.scan import Scan
from ro.workspace.shadow import Shadow

MAX_REPOSITORIES = 200
MAX_CLONE_BYTES = (
    500 * 2**20
)  # a clone can be deleted with its history, so kept snapshots copy its files
_FILTERS = ("config", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
_LAZY_FETCHING = ("config", "--get-regexp", r"^(extensions\.partialclone|remote\..*\.promisor)$")


class Repositories:
    """Opens those of one project, within the limits."""

    def __init__(self, project: Shadow) -> None:
        self._project = project
        self._opened: dict[Path, Shadow | None] = {}
        self._clone_bytes = 0

    def open(self, folder: Path) -> Shadow | None:
        """The project's shadow as seen from the repository at `folder`. None if there is none that we can read."""
        if not is_checked_out(folder):
            return None
        if folder not in self._opened:
            found = self._examine(folder) if len(self._opened) < MAX_REPOSITORIES else None
            if found and found.user_objects:
                shadow.borrow(self._project, found.user_objects)
            self._opened[folder] = found
        return self._opened[folder]

    def _examine(self, folder: Path) -> Shadow | None:
        project = self._project
        if paths.holds_home(project.root):
            return None
        found = shadow.of_repository(folder, project.folder)
        if not (found and found.user_objects) or found.algorithm != project.algorithm:
            return None
        if project.user_objects and os.path.samefile(found.user_objects, project.user_objects):
            return None  # a linked worktree of the project holds someone else's work
        if git.text(folder, "rev-parse", "--show-toplevel") != os.path.realpath(folder):
            return None
        if git.run(folder, *_LAZY_FETCHING, ok=(0, 1)):
            return None
        if not is_held_by(project, found.user_objects):
            size = shadow.packed_bytes(found.user_objects)
            if self._clone_bytes + size > MAX_CLONE_BYTES or _has_own_filters(folder):
                return None
            self._clone_bytes += size
        return found


def read_all(store: Shadow, read: Callable[[Shadow], tuple[str, Scan]]) -> tuple[str, Scan]:
    """One tree and one scan from `read` of the project, and of each repository that the scans come upon."""
    repositories = Repositories(store)

    def descend(outer: Shadow) -> tuple[str, Scan]:
        tree, scan = read(outer)
        grafts = {}
        for path in scan.repositories:
            with suppress(RoError):  # a damaged repository must not cost the project its snapshot
                if inner := repositories.open(outer.root / path):
                    grafts[path], found = descend(inner)
                    scan.include(path, found)
            if path not in grafts:
                scan.skipped.append(path)
        return trees.graft(store, tree, grafts), scan

    return descend(store)


def is_checked_out(folder: Path) -> bool:
    return os.path.lexists(folder / ".git") and not folder.is_symlink()


def is_held_by(project: Shadow, objects: Path) -> bool:
    """Whether these objects lie in the project's own git directory, as those of its submodules do."""
    return bool(
        project.user_objects
        and objects.resolve().is_relative_to(project.user_objects.resolve().parent)
    )


def _has_own_filters(folder: Path) -> bool:
    """Git would run them outside the sandbox of the agent that may have written them."""
    scopes = {
        line.partition("\t")[0] for line in git.text(folder, *_FILTERS, ok=(0, 1)).splitlines()
    }
    return bool(scopes - {"system", "global", "command"})
