"""Which versions of each file a reviewer has seen, so that a later round sends only the rest.

The store's table is `coverage`, and its column `lens` holds a `digests.settings_hash`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ro import codec, store
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.review import file_filter

# Each path's versions, oldest first. Every step from one to the next was reviewed.
SeenFiles = dict[str, list[TreeEntry | None]]


class SeenRow(NamedTuple):
    settings_hash: str
    provider: str
    files: SeenFiles


def load(objects: ObjectStore, thread: int, settings_hash: str) -> dict[str, SeenFiles]:
    """Return what each provider has seen. A file whose last version is gone counts as unseen."""
    found = {}
    for row in read_rows(thread, settings_hash):
        last = {path: versions[-1] for path, versions in row.files.items()}
        kept = file_filter.read_blob_sizes(objects, last.values())
        gone = {path for path, end in last.items() if end and end.is_file and end.oid not in kept}
        found[row.provider] = _without(row.files, gone)
    return found


def save(thread: int, settings_hash: str, provider: str, files: SeenFiles) -> None:
    row = (thread, settings_hash, provider, codec.dumps(files))
    store.query("INSERT OR REPLACE INTO coverage VALUES (?, ?, ?, ?)", row)


def copy(giver: int, heir: int, paths: Collection[str]) -> None:
    """Add what was seen of these files in one thread to another."""
    existing = {(row.settings_hash, row.provider): row.files for row in read_rows(heir)}
    for row in read_rows(giver):
        given = {path: versions for path, versions in row.files.items() if path in paths}
        if given:
            own = existing.get((row.settings_hash, row.provider), {})
            save(heir, row.settings_hash, row.provider, own | given)


def forget(thread: int, paths: Collection[str]) -> None:
    for row in read_rows(thread):
        save(thread, row.settings_hash, row.provider, _without(row.files, paths))


def forget_other_versions(thread: int, latest: Mapping[str, TreeEntry | None]) -> None:
    """Forget these files for whoever last saw another version of them.

    Something was just fixed in them, so an older version that comes back must be looked at again.
    """
    if not latest:
        return
    for row in read_rows(thread):
        shared = latest.keys() & row.files.keys()
        outdated = {path for path in shared if row.files[path][-1] != latest[path]}
        save(thread, row.settings_hash, row.provider, _without(row.files, outdated))


def reviewed_versions(change: TreeDifference, seen: Iterable[SeenFiles]) -> list[TreeEntry | None]:
    """Return the reviewed versions that lead on from the change's old one, as far as any go."""
    histories = [files.get(change.path, []) for files in seen]
    return max(
        (versions for versions in histories if change.old in versions),
        key=lambda versions: (versions[-1] == change.new, len(versions)),
        default=[change.old],
    )


def unseen_changes(
    changed: list[TreeDifference], seen: Sequence[SeenFiles]
) -> list[TreeDifference]:
    """Return what is left of each change, from the last version that was reviewed."""
    rest = (change._replace(old=reviewed_versions(change, seen)[-1]) for change in changed)
    return [change for change in rest if change.old != change.new]


def _without(files: SeenFiles, paths: Collection[str]) -> SeenFiles:
    return {path: versions for path, versions in files.items() if path not in paths}


def read_rows(thread: int, settings_hash: str | None = None) -> list[SeenRow]:
    sql = "SELECT * FROM coverage WHERE work = ? AND lens = coalesce(?, lens)"
    return [
        SeenRow(row["lens"], row["provider"], codec.loads(SeenFiles, row["files"]))
        for row in store.query(sql, (thread, settings_hash))
    ]
