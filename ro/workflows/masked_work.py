"""Keeps secrets from the agents that are confined to a copy, and placeholders out of all work."""

from ro import masking
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry
from ro.review import exclusions, file_filter, masked_tree
from ro.tasks import written_placeholders


def mask_tree(store: ObjectStore, tree: str) -> str:
    """Return the tree without its secret files and secrets. Binary files stay, for the tests."""
    entries = trees.list_entries(store, tree)
    removals = dict.fromkeys(filter(masking.is_secret_file, entries))
    others = {path: entry for path, entry in entries.items() if path not in removals}
    not_shown = store.hash_object("blob", masked_tree.NOT_SHOWN)
    edits = masked_tree.build_masking_edits(store, others)
    masked = {path: new for path, new in edits.items() if not new or new.oid != not_shown}
    return trees.edit(store, tree, {**removals, **masked_tree.add_masked_names(others, masked)})


def replace_placeholders(
    store: ObjectStore, before: str, after: str, prompt: str, typed: str
) -> tuple[str, list[str]]:
    """Return an agent's tree with values for its placeholders, and the files that were put back.

    Only a value that the user typed, or that the project's own code holds, is put in: any other
    would be a new leak. A file with the placeholder of another is put back as it was.
    """
    changes = trees.list_differences(store, before, after)
    written = written_placeholders.find_by_file(store, changes)
    if not written:
        return after, []
    usable = _find_secrets_in_code(store, before)
    known = masking.resolve_placeholders(set[str]().union(*written.values()), typed)
    usable |= {placeholder: value for placeholder, value in known.items() if value in typed}
    # Any other placeholder only looks like one of ours.
    ours = masking.placeholders_in(prompt).union(known)

    edits: dict[str, TreeEntry | None] = {}
    withheld = []
    for path, old, new in changes:
        if not new or path not in written:
            continue
        if written[path].difference(usable) & ours:
            edits[path] = old
            withheld.append(path)
        else:
            text = store.run("cat-file", "blob", new.oid).decode(errors="surrogateescape")
            data = masking.unmask(text, usable).encode(errors="surrogateescape")
            edits[path] = new._replace(oid=store.write("blob", data))
    return trees.edit(store, after, edits), withheld


def _find_secrets_in_code(store: ObjectStore, tree: str) -> dict[str, str]:
    """Return the secrets in a tree, outside its secret files, by their placeholders."""
    placeholders: set[str] = set()
    with store.reader() as read:
        for path, old, new in trees.list_differences(store, tree, mask_tree(store, tree)):
            if old and new and not exclusions.is_named_secret(path):
                placeholders |= masking.placeholders_in(
                    file_filter.mask_content(read(old.oid)).decode()
                )
    return masking.resolve_placeholders(placeholders)
