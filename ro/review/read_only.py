"""What a model that only judges, and is no reviewer, may see of a tree or a change."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from ro.config.layers import Config
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEdits, TreeEntry
from ro.providers import registry, specs
from ro.review import exclusions, file_filter, masked_tree
from ro.snapshots import capture, review_views

MAX_PROMPT_PATCH_BYTES = 60_000


def open_masked_view(config: Config, tree: str) -> AbstractContextManager[Path]:
    """Open the folder that a reviewer would get."""
    store = object_store.open_store(config.root)

    def mask_entries(entries: Mapping[str, TreeEntry]) -> TreeEdits:
        edits = masked_tree.build_masking_edits(store, entries)
        return masked_tree.add_masked_names(entries, edits)

    return review_views.open_view(
        config.root, tree, exclusions.build_hidden_matcher(config), mask_entries
    )


def patch_for_prompt(store: ObjectStore, old: str, new: str) -> str:
    """Return a patch without secrets and closed files, cut at the limit."""
    changes = capture.list_real_differences(store, old, new)
    hidden = file_filter.find_secret_files(store, changes)
    is_closed = registry.match_closed_paths(store.root, specs.AGENTS)
    hidden.update(change.path for change in changes if is_closed(store.root / change.path))
    shown = [change for change in changes if change.path not in hidden]
    masked = file_filter.mask_changes(store, shown)
    before = trees.edit(store, None, {change.path: change.old for change in masked})
    after = trees.edit(store, None, {change.path: change.new for change in masked})

    patch = bytearray()
    for line in trees.stream_diff(store, before, after, ("--patch", "--find-renames"), ()):
        if len(patch) + len(line) > MAX_PROMPT_PATCH_BYTES:
            patch += b"[the rest is left out]\n"
            break
        patch += line
    return patch.decode(errors="replace")
