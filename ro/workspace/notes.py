"""What a snapshot knows that a git tree cannot hold."""

from typing import NamedTuple

from ro.workspace.shadow import Shadow


class Notes(NamedTuple):
    uncovered: frozenset[str] = (
        frozenset()
    )  # files and folders that were there, but ignored or skipped
    empty_folders: frozenset[str] = frozenset()
    permissions: dict[str, int] = {}  # noqa: RUF012


def read(shadow: Shadow, tree: str) -> Notes | None:
    """None for a tree that is no snapshot of the user's folder."""
    found = shadow.load(f"notes/{tree}", None)
    return Notes(*found) if found else None


def write(shadow: Shadow, tree: str, notes: Notes) -> None:
    """Snapshots can share a tree. What any of them left out counts, which errs towards deleting nothing."""
    earlier = read(shadow, tree) or Notes()
    shadow.save(
        f"notes/{tree}", tuple(notes._replace(uncovered=notes.uncovered | earlier.uncovered))
    )
