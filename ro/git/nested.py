"""Repositories inside a project: checked-out submodules, and clones that it does not track.

Each is read through its own index and ignore rules, and its files go into the project's trees as a
plain folder.
"""

import os
from pathlib import Path

from ro import git, paths
from ro.git import object_store
from ro.git.object_store import ObjectStore

MAX_REPOSITORIES = 200
# A clone can be deleted with its history, so pinned snapshots copy its files.
MAX_CLONE_BYTES = 500 * 2**20


class NestedRepositories:
    """Opens the repositories inside one project, within the limits."""

    def __init__(self, project: ObjectStore) -> None:
        self._project = project
        self._opened: dict[Path, ObjectStore | None] = {}
        self._clone_bytes = 0

    def open(self, folder: Path) -> ObjectStore | None:
        """Return the project's store as seen from the repository at `folder`, if we can read it."""
        if not is_checked_out(folder):
            return None
        if folder not in self._opened:
            store = self._admit(folder)
            if store and store.user_objects:
                object_store.add_alternate(self._project, store.user_objects)
            self._opened[folder] = store
        return self._opened[folder]

    def _admit(self, folder: Path) -> ObjectStore | None:
        project = self._project
        if len(self._opened) >= MAX_REPOSITORIES or paths.contains_home(project.root):
            return None
        store = object_store.inspect_repository(folder, project.folder)
        if not store or not store.user_objects or store.algorithm != project.algorithm:
            return None
        if project.user_objects and os.path.samefile(store.user_objects, project.user_objects):
            return None  # a linked worktree of the project holds someone else's work
        if git.run_text(folder, "rev-parse", "--show-toplevel") != os.path.realpath(folder):
            return None
        if _fetches_lazily(folder):
            return None
        if not is_in_git_dir(project, store.user_objects):
            size = object_store.measure_packs(store.user_objects)
            if self._clone_bytes + size > MAX_CLONE_BYTES or _has_own_filters(folder):
                return None
            self._clone_bytes += size
        return store


def is_checked_out(folder: Path) -> bool:
    """Whether this folder is the top of a repository."""
    return os.path.lexists(folder / ".git") and not folder.is_symlink()


def is_in_git_dir(project: ObjectStore, objects: Path) -> bool:
    """Whether these objects lie in the project's own git directory, as its submodules' do."""
    if not project.user_objects:
        return False
    return objects.resolve().is_relative_to(project.user_objects.resolve().parent)


def _fetches_lazily(folder: Path) -> bool:
    pattern = r"^(extensions\.partialclone|remote\..*\.promisor)$"
    return bool(git.run(folder, "config", "--get-regexp", pattern, ok=(0, 1)))


def _has_own_filters(folder: Path) -> bool:
    """Whether it defines filters, which git would run outside the sandbox of their author."""
    command = ("config", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
    lines = git.run_text(folder, *command, ok=(0, 1)).splitlines()
    scopes = {line.partition("\t")[0] for line in lines}
    return bool(scopes - {"system", "global", "command"})
