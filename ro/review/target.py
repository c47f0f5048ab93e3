"""From the options of `ro review` to the change that they mean."""

import os
from collections.abc import Sequence
from pathlib import Path

from ro import git, templates
from ro.errors import RoError
from ro.git import object_store, revisions, trees
from ro.paths import contains_home
from ro.review import bases, clones, ledger, pull_requests
from ro.review.subject import Subject
from ro.review.tracking import works
from ro.runs.requests import ReviewTarget
from ro.snapshots import capture
from ro.snapshots.capture import Snapshot

SCOPES = ("auto", "working-tree", "staged", "branch")
COMMITTED = "the work that was committed"


def within(root: Path, typed: Sequence[str]) -> list[str]:
    """Paths as the user typed them, from the project's root. The root itself narrows nothing."""
    if "" in typed:  # an unset shell variable must not mean the whole project
        raise RoError("--path is empty. Name a file or folder; `.` is this one.")
    found = []
    for path in typed:
        full = Path(os.path.abspath(path))
        full = full.resolve() if full.is_dir() else full.parent.resolve() / full.name
        if not full.is_relative_to(root):
            raise RoError(f"--path {path} is outside the project, {root}. Run ro from that folder.")
        found.append(str(full.relative_to(root)))
    return [] if "." in found else found


def resolve(root: Path, target: ReviewTarget) -> Subject:
    _require_one_meaning(root, target)
    subject = _change(root, target)._replace(paths=tuple(target.paths))
    if target.paths:
        skipped = set(subject.skipped)
        places = {
            *revisions.list_files(root, subject.old),
            *revisions.list_files(root, subject.new),
            *skipped,
        }
        places.update([folder for path in places for folder in trees.parents(path)])
        if unknown := [
            path
            for path in target.paths
            if path not in places and not trees.is_within(path, skipped)
        ]:
            where = "the project" if target._replace(paths=()) == ReviewTarget() else subject.title
            raise RoError(
                f"{unknown[0]}: there is no such file or folder in {where}, or git ignores it."
            )
        return subject._replace(
            title=f"{subject.title} ({templates.format_names(target.paths, 3)})"
        )
    if subject.old == subject.new and all(
        clones.is_idle_worktree(root, path) for path in subject.skipped
    ):
        return subject._replace(skipped=())
    return subject


def with_open_findings(root: Path, subject: Subject, fail_on: str) -> Subject:
    """The default change, made to answer for every finding that blocks this branch, in committed work too."""
    blocked = ledger.blocked(root, subject.new, fail_on)
    subject = subject._replace(carried=tuple(work.number for work in blocked))
    is_unchanged = subject.old == subject.new
    if not blocked or not (is_unchanged or subject.fresh):
        return subject
    # The findings' own code has to be in the change if nothing else is, or if it is to be judged anew.
    old = subject.old
    changed = {change.path for change in revisions.list_changes(root, old, subject.new)}
    for work in blocked:
        committed = {path: versions for path, versions in work.files.items() if path not in changed}
        old = works.undone(root, work._replace(files=committed), old)
    return subject._replace(old=old, title=COMMITTED if is_unchanged else subject.title)


def is_empty(root: Path, subject: Subject) -> bool:
    return not subject.unread and not _differs(root, subject, subject.paths)


def _require_one_meaning(root: Path, target: ReviewTarget) -> None:
    if target.scope not in SCOPES:
        raise RoError(f"--scope: expected one of {', '.join(SCOPES)}.")
    given = [f"--{name}" for name in ("commit", "pr", "base") if getattr(target, name) is not None]
    if target.scope != "auto" and given != ["--base"]:
        given.append("--scope")
    if len(given) > 1:
        raise RoError(f"{' and '.join(given)} name different changes. Give one of them.")
    if given and not object_store.is_repository(root) and target.scope != "working-tree":
        raise RoError(
            f"{root} is not a git repository, so {given[0]} does not apply. Leave it out to review all files."
        )


def _change(root: Path, target: ReviewTarget) -> Subject:
    if target.pr is not None:
        return _pull_request(root, target.pr)
    if target.commit is not None:
        return _commit(root, target.commit)
    if target.base is not None and target.head is not None:
        return _range(root, target.base, target.head)
    if not object_store.is_repository(root):
        if not target.paths and contains_home(root):
            raise RoError(
                f"This would send all of {root}. Change to a project's folder, or name files with --path."
            )
        now = capture.working_tree(root)
        return Subject(revisions.empty_tree(root), now.tree, "", "the folder", skipped=now.skipped)
    head = revisions.resolve_tree(root, revisions.find_commit(root, "HEAD"))
    base = None if target.base is None else bases.freshest(root, target.base)
    if target.scope == "branch":
        base = base or _main(root)
        return _between(
            root, revisions.resolve_tree(root, _fork(root, base)), head, "", _against(root, base)
        )
    old = head if base is None else revisions.resolve_tree(root, _fork(root, base))
    since = "" if base is None else f" against {base}"
    if target.scope == "staged":
        return _between(root, old, revisions.staged_tree(root), "", f"the staged changes{since}")
    now = clones.working_tree(root)
    subject = _up_to_now(root, old, now, f"the working tree{since}")
    if (
        target.scope == "working-tree"
        or target.base is not None
        or not revisions.find_commit(root, "HEAD")
    ):
        return subject
    return _whole(root, subject, now, target.paths)


