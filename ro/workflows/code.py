"""The trees that a workflow makes. All of its code lives in these, never in the record."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ro.config.settings import HOSTS
from ro.git import object_store, trees
from ro.git.trees import TreeDifference, TreeEntry
from ro.providers import closed_paths
from ro.review.sending import material
from ro.snapshots import capture, gc

MAX_SHOWN = 60_000


class Code:
    def __init__(self, root: Path, pin: str) -> None:
        self._root, self._pin, self._store = root, pin, object_store.open_store(root)

    def differences(self, old: str, new: str) -> list[TreeDifference]:
        return trees.list_differences(self._store, old, new) if old != new else []

    def changed(self, old: str, new: str) -> list[str]:
        return [found.path for found in self.differences(old, new)]

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        return trees.list_entries(self._store, tree)

    def edit(self, tree: str, edits: Mapping[str, TreeEntry | None]) -> str:
        return trees.edit(self._store, tree, edits)

    def read(self, entry: TreeEntry | None) -> bytes:
        return self._store.run("cat-file", "blob", entry.oid) if entry and entry.is_file else b""

    def written(self, data: bytes) -> TreeEntry:
        return TreeEntry(trees.FILE, self._store.write("blob", data))

    def keep(self, *kept: str) -> None:
        gc.pin_trees(self._root, self._pin, *kept)

    def patch(self, old: str, new: str) -> Iterator[bytes]:
        return capture.stream_patch(self._root, old, new)

    def shown(self, old: str, new: str) -> str:
        """A patch for a prompt: without secrets and closed files, and cut at the limit."""
        changed = capture.list_real_differences(self._store, old, new)
        hidden = material.secret_files(self._store, changed)
        is_closed = closed_paths.build_matcher(self._root, HOSTS)
        hidden.update(change.path for change in changed if is_closed(self._root / change.path))
        masked = material.masked(
            self._store, [change for change in changed if change.path not in hidden]
        )
        before = trees.edit(self._store, None, {change.path: change.old for change in masked})
        after = trees.edit(self._store, None, {change.path: change.new for change in masked})
        text = bytearray()
        for line in trees.stream_diff(
            self._store, before, after, ("--patch", "--find-renames"), ()
        ):
            if len(text) + len(line) > MAX_SHOWN:
                text += b"[the rest is left out]\n"
                break
            text += line
        return text.decode(errors="replace")
