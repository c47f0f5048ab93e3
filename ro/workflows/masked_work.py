"""Keeping secrets from the agents that are confined to a copy, and placeholders out of every agent's work."""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from ro import secrets
from ro.config.layers import Config
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry
from ro.review.sending import exclusions, masked_tree, material
from ro.snapshots import review_views
from ro.tasks import written_placeholders


def view(config: Config, tree: str) -> AbstractContextManager[Path]:
    """For an agent that only reads: the copy that a reviewer would get."""
    masking = partial(masked_tree.edits, object_store.open_store(config.root))
    return review_views.open_view(config.root, tree, exclusions.hidden(config), masking)


def masked(root: Path, tree: str) -> str:
    """The tree without its secret files and secrets. Tests may need its binary files, so those stay."""
    store = object_store.open_store(root)
    entries = trees.list_entries(store, tree)
    private = dict.fromkeys(filter(secrets.is_secret_file, entries))
    edits = masked_tree.edits(
        store, {path: entry for path, entry in entries.items() if path not in private}
    )
    stub = store.hash_object("blob", masked_tree.NOT_SHOWN)
    return trees.edit(
        store,
        tree,
        private | {path: new for path, new in edits.items() if not new or new.oid != stub},
    )


def without_placeholders(
    root: Path, before: str, after: str, prompt: str, typed: str
) -> tuple[str, list[str]]:
    """An agent's work with the value in place of each placeholder, and the files for which that was not possible.

    Only a value that the user typed, or that the project's own code holds, is put in: any other would be a new leak.
    A file with the placeholder of another is put back as it was.
    """
    store = object_store.open_store(root)
    changed = trees.list_differences(store, before, after)
    if not (written := written_placeholders.find_by_file(store, changed)):
        return after, []
    values = _values_in(store, before)
    at_hand = secrets.values_of(set[str]().union(*written.values()), typed)
    values |= {placeholder: value for placeholder, value in at_hand.items() if value in typed}
    shown = secrets.placeholders_in(prompt)
    edits: dict[str, TreeEntry | None] = {}
    withheld = []
    for path, old, new in changed:
        if not (new and path in written):
            continue
        lacking = written[path].difference(values)
        if lacking & shown or not lacking.isdisjoint(
            at_hand
        ):  # any other only looks like one of ours
            edits[path] = old
            withheld.append(path)
        else:
            text = store.run("cat-file", "blob", new.oid).decode(errors="surrogateescape")
            data = secrets.unmask(text, values).encode(errors="surrogateescape")
            edits[path] = new._replace(oid=store.write("blob", data))
    return trees.edit(store, after, edits), withheld


def _values_in(store: ObjectStore, tree: str) -> dict[str, str]:
    """The secrets that are written in the tree, outside its secret files, by their placeholders."""
    found: set[str] = set()
    with store.reader() as read:
        for path, old, new in trees.list_differences(store, tree, masked(store.root, tree)):
            if old and new and not exclusions.is_named_secret(path):
                found |= secrets.placeholders_in(material.safe_text(read(old.oid)).decode())
    return secrets.values_of(found)
