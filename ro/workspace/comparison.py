"""Working out a run's extras, from its inventory and the project as it is now."""

import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from ro.workspace import extras, ignored, inventory, private, scan, trees
from ro.workspace.extras import Edit, Extras, ModeChange, Move
from ro.workspace.inventory import Inventory, Item
from ro.workspace.scan import Scan
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Difference


class Comparison:
    """`differences` are those between the run's trees, and `written` the files that its edit tools wrote."""

    def __init__(
        self,
        store: Shadow,
        before: Inventory,
        seen: Scan,
        differences: list[Difference],
        written: Collection[str],
    ) -> None:
        self.extras: Extras = extras.none()
        self.private: set[str] = (
            set()
        )  # places that hold what was ignored, and so stay out of the closing tree
        self._store, self._root, self._before, self._seen = store, store.root, before, seen
        self._differences, self._written = differences, written
        self._covered = {path for path, old, _ in differences if old}
        self._now = self._look()

    def find_moves(self) -> None:
        arrivals = _Arrivals(
            {path: item for path, item in self._now.items() if not self._is_in_place(path)}
        )
        carried: set[str] = set()
        for origin, old in sorted(self._before.items.items()):
            if self._is_in_place(origin) or trees.is_within(origin, carried):
                continue
            if not (destination := arrivals.claim(origin, old, is_gone=origin not in self._now)):
                continue
            if old.is_listed and not self._is_unlisted(destination):
                continue  # its files are followed one by one
            self.private.add(destination)
            if destination in self._written and old.digest and self._is_new(destination):
                continue  # the edit must go too, so the file comes back from its copy
            # An editor that saves, or a log that rotates, also renames the old file. Their new one must stay.
            is_replaced = origin in self._now and origin in self._written
            successor = inventory.digest_now(self._root, origin) if is_replaced else ""
            self.extras.moves.append(Move(origin, destination, old.is_folder, successor))
            carried.add(origin)

    def find_edits(self) -> None:
        origins = {move.origin for move in self.extras.moves}
        destinations = {move.destination for move in self.extras.moves}
        # Only ro's own changes watch files, and they remove no folder that holds anything else.
        emptied = {folder for path in self._before.watched for folder in trees.parents(path)}
        for path, old in self._before.items.items():
            if (
                old.is_listed
                or (old.is_folder and path in emptied)
                or trees.is_within(path, origins)
            ):
                continue
            new = self._now.get(path)
            if not new or new.is_folder != old.is_folder or trees.is_within(path, destinations):
                self._note_gone(path, old)
            elif not old.is_folder and (new.inode, new.size, new.modified) != (
                old.inode,
                old.size,
                old.modified,
            ):
                self._note_rewritten(path, old, self._with_digest(path))

    def find_new_files(self, old_tree: str, new_tree: str) -> None:
        """The ignored ones that edit tools wrote, and those that only the run's own ignore rules hide."""
        moved = {path for move in self.extras.moves for path in (move.origin, move.destination)}
        hidden = {*self._seen.ignored, *self._before.uncovered, *self.private}
        new = [
            path
            for path in self._now
            if trees.is_within(path, hidden) and not trees.is_within(path, moved)
        ]
        new = [path for path in new if self._is_new(path) and not self._now[path].is_listed]
        taken_back = {path for path in new if path in self._written}
        if any(os.path.basename(found.path) == ".gitignore" for found in self._differences):
            folders = {path for path in new if self._now[path].is_folder}
            was, now = (
                _ignored_under(self._store, tree, new, folders) for tree in (old_tree, new_tree)
            )
            taken_back.update(now - was)
        for path in _not_in(self._store, old_tree, sorted(taken_back)):
            if os.path.basename(path) == ".git" and path not in self._written:
                continue
            if (item := self._with_digest(path)).digest:
                self.extras.edits[path] = Edit(None, item)
            else:
                self.extras.left[path] = "it is new, but no snapshot covers it"

    def find_modes(self, suspects: Iterable[str]) -> None:
        """Only the modes of the `suspects` are read again."""
        known = self._before.modes
        places = {move.origin: move.destination for move in self.extras.moves}
        rewritten = {
            *(found.path for found in self._differences),
            *self.extras.edits,
            *places.values(),
        }
        rewritten |= {folder for path in rewritten for folder in trees.parents(path)}
        asked = {path for path in (*suspects, *rewritten, *self._before.items) if path in known}
        now = inventory.read_modes(self._root, scan.reachable(self._root, asked))
        carried = {move.origin for move in self.extras.moves if move.is_folder} | set(
            self.extras.lost
        )
        now |= {origin: self._now[destination].mode for origin, destination in places.items()}
        for path in asked:
            old, new = known[path], now.get(path, 0)
            if new == old and path not in rewritten:
                continue
            if stat.S_IFMT(new) != stat.S_IFMT(old):
                new = 0
            if new or not trees.is_within(path, carried):
                self.extras.modes[path] = ModeChange(old, new)
        made = [path for path in self._seen.empty_folders if path not in known]
        self.extras.new_folders.extend(path for path in made if self._before.lacked(path))

    def find_what_must_stay(self) -> None:
        left, before = self.extras.left, self._before
        left.update(
            dict.fromkeys(
                self._last_copies(), "it may be the only copy of an ignored file as it was"
            )
        )
        repositories = [
            path for path in self._now if path.endswith("/.git") and path not in before.items
        ]
        for path in (
            path for path in repositories if before.lacked(path) and path not in self.extras.edits
        ):
            if not self._now[path].is_folder:
                # Git keeps a submodule's place in files that undo never touches.
                origins = [move.origin for move in self.extras.moves if move.destination == path]
                for folder in map(os.path.dirname, (path, *origins, *self._gone_checkouts())):
                    left[folder] = (
                        "git checked out or moved a submodule here, and only git can take that back"
                    )
            elif path not in self.private:
                left[path] = "a repository's history is never removed"

    def _last_copies(self) -> list[str]:
        """New files that are named after what no snapshot holds and the run deleted or changed, as a backup is."""
        items = self._before.items
        changed = [path for path in self.extras.left if path in items and not items[path].digest]
        lost = [path for path in self.extras.lost if not items[path].is_generated]
        names = set(map(os.path.basename, lost))
        around = [
            folder
            for path in lost
            for folder in trees.parents(path)
            if folder in self._before.uncovered
        ]
        stems = {_stem(path) for path in (*changed, *lost, *around) if not path.endswith(".log")}
        new = [
            path
            for path, old, _ in self._differences
            if not old and not trees.is_within(path, self.private)
        ]
        copies = [path for path in new if not names.isdisjoint(path.split("/"))]
        return copies + [path for path in new if path not in self._written and _stem(path) in stems]

    def _look(self) -> dict[str, Item]:
        """All that is outside the snapshot, that was so before, or that differs between the trees."""
        root, before = self._root, self._before
        found = {
            one.path: one for one in inventory.survey(root, self._seen, self._written_and_hidden())
        }
        changed = [path for path, _, new in self._differences if new] if before.items else []
        others = {
            *before.items,
            *changed,
            *(folder for path in changed for folder in trees.parents(path)),
        }
        for path in scan.reachable(root, others - found.keys()):
            if one := ignored.look_at(root, path):
                found[path] = one._replace(is_listed=one.is_folder)
        return {path: inventory.item_of(root, one) for path, one in found.items()}

    def _written_and_hidden(self) -> list[str]:
        hidden = {*self._seen.ignored, *self._before.uncovered}
        return [path for path in self._written if trees.is_within(path, hidden)]

    def _is_in_place(self, path: str) -> bool:
        old, new = self._before.items.get(path), self._now.get(path)
        return bool(old and new and _is_same(path, old, path, new))

    def _is_unlisted(self, path: str) -> bool:
        return self._now[path].is_folder and not self._now[path].is_listed

    def _is_new(self, path: str) -> bool:
        was_folder = path in self._before.items and self._before.items[path].is_listed
        return path not in self._covered and (was_folder or self._before.lacked(path))

    def _with_digest(self, path: str) -> Item:
        return self._now[path]._replace(digest=inventory.digest_now(self._root, path))

    def _gone_checkouts(self) -> list[str]:
        return [
            path
            for path, edit in self.extras.edits.items()
            if path.endswith("/.git") and not edit.new
        ]

    def _note_gone(self, path: str, old: Item) -> None:
        if ignored.database_of(path) in self._now:
            return
        if old.digest:
            self.extras.edits[path] = Edit(old, None)
        else:
            self.extras.lost.append(path)

    def _note_rewritten(self, path: str, old: Item, new: Item) -> None:
        if old.digest and old.digest == new.digest:
            return
        if not old.digest:
            self.extras.left[path] = "it changed, and no snapshot covers it"
        elif path in self._written and new.digest:
            self.extras.edits[path] = Edit(old, new)
        else:
            copy = private.path(self._store, old.digest)
            self.extras.left[path] = (
                f"it is ignored, and a command or you changed it; its earlier content is in {copy}"
            )


