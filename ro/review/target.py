"""Turns the options of `ro review` into the change that they mean."""

import os
from collections.abc import Sequence
from pathlib import Path

from ro import git, templates
from ro.errors import RoError
from ro.git import object_store, revisions, trees
from ro.paths import contains_home
from ro.review import base_branch, clones, git_cache, ledger, pull_requests, purpose, threads
from ro.review.subject import Subject
from ro.runs.requests import ReviewTarget
from ro.snapshots import capture
from ro.snapshots.capture import Snapshot

SCOPES = ("auto", "working-tree", "staged", "branch")
COMMITTED_TITLE = "the work that was committed"


def relative_paths(root: Path, typed: Sequence[str]) -> list[str]:
    """Make typed paths relative to the project's root. The root itself narrows nothing."""
    if "" in typed:  # an unset shell variable must not mean the whole project
        raise RoError("--path is empty. Name a file or folder; `.` is this one.")
    found = []
    for path in typed:
        full = Path(os.path.abspath(path))
        full = full.resolve() if full.is_dir() else full.parent.resolve() / full.name
        if not full.is_relative_to(root):
            raise RoError(f"--path {path} is outside the project, {root}. Run ro from that folder.")
        found.append(str(full.relative_to(root)))
    if "." in found:
        return []
    return found


def names_no_change(target: ReviewTarget) -> bool:
    """Whether the user left the choice of the change to ro, apart from any paths."""
    return target._replace(paths=()) == ReviewTarget()


@git_cache.scope()
def resolve(root: Path, target: ReviewTarget) -> Subject:
    """Return the change that the options name."""
    _require_one_meaning(root, target)
    subject = _find_change(root, target)._replace(paths=tuple(target.paths))
    if target.paths:
        _require_known_paths(root, target, subject)
        return subject._replace(
            title=f"{subject.title} ({templates.format_names(target.paths, 3)})"
        )
    is_unchanged = subject.old == subject.new
    if is_unchanged and all(clones.is_idle_worktree(root, path) for path in subject.skipped):
        return subject._replace(skipped=())
    return subject


@git_cache.scope()
def with_open_findings(root: Path, subject: Subject, fail_on: str) -> Subject:
    """Make the default change answer for all that blocks this branch, in committed work too."""
    blocked = ledger.blocked_threads(root, subject.new, fail_on)
    subject = subject._replace(carried=tuple(thread.number for thread in blocked))
    is_unchanged = subject.old == subject.new
    if not blocked or not (is_unchanged or subject.fresh):
        return subject

    # The findings' own code must be in the change if nothing else is, or to be judged anew.
    changed = _changed_paths(root, subject)
    old = subject.old
    for thread in blocked:
        committed = {path: thread.files[path] for path in thread.files.keys() - changed}
        old = threads.revert_files(root, committed, old)
    if is_unchanged:
        subject = subject._replace(title=COMMITTED_TITLE)
    return subject._replace(old=old)


def is_empty(root: Path, subject: Subject) -> bool:
    return not subject.unread and not _has_changes(root, subject, subject.paths)


def _require_one_meaning(root: Path, target: ReviewTarget) -> None:
    if target.scope not in SCOPES:
        raise RoError(f"--scope: expected one of {', '.join(SCOPES)}.")
    options = {"--commit": target.commit, "--pr": target.pr, "--base": target.base}
    given = [option for option, value in options.items() if value is not None]
    if target.scope != "auto" and given != ["--base"]:
        given.append("--scope")
    if len(given) > 1:
        raise RoError(f"{' and '.join(given)} name different changes. Give one of them.")
    if given and not object_store.is_repository(root) and target.scope != "working-tree":
        raise RoError(
            f"{root} is not a git repository, so {given[0]} does not apply. "
            "Leave it out to review all files."
        )


def _require_known_paths(root: Path, target: ReviewTarget, subject: Subject) -> None:
    store = git_cache.open_store(root)
    skipped = set(subject.skipped)
    known = skipped.union(*(trees.list_entries(store, tree) for tree in (subject.old, subject.new)))
    known |= trees.all_parents(known)
    for path in target.paths:
        if path not in known and not trees.is_within(path, skipped):
            where = "the project" if names_no_change(target) else subject.title
            raise RoError(f"{path}: there is no such file or folder in {where}, or git ignores it.")


