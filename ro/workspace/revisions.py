"""Trees in the form that git commits, so that any two compare without noise from line ends or filters.

Submodules are folders of files in them. Pass both sides of a comparison through `aligned`.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ro.errors import RoError
from ro.workspace import git, index, nested, shadow, snapshots, submodules, trees
from ro.workspace.scan import Scan
from ro.workspace.shadow import Shadow, is_repository
from ro.workspace.snapshots import Change, Snapshot
from ro.workspace.submodules import Sides


def empty_tree(root: Path) -> str:
    return shadow.of(root).write("tree", b"")


def find_commit(root: Path, name: str) -> str | None:
    """The id of the commit that this name stands for, if there is one."""
    if not is_repository(root) or name.startswith(("-", "^")):
        return None
    asked = ("rev-parse", "--verify", "--quiet")
    found = git.text(
        root, *asked, name, ok=(0, 1, 128)
    )  # by itself first, since `:/words` would swallow a suffix
    return (found and git.text(root, *asked, f"{found}^{{commit}}", ok=(0, 1, 128))) or None


def commit_tree(root: Path, name: str | None) -> str:
    """The tree of a commit. None, as for the HEAD of a new repository, gives the empty tree."""
    if name is None:
        return empty_tree(root)
    return _with_submodules(root, git.text(root, "rev-parse", f"{_commit(root, name)}^{{tree}}"))


def staged_tree(root: Path) -> str:
    """What `git commit` would record. In a hook, that is the index which git made for the commit in hand."""
    store = shadow.of(root)
    if not store.user_index:
        _raise_if_refused(root)
        raise RoError(f"{root} is not a git repository, so nothing is staged.")
    of_hook = root / os.environ.get("GIT_INDEX_FILE", store.user_index)
    if of_hook.parent.resolve() == store.user_index.parent.resolve():
        store = store._replace(user_index=of_hook)
    with index.private_copy(store) as env:
        return _with_submodules(root, index.write_tree(store, env))


def working_tree(root: Path) -> Snapshot:
    """What `git add --all` would stage, in nested repositories too, within a snapshot's limits on untracked files."""
    store = shadow.of(root)
    if not store.user_index:
        _raise_if_refused(root)
        return snapshots.take(root)
    tree, scan = nested.read_all(store, _add_all)
    return Snapshot(_with_submodules(root, tree), store.head, tuple(sorted(scan.skipped)))


def aligned(root: Path, old_tree: str, new_tree: str, is_working_tree: bool) -> Sides:
    """Two trees made fit to compare where they hold other repositories.

    If the new one is the working tree, a clone that only it has gets its own HEAD as the old side, so that just its
    edits differ. A submodule whose commit on either side is not at hand is named in `skipped`, and does not show as
    wholly added or deleted.
    """
    return submodules.align(shadow.of(root), old_tree, new_tree, with_clones=is_working_tree)


def merge_base(root: Path, first: str, second: str = "HEAD") -> str | None:
    """None when they share no history, as can happen in a shallow clone."""
    return (
        git.text(root, "merge-base", _commit(root, first), _commit(root, second), ok=(0, 1)) or None
    )


def current_branch(root: Path) -> str | None:
    name = (
        git.text(root, "symbolic-ref", "--quiet", "HEAD", ok=(0, 1)) if is_repository(root) else ""
    )
    return name.removeprefix("refs/heads/") or None


def changes(root: Path, old_tree: str, new_tree: str) -> list[Change]:
    """Every file that differs. Unlike `snapshots.changes`, it counts one that only stopped being ignored."""
    return [
        snapshots.change_of(found)
        for found in trees.differences(shadow.of(root), old_tree, new_tree)
    ]


def diff(
    root: Path, old_tree: str, new_tree: str, *options: str, paths: Sequence[str] = ()
) -> Iterator[bytes]:
    """The lines of `git diff-tree -r` with these options, such as `--patch` or `--numstat`, whatever the settings."""
    store = shadow.of(root)
    if store.is_partial:  # only the user's repository knows where to fetch from
        env = {
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.fsdecode(
                shadow.borrowing(store.folder / "objects")
            )
        }
        git.run(root, "diff-tree", "-r", "--shortstat", old_tree, new_tree, "--", env=env)
    return trees.compare(store, old_tree, new_tree, options, paths)


def files(root: Path, tree: str) -> list[str]:
    return list(trees.entries(shadow.of(root), tree))


def read(root: Path, tree: str, path: str) -> bytes | None:
    """A file's content, or a link's target. None if the tree has no such file."""
    with reading(root) as read_file:
        return read_file(tree, path)


@contextmanager
def reading(root: Path) -> Iterator[Callable[[str, str], bytes | None]]:
    """`read` for many files, through one git process. For one thread."""
    with shadow.of(root).reader() as read_object:
        find = trees.finder(read_object)

        def read_file(tree: str, path: str) -> bytes | None:
            found = find(tree, path)
            return (
                read_object(found.oid)
                if found and found.mode not in (trees.FOLDER, trees.SUBMODULE)
                else None
            )

        yield read_file


def unfetched(store: Shadow, tree: str) -> set[str]:
    """The objects of this tree that a partial clone has not downloaded."""
    if not store.is_partial:
        return set()
    lines = store.run("rev-list", "--objects", "--quiet", "--missing=print", tree).decode().split()
    return {line.removeprefix("?") for line in lines}


def _add_all(store: Shadow) -> tuple[str, Scan]:
    root = store.root
    with index.private_copy(store) as env:
        scan = Scan(store, root, {}, {})
        scan.repositories += [
            path for path in index.submodules(store, env) if nested.is_checked_out(root / path)
        ]
        git.run(
            root,
            "add",
            "--update",
            "--",
            *(f":(exclude,literal){path}" for path in scan.repositories),
            env=env,
        )
        scan.untracked(
            [path.rstrip("/") for path in git.split(git.run(root, *snapshots.UNTRACKED, env=env))]
        )
        if scan.edits:
            adding = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            git.run(root, *adding, stdin=git.join(scan.edits), env=env)
        return index.write_tree(store, env), scan


def _with_submodules(root: Path, tree: str) -> str:
    if not os.path.lexists(root / ".gitmodules"):
        return tree
    store = shadow.of(root)
    return submodules.expanded(store, nested.Repositories(store), tree, root)


def _raise_if_refused(root: Path) -> None:
    """Give git's own reason, rather than treat a repository that it will not open as a plain folder."""
    if is_repository(root):
        git.run(root, "rev-parse", "--show-toplevel")


def _commit(root: Path, name: str) -> str:
    if found := find_commit(root, name):
        return found
    _raise_if_refused(root)
    raise RoError(
        f"There is no commit or branch named {name!r} in {root}. Check the name, or fetch it first."
    )
