"""What a snapshot knows that a git tree cannot hold."""

from typing import NamedTuple

from ro.workspace.shadow import Shadow


class Notes(NamedTuple):
    """Stored by position since 0.1.0, so a new field goes last and has a default."""

    # Files and folders that were there, but ignored or skipped.
    uncovered: frozenset[str] = frozenset()
    empty_folders: frozenset[str] = frozenset()
    permissions: dict[str, int] = {}  # noqa: RUF012


def read(store: Shadow, tree: str) -> Notes | None:
    """Return a tree's notes, or None if it is no snapshot of the user's folder."""
    fields = store.load(f"notes/{tree}", None)
    return Notes(*fields) if fields else None


def write_notes(store: Shadow, tree: str, new: Notes) -> None:
    """Save a tree's notes.

    Snapshots can share a tree. What any of them left out counts, which errs towards deleting
    nothing.
    """
    earlier = read(store, tree) or Notes()
    merged = new._replace(uncovered=new.uncovered | earlier.uncovered)
    store.save(f"notes/{tree}", tuple(merged))
