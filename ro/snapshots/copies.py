"""Private, writable copies of a project, in which agents work and tests run."""

import itertools
import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ro import files, git
from ro.errors import FAILED, RoError
from ro.git import index, object_store, trees
from ro.git.object_store import ObjectStore
from ro.snapshots import artifacts, capture, checkouts, dependencies, filesystem, ignored
from ro.snapshots.capture import Snapshot
from ro.snapshots.filesystem import FileVersion
from ro.snapshots.scan import (
    DEPENDENCY_FOLDERS,
    LITTER,
    TRACKED,
    UNTRACKED,
    FolderScan,
    build_ignore_env,
)

_FIXTURE_FOLDERS = {"testdata", "fixtures", "resources"}


class CopyHarvest(NamedTuple):
    """An agent's work in a copy, sorted by what can hold it."""

    tree: str
    with_large: str  # the tree with the files past its limits that a patch can still hold
    stranded: list[str]  # what no tree holds: larger still, unreadable, or an edited dependency
    output: list[str]  # installed packages and build output
    compiled: list[str]  # the part of that output which git does not ignore


class ProjectCopy:
    """A repository of its own, whose HEAD is the tree that it was given.

    Run programs in `path`, with `env` added. Its dependencies are what it has beyond the tree for
    tests to run. They are never captured or reset.
    """

    def __init__(
        self, store: ObjectStore, path: Path, tree: str, only: Callable[[str], bool] | None
    ) -> None:
        self.path = path
        self.tree = tree
        self._store = store
        self._only = only
        self._dependencies: set[str] = set()
        self._check_out()
        self._from_user = dependencies.copy_dependencies(store, path, with_submodules=not only)
        self._dependencies.update(self._from_user)
        self._write_excludes()
        self._versions = self._read_dependency_versions()
        self.env = dependencies.build_copy_env(store.root, path)

    def capture(self) -> Snapshot:
        """Record the copy as it is, committed or not. Files that `only` hid stay in the tree."""
        return self._make_snapshot(self._scan())

    def harvest(self, written: Collection[str], commands: Sequence[str] = ()) -> CopyHarvest:
        """Record the copy with the ignored files that are an agent's work.

        Those are told from the files that its edit tools wrote, and from its shell commands.
        """
        scan = self._scan()
        written = self._list_written(written, commands)
        tops = [path for path in scan.ignored if not scan.is_unwanted(path)]
        tops = [path for path in tops if os.path.basename(path) != ".git"]
        walk = ignored.walk(
            self.path, tops, lambda path: scan.is_unwanted(path) or path in self._dependencies
        )
        made = [found.path for found in walk if not found.is_listed]

        uncovered = scan.uncovered
        sources = {path for path in written if trees.is_within(path, uncovered)}
        sources.update(artifacts.find_moved_files(self.path, tops, self._list_deleted_names(scan)))
        sources.update(self._select_new_code(made))
        scan.add_files(sorted(sources), UNTRACKED)
        work = self._make_snapshot(scan)
        compiled = self._list_compiled(work.tree)
        work = work._replace(tree=trees.edit(self._store, work.tree, dict.fromkeys(compiled)))

        installed = {path for path in work.skipped if holds_packages(self.path / path)}
        large = sorted(set(work.skipped) - installed)
        large_scan = FolderScan(self._store, self.path)
        large_scan.add_files(large, TRACKED)
        stranded = {path for path in large if path not in large_scan.edits}
        stranded.update(path for path in written if self._is_dependency(path))
        stranded.update(self._list_edited_dependencies())
        return CopyHarvest(
            tree=work.tree,
            with_large=trees.edit(self._store, work.tree, large_scan.edits),
            stranded=sorted(stranded),
            output=sorted(({*made, *installed} - sources).union(compiled)),
            compiled=compiled,
        )

    def reset(self, tree: str, may_stay: Callable[[str], bool] = lambda path: False) -> None:
        """Hold just this tree, the dependencies, and the other paths that `may_stay` picks."""
        self.tree = tree
        self._check_out(may_stay)
        self._write_excludes()
        self._versions = self._read_dependency_versions()

    def adopt(self) -> set[str]:
        """Count the files that a set-up command has just made as dependencies, and return them."""
        scan = self._scan()
        tracked = trees.list_entries(self._store, self.tree)
        made = scan.uncovered | {path for path, entry in scan.edits.items() if entry}
        new = {path for path in made if path not in tracked and not _is_litter(path)}
        new -= self._dependencies
        self._dependencies |= new
        self._write_excludes()
        return new

    def disown(self, paths: Collection[str]) -> None:
        """Let the next reset remove these dependencies."""
        self._dependencies.difference_update(paths)

    def list_lacking(self) -> list[str]:
        """Return what the project has beyond its snapshots, and this copy was not given."""
        uncovered = capture.scan_project(self._store, update_cache=False).scan.uncovered
        lacking = [path for path in uncovered if not self._is_dependency(path)]
        return sorted(path for path in lacking if not _is_litter(path) and path != ".git")

    def _is_dependency(self, path: str) -> bool:
        return trees.is_within(path, self._dependencies)

    def _list_written(self, written: Collection[str], commands: Sequence[str]) -> list[str]:
        """Return the files that the agent wrote itself and that are still there, outside `.git`."""
        named = {*written, *artifacts.find_typed_files(self.path, commands)}
        present = [path for path in named if os.path.lexists(self.path / path)]
        return [path for path in present if ".git" not in path.split("/")]

    def _list_deleted_names(self, scan: FolderScan) -> set[str]:
        """Return the names of deleted files, less those that turned up elsewhere in the tree."""
        changes = trees.list_differences(self._store, self.tree, self._make_snapshot(scan).tree)
        deleted = {os.path.basename(path) for path, _, new in changes if not new}
        added = {os.path.basename(path) for path, old, _ in changes if not old}
        return deleted - added

    def _list_compiled(self, tree: str) -> list[str]:
        """Return the new programs and object files, which a build left where git ignores none.

        As part of the work they would be tested in place of later code. A fixture is kept, and
        so is a file that only moved.
        """
        changes = trees.list_differences(self._store, self.tree, tree)
        known = {old.oid for _, old, _ in changes if old}
        added = [path for path, old, new in changes if new and not old and new.oid not in known]
        added = [path for path in added if _FIXTURE_FOLDERS.isdisjoint(path.split("/"))]
        return [path for path in added if artifacts.is_compiled(self.path / path)]

    def _select_new_code(self, made: list[str]) -> list[str]:
        """Return those of the ignored files that are new code in one of the project's languages."""
        if not made:
            return []
        suffixes = artifacts.find_source_suffixes(trees.list_entries(self._store, self.tree))
        code = [path for path in made if os.path.splitext(path)[1] in suffixes]
        # What the user has too is generated, and was generated again.
        new = [path for path in code if not os.path.lexists(self._store.root / path)]
        return [path for path in new if artifacts.is_plain_text(self.path / path)]

    def _read_dependency_versions(self) -> dict[str, FileVersion]:
        """Return the versions of the user's files that the copy was given, short of packages."""
        walk = ignored.walk(self.path, self._from_user, _is_litter)
        given = [found for found in walk if not found.is_folder]
        return {found.path: filesystem.file_version(found.status) for found in given}

    def _list_edited_dependencies(self) -> list[str]:
        """Only text counts, since a database or a log changes whenever the tests run."""
        versions = self._read_dependency_versions()
        changed = [path for path in versions if versions[path] != self._versions.get(path)]
        return [path for path in changed if artifacts.is_plain_text(self.path / path)]

    def _make_snapshot(self, scan: FolderScan) -> Snapshot:
        skipped = {path for path in scan.skipped if not self._is_dependency(path)}
        edits = {}
        for path, entry in scan.edits.items():
            # What was too large or unreadable counts as unchanged, never as deleted.
            is_unread = not entry and trees.is_within(path, skipped)
            if not is_unread and not self._is_dependency(path):
                edits[path] = entry
        tree = trees.edit(self._store, self.tree, edits)
        return Snapshot(tree, self._store.head, tuple(sorted(skipped)))

    def _scan(self) -> FolderScan:
        store = self._store
        env = checkouts.build_env(store, self.path)
        scan = FolderScan(store, self.path, build_ignore_env(store, self.path), is_flat=True)
        changed = index.parse_changed(git.run(self.path, *index.LIST_CHANGED, env=env))
        untracked = index.parse_untracked(git.run(self.path, *index.LIST_UNTRACKED, env=env))
        now_folders = scan.check_tracked(changed)
        scan.add_untracked(sorted({*untracked, *now_folders} - self._dependencies))
        return scan

    def _check_out(self, may_stay: Callable[[str], bool] = lambda path: False) -> None:
        store = self._store
        tree = self.tree
        if self._only:
            hidden = [path for path in trees.list_entries(store, tree) if not self._only(path)]
            tree = trees.edit(store, tree, dict.fromkeys(hidden))
        checkouts.check_out(store, self.path, tree, frozenset(self._dependencies), may_stay)

        git_dir = self.path / ".git"
        if self._only:
            commit = _write_commit(store, tree, parent=None)
            options = ("--revs", "--quiet", "--window=0")
            pack = str(git_dir / "objects/pack/pack")
            store.run("pack-objects", *options, pack, stdin=f"{commit}\n".encode())
        else:
            commit = _write_commit(store, tree, parent=store.head)
            _share_history(store, git_dir)
        files.write(git_dir / "refs/heads/main", f"{commit}\n".encode())

    def _write_excludes(self) -> None:
        """Keep dependencies and litter out of the agent's `git status`."""
        patterns = sorted([*LITTER, *map(_to_ignore_pattern, self._dependencies)])
        our_rules = os.fsencode("".join(f"\n{pattern}" for pattern in patterns))
        files.write(self.path / ".git/info/exclude", _read_user_excludes(self._store) + our_rules)


