"""A tree on disk for a reviewer to read, without the files that they must not see."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ro import files
from ro.git import object_store, revisions, trees
from ro.git.object_store import ObjectStore
from ro.snapshots import checkouts

# From the files that a view will hold, to edits of them.
AlterFiles = Callable[[Mapping[str, trees.TreeEntry]], trees.TreeEdits]


@contextmanager
def open_view(
    root: Path,
    tree: str,
    is_excluded: Callable[[str], bool] = lambda path: False,
    alter: AlterFiles = lambda entries: {},
) -> Iterator[Path]:
    """Yield a private folder with this tree as altered, less excluded files and outward links.

    It has no history. It is kept for the next review, which then writes only what differs.
    """
    store = object_store.open_store(root)
    names = (f"{store.folder.name}-{number}" for number in itertools.count())
    with checkouts.claim_first_free("views", names) as folder:
        work = folder / (root.name or "project")
        _fill_view(store, work, tree, is_excluded, alter)
        yield work


def _fill_view(
    store: ObjectStore, work: Path, tree: str, is_excluded: Callable[[str], bool], alter: AlterFiles
) -> None:
    entries = trees.list_entries(store, tree)
    unfetched = revisions.find_unfetched(store, tree)
    left_out = [path for path in entries if entries[path].oid in unfetched or is_excluded(path)]
    for path in left_out:
        del entries[path]
    edits = {**dict.fromkeys(left_out), **alter(entries)}
    checkouts.check_out(store, work, trees.edit(store, tree, edits))

    shown = {**entries, **edits}
    links = [work / path for path, entry in shown.items() if entry and entry.mode == trees.LINK]
    # All are judged before any is removed, since one can lead through another.
    outward_links = [link for link in links if not files.is_inside(link, work)]
    for link in outward_links:
        os.unlink(link)
