"""Private, writable copies of a project, in which agents work and tests run."""

import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.errors import FAILED, RoError
from ro.workspace import artifacts, folders, git, index, shadow, snapshots, supplies, trees
from ro.workspace.scan import DEPENDENCY_FOLDERS, LITTER, TRACKED, UNTRACKED, Scan, is_folder, user_rules
from ro.workspace.shadow import Shadow
from ro.workspace.snapshots import Snapshot


class Harvest(NamedTuple):
    tree: str
    with_large: str  # the tree with the files past its limits that a patch can still hold
    stranded: list[str]  # what no tree holds: larger still, unreadable, or an edited supply
    output: list[str]  # dependencies and ignored build output


class Copy:
    """A repository of its own, whose HEAD is the tree that it was given. Run programs in `path` with `env` added."""

    def __init__(self, store: Shadow, path: Path, tree: str, only: Callable[[str], bool] | None) -> None:
        self.path, self.tree = path, tree
        self._store, self._only = store, only
        self._supplied: set[str] = set()
        self._check_out()
        self._supplied = supplies.bring(store, path, with_submodules=not only)
        self._exclude()
        self.env = supplies.environment(store.root, path)

    def capture(self) -> Snapshot:
        """The copy as it is, committed or not, as a tree of the project. Files that `only` hid are still in it."""
        return self._captured(self._scan())

    def harvest(self, written: Collection[str]) -> Harvest:
        """The same with the new sources that are ignored, and the files that edit tools have `written` in any case."""
        scan = self._scan()
        written = [path for path in written if os.path.lexists(self.path / path) and ".git" not in path.split("/")]
        tops = [path for path in scan.ignored if not scan.is_unwanted(path) and os.path.basename(path) != ".git"]
        known = [*trees.entries(self._store, self.tree), *scan.edits] if tops else []
        sources, output = artifacts.sort(self.path, tops, scan.is_unwanted, known)
        hidden = {*scan.ignored, *scan.skipped}
        scan.add(sorted({*sources, *(path for path in written if trees.is_within(path, hidden))}), UNTRACKED)
        work = self._captured(scan)

        installed = [path for path in work.skipped if _is_installed(self.path / path)]
        large = sorted(
            {*work.skipped, *(path for path in sources if is_folder(self.path / path))}.difference(installed)
        )
        second_try = Scan(self._store, self.path, {}, {})
        second_try.add(large, TRACKED)
        stranded = [path for path in large if path not in second_try.edits]
        stranded += [path for path in written if trees.is_within(path, self._supplied)]
        output = [path for path in output + installed if path not in scan.edits]
        return Harvest(
            work.tree, trees.edit(self._store, work.tree, second_try.edits), sorted(stranded), sorted(output)
        )

    def reset(self, tree: str) -> None:
        """Hold this tree and the supplies, and nothing else: no commit, cache or ignored file made since."""
        self.tree = tree
        self._check_out()
        self._exclude()

    def adopt(self) -> None:
        """Count the files that a set-up command has just made as supplies, never to be captured or reset."""
        scan, tracked = self._scan(), trees.entries(self._store, self.tree)
        made = {*scan.ignored, *scan.skipped, *(path for path, entry in scan.edits.items() if entry)}
        self._supplied |= {path for path in made if path not in tracked and os.path.basename(path) not in LITTER}
        self._exclude()

    def _captured(self, scan: Scan) -> Snapshot:
        # What was too large or unreadable counts as unchanged, never as deleted.
        skipped = {path for path in scan.skipped if not trees.is_within(path, self._supplied)}
        edits = {
            path: entry
            for path, entry in scan.edits.items()
            if not trees.is_within(path, self._supplied) and (entry or not trees.is_within(path, skipped))
        }
        return Snapshot(trees.edit(self._store, self.tree, edits), self._store.head, tuple(sorted(skipped)))

    def _scan(self) -> Scan:
        store, env = self._store, folders.checkout_env(self._store, self.path)
        scan = Scan(store, self.path, user_rules(store, self.path), {}, is_flat=True)
        changed = index.changed(git.run(self.path, *snapshots.CHANGED, env=env))
        others = {path.rstrip("/") for path in git.split(git.run(self.path, *snapshots.UNTRACKED, env=env))}
        scan.untracked(sorted({*others, *scan.tracked(changed)} - self._supplied))
        return scan

    def _check_out(self) -> None:
        store, tree, own = self._store, self.tree, self.path / ".git"
        if only := self._only:
            tree = trees.edit(store, tree, {path: None for path in trees.entries(store, tree) if not only(path)})
        folders.check_out(store, self.path, tree, frozenset(self._supplied))
        parent = f"parent {store.head}\n" if store.head and not only else ""
        author = f"ro <ro@localhost> {int(time.time())} +0000"
        text = f"tree {tree}\n{parent}author {author}\ncommitter {author}\n\nThe project when this work began\n"
        commit = store.write("commit", text.encode())
        if only:
            packing = ("pack-objects", "--revs", "--quiet", "--window=0", str(own / "objects/pack/pack"))
            store.run(*packing, stdin=f"{commit}\n".encode())
        else:
            files.write(own / "objects/info/alternates", shadow.borrowing(store.folder / "objects"))
            if store.user_objects and (shallow := store.user_objects.with_name("shallow")).exists():
                shutil.copy(shallow, own)
        files.write(own / "refs/heads/main", f"{commit}\n".encode())

    def _exclude(self) -> None:
        """Keep supplies and litter out of the agent's `git status`."""
        of_user = self._store.user_objects and self._store.user_objects.with_name("info") / "exclude"
        supplied = ["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in self._supplied]
        rules = os.fsencode("".join(f"\n{rule}" for rule in sorted((*LITTER, *supplied))))
        files.write(
            self.path / ".git/info/exclude", (of_user.read_bytes() if of_user and of_user.exists() else b"") + rules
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