def _find_change(root: Path, target: ReviewTarget) -> Subject:
    if target.pr is not None:
        return _pull_request_change(root, target.pr)
    if target.commit is not None:
        return _commit_change(root, target.commit)
    if target.base is not None and target.head is not None:
        return _range_change(root, target.base, target.head)
    if not object_store.is_repository(root):
        return _folder_change(root, target.paths)

    head = git_cache.find_commit(root, "HEAD")
    base = None
    if target.base is not None:
        base = base_branch.prefer_upstream(root, target.base)
    if target.scope == "branch":
        base = base or _require_default_base(root)
        fork = _require_fork_point(root, base)
        return _between_commits(root, fork, head, "", _branch_title(root, base))

    start = head
    against = ""
    commits = ""
    if base is not None:
        start = _require_fork_point(root, base)
        against = f" against {base}"
        commits = f"{start}..{head}"
    old = git_cache.resolve_tree(root, start)
    if target.scope == "staged":
        staged = revisions.staged_tree(root)
        subject = _between_trees(root, old, staged, "", f"the staged changes{against}")
        return subject._replace(commits=commits, is_part=True)
    now = clones.snapshot_working_tree(root)
    subject = _up_to_working_tree(root, old, now, f"the working tree{against}")
    if target.scope == "working-tree" or base is not None or not head:
        return subject._replace(commits=commits)
    return _add_branch_commits(root, subject, now, target.paths)


def _folder_change(root: Path, paths: Sequence[str]) -> Subject:
    """Return all the files of a folder that is no repository, as if they were new."""
    if not paths and contains_home(root):
        raise RoError(
            f"This would send all of {root}. "
            "Change to a project's folder, or name files with --path."
        )
    now = capture.working_tree(root)
    return Subject(revisions.empty_tree(root), now.tree, "", "the folder", skipped=now.skipped)


def _add_branch_commits(
    root: Path, uncommitted: Subject, now: Snapshot, paths: Sequence[str]
) -> Subject:
    """Return the branch's commits and the uncommitted work as one change."""
    try:
        base = _require_default_base(root)
        fork = _require_fork_point(root, base)
    except RoError as error:
        if not _has_changes(root, uncommitted, paths):
            raise
        if _is_the_only_branch(root):
            return uncommitted
        return uncommitted._replace(no_base=str(error))
    title = _branch_title(root, base)
    if fork != now.head:
        if uncommitted.old != uncommitted.new:
            title += ", with the uncommitted work"
        subject = _up_to_working_tree(root, git_cache.resolve_tree(root, fork), now, title)
        return subject._replace(commits=f"{fork}..{now.head}")
    if _has_changes(root, uncommitted, paths):
        return uncommitted
    return _find_unfinished_work(root, uncommitted, base) or uncommitted._replace(title=title)


def _find_unfinished_work(root: Path, empty: Subject, base: str) -> Subject | None:
    """Return reviewed work that still has open findings, and went straight into the main branch."""
    branch = git_cache.current_branch(root) or ""
    candidates = threads.pick_continuable(root, threads.list_recent(root))
    thread = next((thread for thread in candidates if thread.branch == branch), None)
    if not thread or ledger.is_finished(thread.number):
        return None
    before = empty.new
    # Where there is a remote, later commits may be other people's.
    if base == branch and (not thread.head or git_cache.find_commit(root, thread.head)):
        before = git_cache.resolve_tree(root, thread.head)
    old = clones.align_with_working_tree(
        root, threads.revert_files(root, thread.files, before), empty.new
    ).old
    if old == empty.new:
        return None
    return empty._replace(old=old, title=COMMITTED_TITLE)


