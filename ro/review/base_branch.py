"""Finds the main branch, and the base that a change is measured from."""

from collections.abc import Sequence
from pathlib import Path

from ro import git
from ro.git import object_store
from ro.review import git_cache

MAIN_NAMES = ("main", "master", "trunk")


@git_cache.cached
def main_branch_name(root: Path) -> str:
    """Return the main branch without its remote, such as `master`, or "" if there is none."""
    published = _remote_main_branches(root)
    if published:
        return published[0].partition("/")[2]
    refs = _read_refs(root, "", [f"refs/heads/{name}" for name in MAIN_NAMES])
    return next((name for name in MAIN_NAMES if f"refs/heads/{name}" in refs), "")


@git_cache.cached
def find_default_base(root: Path) -> str | None:
    """Return the base to use when the user names none.

    That is the nearest to HEAD of the remotes' main branches and the local one's upstream. If there
    is none of these, it is the local main branch.
    """
    name = main_branch_name(root)
    if not name:
        return None
    candidates = list(_remote_main_branches(root))
    upstream = _find_upstream(root, name)
    if upstream:
        candidates.append(upstream)
    return _nearest(root, candidates or [name])


def prefer_upstream(root: Path, name: str) -> str:
    """Return this revision, or its upstream if it is a local branch that has fallen behind."""
    upstream = _find_upstream(root, name)
    if upstream and (upstream.endswith(f"/{name}") or name in MAIN_NAMES):
        return _nearest(root, [name, upstream])
    return name


def count_commits_beyond(root: Path, *bases: str) -> int:
    """Count the commits of HEAD that none of these has."""
    return int(git.run_text(root, "rev-list", "--count", "HEAD", "--not", *bases, "--"))


def find_fork_point(root: Path) -> str | None:
    """Return the commit at which HEAD left the default base, if that can be told."""
    base = find_default_base(root)
    if base and git_cache.find_commit(root, "HEAD"):
        return git_cache.merge_base(root, base, "HEAD")
    return None


def _nearest(root: Path, names: list[str]) -> str:
    """Return the revision that lacks the fewest of HEAD's commits; among equals, the first."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) == 1 or not git_cache.find_commit(root, "HEAD"):
        return names[0]
    return min(distinct, key=lambda name: count_commits_beyond(root, name))


@git_cache.cached
def _remote_main_branches(root: Path) -> Sequence[str]:
    """Return each remote's default branch, origin's first."""
    names = ("HEAD", *MAIN_NAMES)
    refs = _read_refs(root, "%(symref)", [f"refs/remotes/*/{name}" for name in names])
    by_remote: dict[str, str] = {}
    for ref in sorted(refs, key=lambda ref: names.index(ref.rpartition("/")[2])):
        full_name = refs[ref] or ref
        by_remote.setdefault(ref.split("/")[2], full_name.split("/", 2)[2])

    found = []
    if "origin" in by_remote:
        found.append(by_remote["origin"])
        # Beside these two, a remote may be where unreviewed work is deployed or shown.
        by_remote = {remote: name for remote, name in by_remote.items() if remote == "upstream"}
    if by_remote and git_cache.find_commit(root, "HEAD"):
        # Another remote may hold another project altogether.
        found += [name for name in by_remote.values() if git_cache.merge_base(root, name, "HEAD")]
    return found


@git_cache.cached
def _find_upstream(root: Path, branch: str) -> str | None:
    """Return the branch's upstream, if it has one that still exists."""
    ref = f"refs/heads/{branch}"
    name = _read_refs(root, "%(upstream:short)", [ref]).get(ref)
    if name and git_cache.find_commit(root, name):
        return name
    return None


def _read_refs(root: Path, field: str, patterns: list[str]) -> dict[str, str]:
    """Return one field of `git for-each-ref` for each ref that matches."""
    if not object_store.is_repository(root):
        return {}
    output = git.run_text(root, "for-each-ref", f"--format=%(refname) {field}", *patterns)
    rows = [row.partition(" ") for row in output.split("\n") if row]
    return {ref: value for ref, _, value in rows}
