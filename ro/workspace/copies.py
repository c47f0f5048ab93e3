"""Private, writable copies of a project, in which agents work and tests run."""

import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.errors import FAILED, RoError
from ro.workspace import artifacts, folders, git, ignored, index, shadow, snapshots, supplies, trees
from ro.workspace.scan import (
    DEPENDENCY_FOLDERS,
    LITTER,
    TRACKED,
    UNTRACKED,
    Scan,
    user_rules,
    version_of,
)
from ro.workspace.shadow import Shadow
from ro.workspace.snapshots import Snapshot


class Harvest(NamedTuple):
    tree: str
    with_large: str  # the tree with the files past its limits that a patch can still hold
    stranded: list[str]  # what no tree holds: larger still, unreadable, or an edited supply
    output: list[str]  # dependencies and ignored build output


class Copy:
    """A repository of its own, whose HEAD is the tree that it was given. Run programs in `path` with `env` added."""

    def __init__(
        self, store: Shadow, path: Path, tree: str, only: Callable[[str], bool] | None
    ) -> None:
        self.path, self.tree = path, tree
        self._store, self._only = store, only
        self._supplied: set[str] = set()
        self._check_out()
        self._brought = supplies.bring(store, path, with_submodules=not only)
        self._supplied.update(self._brought)
        self._exclude()
        self._versions = self._supply_versions()
        self.env = supplies.environment(store.root, path)

    def capture(self) -> Snapshot:
        """The copy as it is, committed or not, as a tree of the project. Files that `only` hid are still in it."""
        return self._captured(self._scan())

    def harvest(self, written: Collection[str], commands: Sequence[str] = ()) -> Harvest:
        """The same with the ignored files that are an agent's work, given its shell commands and its edited files."""
        scan = self._scan()
        written = {*written, *artifacts.typed(self.path, commands)}
        written = {
            path
            for path in written
            if os.path.lexists(self.path / path) and ".git" not in path.split("/")
        }
        tops = [
            path
            for path in scan.ignored
            if not scan.is_unwanted(path) and os.path.basename(path) != ".git"
        ]
        walk = ignored.walk(
            self.path, tops, lambda path: scan.is_unwanted(path) or path in self._supplied
        )
        made = [found.path for found in walk if not found.is_listed]
        hidden = {*scan.ignored, *scan.skipped}
        sources = {
            *(path for path in written if trees.is_within(path, hidden)),
            *artifacts.moved(self.path, tops, self._names_gone(scan)),
            *self._scaffolded(made),
        }
        scan.add(sorted(sources), UNTRACKED)
        work = self._captured(scan)

        installed = [path for path in work.skipped if _is_installed(self.path / path)]
        large = sorted(set(work.skipped).difference(installed))
        second_try = Scan(self._store, self.path, {}, {})
        second_try.add(large, TRACKED)
        stranded = {path for path in large if path not in second_try.edits}
        stranded.update(path for path in written if trees.is_within(path, self._supplied))
        stranded.update(self._edited_supplies())
        output = sorted({*made, *installed} - sources)
        return Harvest(
            work.tree,
            trees.edit(self._store, work.tree, second_try.edits),
            sorted(stranded),
            output,
        )

    def reset(self, tree: str) -> None:
        """Hold this tree and the supplies, and nothing else: no commit, cache or ignored file made since."""
        self.tree = tree
        self._check_out()
        self._exclude()
        self._versions = self._supply_versions()

    def adopt(self) -> None:
        """Count the files that a set-up command has just made as supplies, never to be captured or reset."""
        scan, tracked = self._scan(), trees.entries(self._store, self.tree)
        made = {
            *scan.ignored,
            *scan.skipped,
            *(path for path, entry in scan.edits.items() if entry),
        }
        self._supplied |= {
            path for path in made if path not in tracked and os.path.basename(path) not in LITTER
        }
        self._exclude()

    def _names_gone(self, scan: Scan) -> set[str]:
        """The names of deleted files, less those that have turned up elsewhere in the tree."""
        changes = trees.differences(self._store, self.tree, self._captured(scan).tree)
        deleted = {os.path.basename(path) for path, _, new in changes if not new}
        return deleted - {os.path.basename(path) for path, old, _ in changes if not old}

    def _scaffolded(self, made: list[str]) -> list[str]:
        """New code in one of the project's languages. What the user has too is generated, and was generated again."""
        suffixes = (
            artifacts.source_suffixes(trees.entries(self._store, self.tree)) if made else set()
        )
        code = [path for path in made if os.path.splitext(path)[1] in suffixes]
        new = [path for path in code if not os.path.lexists(self._store.root / path)]
        return [path for path in new if artifacts.is_plain_text(self.path / path)]

    def _supply_versions(self) -> dict[str, tuple[int, ...]]:
        """Of the user's files that the copy was given, short of dependencies."""
        given = ignored.walk(
            self.path, self._brought, lambda path: os.path.basename(path) in LITTER
        )
        return {found.path: version_of(found.status) for found in given if not found.is_folder}

    def _edited_supplies(self) -> list[str]:
        """A database or a log changes whenever the tests run, so only text counts."""
        changed = [
            path
            for path, version in self._supply_versions().items()
            if self._versions.get(path) != version
        ]
        return [path for path in changed if artifacts.is_plain_text(self.path / path)]

    def _captured(self, scan: Scan) -> Snapshot:
        # What was too large or unreadable counts as unchanged, never as deleted.
        skipped = {path for path in scan.skipped if not trees.is_within(path, self._supplied)}
        edits = {
            path: entry
            for path, entry in scan.edits.items()
            if not trees.is_within(path, self._supplied)
            and (entry or not trees.is_within(path, skipped))
        }
        return Snapshot(
            trees.edit(self._store, self.tree, edits), self._store.head, tuple(sorted(skipped))
        )

    def _scan(self) -> Scan:
        store, env = self._store, folders.checkout_env(self._store, self.path)
        scan = Scan(store, self.path, user_rules(store, self.path), {}, is_flat=True)
        changed = index.changed(git.run(self.path, *snapshots.CHANGED, env=env))
        others = {
            path.rstrip("/")
            for path in git.split(git.run(self.path, *snapshots.UNTRACKED, env=env))
        }
        scan.untracked(sorted({*others, *scan.tracked(changed)} - self._supplied))
        return scan

    def _check_out(self) -> None:
        store, tree, own = self._store, self.tree, self.path / ".git"
        if only := self._only:
            tree = trees.edit(
                store, tree, {path: None for path in trees.entries(store, tree) if not only(path)}
            )
        folders.check_out(store, self.path, tree, frozenset(self._supplied))
        parent = f"parent {store.head}\n" if store.head and not only else ""
        author = f"ro <ro@localhost> {int(time.time())} +0000"
        text = f"tree {tree}\n{parent}author {author}\ncommitter {author}\n\nThe project when this work began\n"
        commit = store.write("commit", text.encode())
        if only:
            packing = (
                "pack-objects",
                "--revs",
                "--quiet",
                "--window=0",
                str(own / "objects/pack/pack"),
            )
            store.run(*packing, stdin=f"{commit}\n".encode())
        else:
            files.write(own / "objects/info/alternates", shadow.borrowing(store.folder / "objects"))
            if store.user_objects and (shallow := store.user_objects.with_name("shallow")).exists():
                shutil.copy(shallow, own)
        files.write(own / "refs/heads/main", f"{commit}\n".encode())

    def _exclude(self) -> None:
        """Keep supplies and litter out of the agent's `git status`."""
        of_user = (
            self._store.user_objects and self._store.user_objects.with_name("info") / "exclude"
        )
        supplied = [
            "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
            for path in self._supplied
        ]
        rules = os.fsencode("".join(f"\n{rule}" for rule in sorted((*LITTER, *supplied))))
        files.write(
            self.path / ".git/info/exclude",
            (of_user.read_bytes() if of_user and of_user.exists() else b"") + rules,
        )


@contextmanager
def opened(root: Path, tree: str, only: Callable[[str], bool] | None = None) -> Iterator[Copy]:
    """A copy of this tree that is removed when the block ends.

    With `only`, it holds just the files chosen, and its repository has neither history nor any other object.
    """
    store = shadow.of(root)
    folders.sweep("copies")
    with folders.first_free("copies", iter(lambda: os.urandom(6).hex(), None)) as folder:
        try:
            yield _make(store, folder / (root.name or "project"), tree, only)
        finally:
            folders.remove(folder)


def _is_installed(path: Path) -> bool:
    return path.name in DEPENDENCY_FOLDERS or os.path.isfile(path / "pyvenv.cfg")


def _make(store: Shadow, path: Path, tree: str, only: Callable[[str], bool] | None) -> Copy:
    try:
        return Copy(store, path, tree, only)
    except OSError as error:
        raise RoError(f"Could not make a copy of {store.root}: {error}", FAILED) from error