@contextmanager
def open_copy(
    root: Path, tree: str, only: Callable[[str], bool] | None = None, purpose: str = "work"
) -> Iterator[ProjectCopy]:
    """Yield a copy of this tree, which is removed when the block ends.

    With `only`, it holds just the files chosen, and its repository has neither history nor any
    other object. Copies for one purpose get the same paths in every run, since the compilers'
    caches depend on the path.
    """
    store = object_store.open_store(root)
    checkouts.sweep("copies")
    names = (f"{files.hash_path(root)}-{purpose}-{number}" for number in itertools.count(1))
    with checkouts.claim_first_free("copies", names) as folder:
        try:
            checkouts.empty_folder(folder)
            name = root.name.replace(" ", "-") or "project"
            yield _make_copy(store, folder / name, tree, only)
        finally:
            checkouts.remove_claimed("copies", folder)


def _make_copy(
    store: ObjectStore, path: Path, tree: str, only: Callable[[str], bool] | None
) -> ProjectCopy:
    try:
        return ProjectCopy(store, path, tree, only)
    except OSError as error:
        raise RoError(f"Could not make a copy of {store.root}: {error}", FAILED) from error


def _write_commit(store: ObjectStore, tree: str, parent: str | None) -> str:
    author = f"ro <ro@localhost> {int(time.time())} +0000"
    text = f"tree {tree}\n"
    if parent:
        text += f"parent {parent}\n"
    text += f"author {author}\ncommitter {author}\n\nThe project when this work began\n"
    return store.write("commit", text.encode())


def _share_history(store: ObjectStore, git_dir: Path) -> None:
    """Let a copy's repository read the store's objects, and through it the user's."""
    alternate = object_store.quote_alternate(store.folder / "objects")
    files.write(git_dir / "objects/info/alternates", alternate)
    if store.user_objects:
        shallow = store.user_objects.with_name("shallow")
        if shallow.exists():
            shutil.copy(shallow, git_dir)


def _read_user_excludes(store: ObjectStore) -> bytes:
    if not store.user_objects:
        return b""
    path = store.user_objects.with_name("info") / "exclude"
    return path.read_bytes() if path.exists() else b""


def _to_ignore_pattern(path: str) -> str:
    escaped = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)
    return "/" + escaped.replace("\n", "?")


def _is_litter(path: str) -> bool:
    return os.path.basename(path) in LITTER


def holds_packages(path: Path) -> bool:
    return path.name in DEPENDENCY_FOLDERS or os.path.isfile(path / "pyvenv.cfg")