class _Arrivals:
    """The files and folders that may have come from elsewhere."""

    def __init__(self, items: dict[str, Item]) -> None:
        self._items = items
        self._index: dict[object, list[str]] = {}
        for path, item in sorted(items.items()):
            for key in (item.inode, _likeness(path, item)):
                self._index.setdefault(key, []).append(path)

    def claim(self, origin: str, old: Item, is_gone: bool) -> str | None:
        """Where this went. A move between file systems makes a new file, but keeps its name, size and time."""
        renamed = [
            path
            for path in self._unclaimed(old.inode)
            if _is_same(origin, old, path, self._items[path])
        ]
        copied = self._unclaimed(_likeness(origin, old)) if is_gone and not old.is_folder else []
        if found := next(iter(renamed + copied), None):
            del self._items[found]
        return found

    def _unclaimed(self, key: object) -> list[str]:
        return [path for path in self._index.get(key, ()) if path in self._items]


def _stem(path: str) -> str:
    """`data` for `data.csv`, `data.tar.gz` and `data-backup.zip`."""
    return re.split(r"[._-]", os.path.basename(path).lstrip("._"))[0]


def _likeness(path: str, item: Item) -> tuple[str, int, int, int]:
    return os.path.basename(path), item.mode, item.size, item.modified


def _is_same(old_path: str, old: Item, new_path: str, new: Item) -> bool:
    if old.inode != new.inode or stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return False
    if old.born and new.born:
        return old.born == new.born
    return old.modified == new.modified or os.path.basename(old_path) == os.path.basename(new_path)


def _not_in(store: Shadow, tree: str, paths: list[str]) -> list[str]:
    """Those that are no file of this tree."""
    if not paths:
        return []
    with store.reader() as read:
        find = trees.finder(read)
        return [
            path for path in paths if not (found := find(tree, path)) or found.mode == trees.FOLDER
        ]


def _ignored_under(store: Shadow, tree: str, paths: list[str], folders: set[str]) -> set[str]:
    """Those of the paths that were ignored when the project was this tree."""
    places = {"", *(f"{folder}/" for path in paths for folder in trees.parents(path))}
    with tempfile.TemporaryDirectory(dir=store.folder / "scratch") as work, store.reader() as read:
        for folder in (*places, *folders):
            os.makedirs(f"{work}/{folder}", exist_ok=True)
        find = trees.finder(read)
        for place in places:
            rules = find(tree, f"{place}.gitignore")
            if rules and rules.is_file and not os.path.isdir(f"{work}/{place}.gitignore"):
                Path(work, place, ".gitignore").write_bytes(read(rules.oid))
        return scan.ignored_among(Path(work), paths, scan.user_rules(store, Path(work)))
