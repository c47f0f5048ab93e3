"""Commits, branches and their trees.

The trees are in the form that git commits, so any two compare without noise from line ends or
filters. Submodules are folders of files in them. Pass both sides of a comparison to `align_trees`.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ro import git
from ro.errors import RoError
from ro.git import index, object_store, submodules, trees
from ro.git.object_store import ObjectStore
from ro.git.submodules import AlignedTrees
from ro.git.trees import FileChange


def empty_tree(root: Path) -> str:
    return object_store.open_store(root).write("tree", b"")


def find_commit(root: Path, name: str) -> str | None:
    """Return the id of the commit that this name stands for, if there is one."""
    if not object_store.is_repository(root) or name.startswith(("-", "^")):
        return None
    command = ("rev-parse", "--verify", "--quiet")
    # A name with punctuation goes by itself first, since `:/words` would swallow a suffix.
    oid = name if name.isalnum() else git.run_text(root, *command, name, ok=(0, 1, 128))
    if not oid:
        return None
    return git.run_text(root, *command, f"{oid}^{{commit}}", ok=(0, 1, 128)) or None


def resolve_tree(root: Path, name: str | None) -> str:
    """Return a commit's tree. None, as for the HEAD of a new repository, gives the empty tree."""
    if name is None:
        return empty_tree(root)
    commit = _require_commit(root, name)
    return submodules.expand(root, git.run_text(root, "rev-parse", f"{commit}^{{tree}}"))


def staged_tree(root: Path) -> str:
    """Return the tree that `git commit` would record.

    In a hook, that is the index which git made for the commit in hand.
    """
    store = object_store.open_store(root)
    if not store.user_index:
        object_store.raise_if_refused(root)
        raise RoError(f"{root} is not a git repository, so nothing is staged.")
    hook_index = root / os.environ.get("GIT_INDEX_FILE", store.user_index)
    if hook_index.parent.resolve() == store.user_index.parent.resolve():
        store = store._replace(user_index=hook_index)
    with index.copy_user_index(store) as env:
        return submodules.expand(root, index.write_tree(store, env))


def align_trees(root: Path, old_tree: str, new_tree: str, is_working_tree: bool) -> AlignedTrees:
    """Make two trees fit to compare where they hold other repositories.

    If the new one is the working tree, a clone that only it has gets its own HEAD as the old side,
    so that just its edits differ. A submodule whose commit on either side is not at hand is named
    in `skipped`, and does not show as wholly added or deleted.
    """
    return submodules.align(
        object_store.open_store(root), old_tree, new_tree, with_clones=is_working_tree
    )


def merge_base(root: Path, first: str, second: str = "HEAD") -> str | None:
    """Return the best common ancestor. There may be none, as in a shallow clone."""
    commits = (_require_commit(root, first), _require_commit(root, second))
    return git.run_text(root, "merge-base", *commits, ok=(0, 1)) or None


def current_branch(root: Path) -> str | None:
    """Return the branch's short name. None outside git, and for a detached HEAD."""
    if not object_store.is_repository(root):
        return None
    ref = git.run_text(root, "symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
    return ref.removeprefix("refs/heads/") or None


def list_changes(root: Path, old_tree: str, new_tree: str) -> list[FileChange]:
    """Return every file that differs, even one that only stopped being ignored."""
    differences = trees.list_differences(object_store.open_store(root), old_tree, new_tree)
    return [trees.to_file_change(difference) for difference in differences]


def stream_diff(
    root: Path, old_tree: str, new_tree: str, *options: str, paths: Sequence[str] = ()
) -> Iterator[bytes]:
    """Yield the lines of `git diff-tree -r` with these options, whatever the user's settings."""
    store = object_store.open_store(root)
    if store.is_partial:
        # Only the user's repository knows where to fetch the missing blobs from.
        alternate = object_store.quote_alternate(store.folder / "objects")
        env = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.fsdecode(alternate)}
        git.run(root, "diff-tree", "-r", "--shortstat", old_tree, new_tree, "--", env=env)
    return trees.stream_diff(store, old_tree, new_tree, options, paths)


def list_files(root: Path, tree: str) -> list[str]:
    """Return the path of every file in a tree."""
    return list(trees.list_entries(object_store.open_store(root), tree))


@contextmanager
def open_reader(root: Path) -> Iterator[Callable[[str, str], bytes | None]]:
    """Yield a function from a tree and a path to a file's content, a link's target, or None.

    It reads through one git process, so it is for one thread.
    """
    with object_store.open_store(root).reader() as read_object:
        find = trees.make_finder(read_object)

        def read_file(tree: str, path: str) -> bytes | None:
            entry = find(tree, path)
            if not entry or entry.mode in (trees.FOLDER, trees.SUBMODULE):
                return None
            return read_object(entry.oid)

        yield read_file


def find_unfetched(store: ObjectStore, tree: str) -> set[str]:
    """Return the objects of this tree that a partial clone has not downloaded."""
    if not store.is_partial:
        return set()
    output = store.run("rev-list", "--objects", "--quiet", "--missing=print", tree)
    return {line.removeprefix("?") for line in output.decode().split()}


def _require_commit(root: Path, name: str) -> str:
    commit = find_commit(root, name)
    if commit:
        return commit
    object_store.raise_if_refused(root)
    raise RoError(
        f"There is no commit or branch named {name!r} in {root}. Check the name, or fetch it first."
    )
