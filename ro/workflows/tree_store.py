"""The git trees that a workflow makes. All of its code lives in these, never in the run record."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ro.git import object_store, trees
from ro.git.trees import TreeDifference, TreeEntry
from ro.review import read_only
from ro.snapshots import capture, gc


class TreeStore:
    """Reads, compares and edits trees in the project's object store, on behalf of one run."""

    def __init__(self, root: Path, run_id: str) -> None:
        self.objects = object_store.open_store(root)
        self._root = root
        self._run_id = run_id

    def list_differences(self, old: str, new: str) -> list[TreeDifference]:
        if old == new:
            return []
        return trees.list_differences(self.objects, old, new)

    def changed_paths(self, old: str, new: str) -> list[str]:
        return [difference.path for difference in self.list_differences(old, new)]

    def edits_between(self, old: str, new: str) -> dict[str, TreeEntry | None]:
        """Return the edits that make `new` of `old`."""
        return {difference.path: difference.new for difference in self.list_differences(old, new)}

    def list_entries(self, tree: str) -> dict[str, TreeEntry]:
        return trees.list_entries(self.objects, tree)

    def edit(self, tree: str, edits: Mapping[str, TreeEntry | None]) -> str:
        """Return the tree with these edits, in which None deletes a file."""
        return trees.edit(self.objects, tree, edits)

    def read_file(self, entry: TreeEntry | None) -> bytes:
        return trees.read_file(self.objects, entry)

    def pin(self, *kept: str) -> None:
        """Keep these trees for as long as the run is kept."""
        gc.pin_trees(self._root, self._run_id, *kept)

    def stream_patch(self, old: str, new: str) -> Iterator[bytes]:
        return capture.stream_patch(self._root, old, new)

    def patch_for_prompt(self, old: str, new: str) -> str:
        return read_only.patch_for_prompt(self.objects, old, new)
