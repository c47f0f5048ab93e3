"""Which versions of each file a reviewer has seen, so that a later round sends only the rest."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence

from ro import store
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.review.sending import material

# Each path's versions, oldest first. Every step from one to the next was reviewed.
Seen = dict[str, list[TreeEntry | None]]


def load(shadow: ObjectStore, work: int, lens: str) -> dict[str, Seen]:
    """By provider. A file whose last version was cleared from the shadow counts as unseen."""
    found = {}
    for row in store.query("SELECT * FROM coverage WHERE work = ? AND lens = ?", (work, lens)):
        seen = from_json(row["files"])
        kept = material.sizes(shadow, (chain[-1] for chain in seen.values()))
        found[row["provider"]] = {
            path: chain
            for path, chain in seen.items()
            if not (chain[-1] and chain[-1].is_file) or chain[-1].oid in kept
        }
    return found


def from_json(text: str) -> Seen:
    return {
        path: [version and TreeEntry(*version) for version in chain]
        for path, chain in json.loads(text).items()
    }


def save(work: int, lens: str, provider: str, seen: Seen) -> None:
    store.query(
        "INSERT OR REPLACE INTO coverage VALUES (?, ?, ?, ?)",
        (work, lens, provider, json.dumps(seen)),
    )


def copy(giver: int, heir: int, paths: Collection[str]) -> None:
    own = {(row["lens"], row["provider"]): from_json(row["files"]) for row in _rows(heir)}
    for row in _rows(giver):
        if seen := {
            path: chain for path, chain in from_json(row["files"]).items() if path in paths
        }:
            save(
                heir,
                row["lens"],
                row["provider"],
                own.get((row["lens"], row["provider"]), {}) | seen,
            )


def forget(work: int, paths: Collection[str]) -> None:
    for row in _rows(work):
        seen = {path: chain for path, chain in from_json(row["files"]).items() if path not in paths}
        save(work, row["lens"], row["provider"], seen)


def forget_older(work: int, latest: dict[str, TreeEntry | None]) -> None:
    """For files in which something was just fixed: whoever saw another version must look again if it comes back."""
    for row in _rows(work) if latest else ():
        seen = {
            path: chain
            for path, chain in from_json(row["files"]).items()
            if chain[-1] == latest.get(path, chain[-1])
        }
        save(work, row["lens"], row["provider"], seen)


def history(change: TreeDifference, views: Iterable[Seen]) -> list[TreeEntry | None]:
    """The reviewed steps that lead on from the change's old version: all the way, if anyone has seen them."""
    chains = [chain for seen in views if change.old in (chain := seen.get(change.path, []))]
    return max(
        chains, key=lambda chain: (chain[-1] == change.new, len(chain)), default=[change.old]
    )


def unseen(changed: list[TreeDifference], views: Sequence[Seen]) -> list[TreeDifference]:
    """Each change, from the last version that was reviewed."""
    rest = (change._replace(old=history(change, views)[-1]) for change in changed)
    return [change for change in rest if change.old != change.new]


def _rows(work: int) -> list[sqlite3.Row]:
    return store.query("SELECT * FROM coverage WHERE work = ?", (work,))
