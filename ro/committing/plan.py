"""Plans a commit: the run's own change on top of HEAD, in the form in which git stores files."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ro import git, masking
from ro.committing import own_change
from ro.committing.own_change import OwnChange
from ro.errors import FAILED, RoError
from ro.git import index, merge, nested, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEdits, TreeEntry
from ro.snapshots import capture
from ro.templates import format_names

MAX_NAMES = 10


class CommitPlan(NamedTuple):
    head: str | None
    head_tree: str
    tree: str
    edits: TreeEdits  # from the `head_tree` to the `tree`
    working_tree: str  # what `git add --all` would stage; it differs by the user's own work
    left_out: dict[str, str]


def make(store: ObjectStore, change: OwnChange) -> CommitPlan:
    """Raise RoError if the change cannot be had without some of the user's own work."""
    root = store.root
    head_tree = read_tree_of(store, store.head)
    exact_tree = capture.take_snapshot(root).tree
    working_tree = capture.working_tree(root).tree
    left_out = dict(change.left_out)
    edits = {}
    entangled = []
    with store.reader() as read, index.copy_user_index(store) as env:
        find = own_change.make_file_finder(read)
        for path in sorted(change.paths):
            committed = find(head_tree, path)
            exact = find(exact_tree, path)
            wanted = find(working_tree, path)
            folders = trees.parents(path)
            if any(_is_repository(root / folder, find(head_tree, folder)) for folder in folders):
                left_out[path] = "it belongs to a submodule or another repository"
                continue
            if wanted and not committed and _is_secret(path, read(wanted.oid)):
                left_out[path] = "it seems to hold credentials"
                continue
            if wanted == committed and _is_overlooked(store, env, path, exact, wanted):
                left_out[path] = "git is told to overlook changes to it"
                continue
            base = find(change.base, path)
            if base and base != committed:
                base = _convert(store, env, path, base)
            if base and exact and wanted and base.mode == exact.mode:
                base = base._replace(mode=wanted.mode)  # git may be told to ignore modes
            merged = merge.merge_file(store, base, committed, wanted)
            if not merged.is_clean:
                if committed or not _is_memory(path):
                    entangled.append(path)
            elif merged.entry != committed:
                edits[path] = merged.entry
    tree = trees.edit(store, head_tree, edits)
    # A file in place of a folder, or the reverse, would take the user's deletions with it.
    entangled += [path for path in list_paths(store, head_tree, tree) if path not in edits]
    if entangled:
        raise RoError(
            "The run's change cannot be had without your own uncommitted work in: "
            f"{format_names(entangled, MAX_NAMES)}.",
            FAILED,
        )
    return CommitPlan(store.head, head_tree, tree, edits, working_tree, left_out)


def list_paths(store: ObjectStore, old_tree: str, new_tree: str) -> list[str]:
    """Return the paths at which two trees differ."""
    return [difference.path for difference in trees.list_differences(store, old_tree, new_tree)]


def read_tree_of(store: ObjectStore, commit: str | None) -> str:
    """Return a commit's tree, in which submodules are pointers."""
    if commit is None:
        return store.write("tree", b"")
    return git.run_text(store.root, "rev-parse", f"{commit}^{{tree}}")


def _is_repository(folder: Path, committed: TreeEntry | None) -> bool:
    if committed and committed.mode == trees.SUBMODULE:
        return True
    return nested.is_checked_out(folder)


def _is_secret(path: str, content: bytes) -> bool:
    return masking.is_secret_file(path) or masking.is_secret_content(content)


def _is_memory(path: str) -> bool:
    """The memory files that ro made are untracked, until the user chooses to commit them."""
    return path.lower().startswith("memory/")


def _is_overlooked(
    store: ObjectStore,
    env: Mapping[str, str],
    path: str,
    exact: TreeEntry | None,
    seen: TreeEntry | None,
) -> bool:
    """Whether git misses what is in this file, as under `--assume-unchanged`."""
    if not seen:
        return False
    if not exact:
        return True
    return exact.oid != seen.oid and _convert(store, env, path, exact).oid != seen.oid


def _convert(store: ObjectStore, env: Mapping[str, str], path: str, entry: TreeEntry) -> TreeEntry:
    """Return a file as git would store it, with its line ends and filters applied."""
    if not entry.is_file:
        return entry
    content = trees.read_file(store, entry)
    command = ("hash-object", "-w", "--stdin", f"--path={path}")
    return entry._replace(oid=git.run_text(store.root, *command, stdin=content, env=env))