def _whole(root: Path, uncommitted: Subject, now: Snapshot, paths: Sequence[str]) -> Subject:
    """The branch's commits and the uncommitted work, as one change."""
    try:
        main = _main(root)
        fork = _fork(root, main)
    except RoError as error:
        if not _differs(root, uncommitted, paths):
            raise
        return (
            uncommitted if _is_the_only_branch(root) else uncommitted._replace(no_base=str(error))
        )
    title = _against(root, main)
    if fork != now.head:
        more = "" if uncommitted.old == uncommitted.new else ", with the uncommitted work"
        return _up_to_now(root, revisions.resolve_tree(root, fork), now, title + more)
    if _differs(root, uncommitted, paths):
        return uncommitted
    return _unfinished(root, uncommitted, main) or uncommitted._replace(title=title)


def _unfinished(root: Path, empty: Subject, main: str) -> Subject | None:
    """Reviewed work that still has open findings, and went straight into the main branch."""
    name = revisions.current_branch(root) or ""
    work = next((work for work in works.in_hand(root) if work.branch == name), None)
    if not work or ledger.is_finished(work.number):
        return None
    # Where there is a remote, later commits may be other people's.
    is_local = main == name and (not work.head or revisions.find_commit(root, work.head))
    before = revisions.resolve_tree(root, work.head) if is_local else empty.new
    old = clones.compared(root, works.undone(root, work, before), empty.new).old
    return empty._replace(old=old, title=COMMITTED) if old != empty.new else None


def _between(root: Path, old: str, new: str, key: str, title: str) -> Subject:
    sides = revisions.align_trees(root, old, new, is_working_tree=False)
    return Subject(sides.old, sides.new, key, title, skipped=sides.skipped)


def _up_to_now(root: Path, old: str, now: Snapshot, title: str) -> Subject:
    sides = clones.compared(root, old, now.tree)
    return Subject(
        sides.old, sides.new, "", title, skipped=tuple(sorted({*now.skipped, *sides.skipped}))
    )


def _against(root: Path, base: str) -> str:
    return f"{revisions.current_branch(root) or 'HEAD'} against {base}"


def _range(root: Path, base: str, head: str) -> Subject:
    """The commits of `head` that `base` lacks, as one change."""
    fork, commit = _fork(root, base, head), revisions.find_commit(root, head)
    if commit == revisions.find_commit(root, "HEAD"):
        key = ""
    elif revisions.find_commit(root, f"refs/heads/{head}") or revisions.find_commit(
        root, f"refs/remotes/{head}"
    ):
        key = f"branch:{head!a}"
    else:
        key = f"range:{fork}..{commit}"
    old, new = (revisions.resolve_tree(root, name) for name in (fork, head))
    return _between(root, old, new, key, f"{head} against {base}")


def _pull_request(root: Path, number: int) -> Subject:
    base, head = pull_requests.commits(root, number)
    old, new = (revisions.resolve_tree(root, name) for name in (_fork(root, base, head), head))
    return _between(root, old, new, f"pr:{number}", f"pull request {number}")


def _commit(root: Path, name: str) -> Subject:
    new, commit = revisions.resolve_tree(root, name), revisions.find_commit(root, name) or ""
    parent = revisions.find_commit(root, f"{commit}^")
    if (
        not parent
        and b"\nparent " in git.run(root, "cat-file", "commit", commit).partition(b"\n\n")[0]
    ):
        raise RoError(
            f"This shallow clone lacks the parent of {name}. Fetch it: git fetch --deepen=1"
        )
    key = "" if commit == revisions.find_commit(root, "HEAD") else f"commit:{commit}"
    return _between(root, revisions.resolve_tree(root, parent), new, key, f"commit {commit[:10]}")


def _main(root: Path) -> str:
    if not (name := bases.default(root)):
        raise RoError(
            "There is no main, master or trunk to compare this branch with. Name one with --base."
        )
    return name


def _is_the_only_branch(root: Path) -> bool:
    """Whether every branch, here and on the remotes, is where HEAD is. Then no commit is this one's own."""
    if git.run_text(root, "rev-parse", "--is-shallow-repository") == "true":
        return False
    fetched = git.run_text(
        root, "config", "--get-regexp", r"^remote\..*\.fetch$", ok=(0, 1)
    ).splitlines()
    if not all("*" in refspec for refspec in fetched):  # a clone of one branch cannot tell
        return False
    tips = git.run_text(
        root, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes"
    ).split()
    return set(tips) <= {revisions.find_commit(root, "HEAD")}


def _fork(root: Path, base: str, head: str = "HEAD") -> str:
    if not (found := revisions.merge_base(root, base, head)):
        raise RoError(
            f"{base} and {head} share no history here. In a shallow clone, run: git fetch --unshallow"
        )
    return found


def _differs(root: Path, subject: Subject, paths: Sequence[str]) -> bool:
    narrowed = subject._replace(paths=tuple(paths))
    return any(
        narrowed.covers(change.path)
        for change in revisions.list_changes(root, subject.old, subject.new)
    )