def _range_change(root: Path, base: str, head: str) -> Subject:
    """Return the commits of `head` that `base` lacks, as one change."""
    fork = _require_fork_point(root, base, head)
    commit = git_cache.find_commit(root, head)
    if commit == git_cache.find_commit(root, "HEAD"):
        key = ""
    elif any(git_cache.find_commit(root, f"refs/{kind}/{head}") for kind in ("heads", "remotes")):
        key = f"branch:{head!a}"
    else:
        key = f"range:{fork}..{commit}"
    return _between_commits(root, fork, head, key, f"{head} against {base}")


def _pull_request_change(root: Path, number: int) -> Subject:
    pull = pull_requests.fetch(root, number)
    fork = _require_fork_point(root, pull.base, pull.head)
    subject = _between_commits(root, fork, pull.head, pull.key, f"pull request {number}")
    return subject._replace(purpose=(purpose.from_pull_request(pull.title, pull.body),))


def _commit_change(root: Path, name: str) -> Subject:
    new = git_cache.resolve_tree(root, name)  # first, since it refuses an unknown name
    commit = git_cache.find_commit(root, name) or ""
    parent = git_cache.find_commit(root, f"{commit}^")
    if not parent:
        header = git.run(root, "cat-file", "commit", commit).partition(b"\n\n")[0]
        if b"\nparent " in header:
            raise RoError(
                f"This shallow clone lacks the parent of {name}. Fetch it: git fetch --deepen=1"
            )
    key = "" if commit == git_cache.find_commit(root, "HEAD") else f"commit:{commit}"
    old = git_cache.resolve_tree(root, parent)
    subject = _between_trees(root, old, new, key, f"commit {commit[:10]}")
    return subject._replace(commits=f"{commit}^!", is_part=bool(key))


def _between_commits(root: Path, first: str, last: str | None, key: str, title: str) -> Subject:
    old = git_cache.resolve_tree(root, first)
    new = git_cache.resolve_tree(root, last)
    commits = f"{first}..{git_cache.find_commit(root, last)}" if last else ""
    return _between_trees(root, old, new, key, title)._replace(commits=commits)


def _between_trees(root: Path, old: str, new: str, key: str, title: str) -> Subject:
    sides = revisions.align_trees(root, old, new, is_working_tree=False)
    return Subject(sides.old, sides.new, key, title, skipped=sides.skipped)


def _up_to_working_tree(root: Path, old: str, now: Snapshot, title: str) -> Subject:
    sides = clones.align_with_working_tree(root, old, now.tree)
    skipped = tuple(sorted({*now.skipped, *sides.skipped}))
    return Subject(sides.old, sides.new, "", title, skipped=skipped)


def _branch_title(root: Path, base: str) -> str:
    return f"{git_cache.current_branch(root) or 'HEAD'} against {base}"


def _require_default_base(root: Path) -> str:
    name = base_branch.find_default_base(root)
    if not name:
        raise RoError(
            "There is no main, master or trunk to compare this branch with. Name one with --base."
        )
    return name


def _require_fork_point(root: Path, base: str, head: str = "HEAD") -> str:
    found = git_cache.merge_base(root, base, head)
    if not found:
        raise RoError(
            f"{base} and {head} share no history here. "
            "In a shallow clone, run: git fetch --unshallow"
        )
    return found


def _is_the_only_branch(root: Path) -> bool:
    """Whether every branch, here and on the remotes, is at HEAD. Then it has no own commits."""
    if git.run_text(root, "rev-parse", "--is-shallow-repository") == "true":
        return False
    refspecs = git.run_text(root, "config", "--get-regexp", r"^remote\..*\.fetch$", ok=(0, 1))
    if not all("*" in refspec for refspec in refspecs.splitlines()):
        return False  # a clone of one branch cannot tell
    tips = git.run_text(
        root, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes"
    )
    return set(tips.split()) <= {git_cache.find_commit(root, "HEAD")}


def _has_changes(root: Path, subject: Subject, paths: Sequence[str]) -> bool:
    narrowed = subject._replace(paths=tuple(paths))
    return any(narrowed.covers(path) for path in _changed_paths(root, subject))


def _changed_paths(root: Path, subject: Subject) -> set[str]:
    differences = trees.list_differences(git_cache.open_store(root), subject.old, subject.new)
    return {change.path for change in differences}
