"""A tree on disk for a reviewer to read, without the files that they must not see."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ro import files
from ro.workspace import folders, revisions, shadow, trees
from ro.workspace.shadow import Shadow

Alter = Callable[
    [Mapping[str, trees.Entry]], trees.Edits
]  # from the files that are left, to changes in them


@contextmanager
def opened(
    root: Path,
    tree: str,
    is_excluded: Callable[[str], bool] = lambda path: False,
    alter: Alter = lambda entries: {},
) -> Iterator[Path]:
    """A private folder with this tree as altered, less the excluded files and links that lead outside.

    It has no history. It is kept for the next review, which then writes only what differs.
    """
    store = shadow.of(root)
    with folders.first_free(
        "views", (f"{store.folder.name}-{number}" for number in itertools.count())
    ) as folder:
        work = folder / (root.name or "project")
        _fill(store, work, tree, is_excluded, alter)
        yield work


def _fill(
    store: Shadow, work: Path, tree: str, is_excluded: Callable[[str], bool], alter: Alter
) -> None:
    entries, unfetched = trees.entries(store, tree), revisions.unfetched(store, tree)
    left_out = [
        path for path, entry in entries.items() if entry.oid in unfetched or is_excluded(path)
    ]
    for path in left_out:
        del entries[path]
    folders.check_out(
        store, work, trees.edit(store, tree, {**dict.fromkeys(left_out), **alter(entries)})
    )
    links = [work / path for path, entry in entries.items() if entry.mode == trees.LINK]
    for link in [link for link in links if not files.is_inside(link, work)]:
        os.unlink(link)
