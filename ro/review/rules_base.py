"""Finds the tree whose rule files hold. A branch changes them only by landing."""

from pathlib import Path

from ro import git
from ro.review import base_branch, git_cache
from ro.review.subject import Subject


def find_tree(root: Path, subject: Subject) -> str:
    """Return the subject's old tree, unless that has some of the branch's own commits."""
    if subject.turn_start:
        return subject.turn_start
    if subject.is_pull_request or not base_branch.find_default_base(root):
        return subject.old
    first, is_range, _ = subject.commits.partition("..")
    start = git_cache.find_commit(root, first.removesuffix("!") or "HEAD")
    if not start:
        return subject.old
    landed = find_landed(root, start)
    if landed == start or (is_range and _is_on_another_branch(root, start)):
        return subject.old
    return git_cache.resolve_tree(root, landed)


def find_landed(root: Path, commit: str) -> str:
    """Return the latest of a commit's ancestors that the default base has, or else the commit."""
    base = base_branch.find_default_base(root)
    if not base:
        return commit
    fork = base_branch.find_fork_point(root)  # most reviews have looked this up already
    if commit in (fork, git_cache.find_commit(root, "HEAD")):
        return fork or commit
    return git_cache.merge_base(root, base, commit) or commit


def _is_on_another_branch(root: Path, commit: str) -> bool:
    """Whether it is a base in its own right, as `develop` is and `HEAD~1` is not."""
    options = ("--format=%(refname)", f"--contains={commit}", "refs/heads", "refs/remotes")
    refs = git.run_text(root, "for-each-ref", *options).splitlines()
    own = f"/{git_cache.current_branch(root)}"
    return not all(ref.endswith(own) for ref in refs)
