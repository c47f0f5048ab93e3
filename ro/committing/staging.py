"""Changes the user's index, beside whatever they have staged."""

from collections.abc import Mapping

from ro import git, templates
from ro.committing.plan import MAX_NAMES
from ro.errors import FAILED, RoError
from ro.git import index, merge, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEdits


def apply_change(store: ObjectStore, old_tree: str, new_tree: str) -> tuple[str, str]:
    """Stage the change between two trees. Return the index's tree before and after."""
    with index.copy_user_index(store) as env:
        before = index.write_tree(store, env)
    merged = merge.merge_trees(store.root, old_tree, before, new_tree)
    if merged.conflicts:
        names = templates.format_names(merged.conflicts, MAX_NAMES)
        raise RoError(f"The change overlaps what you have staged in: {names}.", FAILED)
    differences = trees.list_differences(store, before, merged.tree)
    write_entries(store, {path: new for path, _, new in differences})
    # Until git has looked at those files, its plumbing takes them for modified.
    git.run(store.root, "update-index", "-q", "--refresh", ok=(0, 1, 128))
    return before, merged.tree


def write_entries(store: ObjectStore, edits: TreeEdits, env: Mapping[str, str] = {}) -> None:
    """Set entries of the user's index, or of the one that `env` names, all at once."""
    _export(store, edits)
    nothing = "0" * len(store.hash_object("blob", b""))
    removals = [f"0 {nothing}\t{path}" for path, entry in edits.items() if not entry]
    rows = [f"{entry.mode:o} {entry.oid}\t{path}" for path, entry in edits.items() if entry]
    command = ("update-index", "-z", "--index-info")
    git.run(store.root, *command, stdin=git.join_nul(removals + rows), env=env)


def _export(store: ObjectStore, edits: TreeEdits) -> None:
    """Copy these files' content from our store to the user's repository."""
    blobs = [entry.oid for entry in edits.values() if entry and entry.mode != trees.SUBMODULE]
    names = "".join(f"{oid}\n" for oid in blobs).encode()
    pack = store.run("pack-objects", "--stdout", "--window=0", stdin=names)
    git.run(store.root, "unpack-objects", "-q", stdin=pack)
