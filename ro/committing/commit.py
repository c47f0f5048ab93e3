"""What tasks and workflows call: the refusal before a run, and the commit at its end."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from ro import files, git, masking, templates
from ro.committing import message, own_change, plan, users_git
from ro.committing.own_change import OwnChange
from ro.committing.plan import CommitPlan
from ro.committing.result import CommitResult
from ro.committing.users_git import CommitRefused, Refusal
from ro.errors import FAILED, OK, UNAVAILABLE, RoError
from ro.git import object_store, revisions
from ro.git.object_store import ObjectStore
from ro.runs.context import Run, RunResult
from ro.runs.requests import TaskRequest

# What git keeps in its folder while each is under way.
UNDER_WAY = {
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase or `git am`",
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
    "sequencer": "A cherry-pick or a revert",
    "BISECT_LOG": "A bisection",
}


def require_possible(root: Path, is_read_only: bool = False) -> None:
    """Raise RoError before a run is paid for, if it is known that no commit could follow."""
    if is_read_only:
        raise RoError("This run cannot change files, so --commit would have nothing to commit.")
    fault = _find_obstacle(root)
    if fault:
        raise RoError(f"--commit cannot be used now. {fault}")


def commit_work(
    run: Run, work: RunResult, first_files: Collection[str] = ()
) -> tuple[RunResult, CommitResult | None]:
    """Commit the run's own change if it has succeeded. Without a whole commit, it has not.

    `first_files` are those that ro itself created after an earlier turn.
    """
    own_change.note_saves_by_others(run)
    if work.exit_code != OK:
        error = f"{work.error}\nNothing was committed." if work.error else None
        return work._replace(error=error), None
    try:
        with files.locked(f"commit-{files.hash_path(run.root)}"):
            made = _commit(run, work, own_change.find(run, first_files))
    except RoError as fault:
        error = f"Nothing was committed. {fault}\n{_advise(run)}".strip()
        exit_code = UNAVAILABLE if fault.exit_code == UNAVAILABLE else FAILED
        return work._replace(exit_code=exit_code, error=error), None
    if made.left_out:
        error = f"The commit lacks part of the change. {_describe(made.left_out)}"
        return work._replace(exit_code=UNAVAILABLE, error=error), made
    return work, made


def _commit(run: Run, work: RunResult, change: OwnChange) -> CommitResult:
    """Commit, and try once more after a hook that repairs the files or refuses the message."""
    store, first = _plan(run, change)
    text = message.ask(run, store, first, work)
    answered: set[Refusal] = set()
    planned = first
    while True:
        if revisions.find_commit(run.root, "HEAD") != planned.head:
            store, planned = _plan(run, change)
            first = planned
        run.say("commit: $ git commit")
        try:
            made = users_git.commit(run, store, planned, text)
        except CommitRefused as refused:
            if refused.refusal in answered or refused.refusal is Refusal.OTHER:
                raise
            answered.add(refused.refusal)
            earlier_tree = planned.tree
            store, planned = _plan(run, change)
            if refused.refusal is Refusal.MESSAGE:
                text = message.ask(run, store, planned, work, f"{text}\n{refused.output}")
            elif planned.tree == earlier_tree:
                raise
        else:
            return _read_result(store, made, first, change)


def _plan(run: Run, change: OwnChange) -> tuple[ObjectStore, CommitPlan]:
    """Plan the commit on the repository as it is now, or raise RoError."""
    fault = _find_obstacle(run.root)
    if fault:
        raise RoError(fault, FAILED)
    store = object_store.open_store(run.root)
    began_at = run.before.head if run.before else None
    if began_at and not (store.head and revisions.merge_base(run.root, began_at) == began_at):
        raise RoError("HEAD moved to another line of history during the run.", FAILED)
    planned = plan.make(store, change)
    if not planned.edits:
        why = _describe(planned.left_out) or "The run changed nothing that git could commit."
        raise RoError(why, FAILED)
    return store, planned


def _find_obstacle(root: Path) -> str:
    """Return why git could not make a commit of its own here, or ""."""
    if not object_store.is_repository(root):
        return f"{root} is not a git repository."
    folder = git.run_text(root, "rev-parse", "--absolute-git-dir")
    for name, operation in UNDER_WAY.items():
        if os.path.lexists(f"{folder}/{name}"):
            return f"{operation} is under way. Finish it or abort it first."
    if git.run(root, "ls-files", "--unmerged"):
        return "The index has open conflicts. Resolve them first."
    for role in ("AUTHOR", "COMMITTER"):
        if not git.run(root, "var", f"GIT_{role}_IDENT", ok=(0, 128)):
            return "Git does not know who you are. Set `user.name` and `user.email`."
    return ""


def _read_result(
    store: ObjectStore, made: str, first: CommitPlan, change: OwnChange
) -> CommitResult:
    tree = plan.read_tree_of(store, made)
    paths = plan.list_paths(store, first.head_tree, tree)
    subject = git.run(store.root, "log", "-1", "--format=%s", made, "--")
    return CommitResult(
        id=made,
        branch=revisions.current_branch(store.root) or "",
        subject=subject.decode(errors="replace").strip(),
        files=paths,
        left_out=masking.mask_keys(first.left_out),
        by_commands=[path for path in first.edits if path not in change.edited],
        set_aside=change.set_aside,
        by_hooks=plan.list_paths(store, first.tree, tree),
    )


def _describe(left_out: Mapping[str, str]) -> str:
    reasons = [f"{path} ({reason})" for path, reason in left_out.items()]
    return f"Left out: {templates.format_names(reasons, plan.MAX_NAMES)}." if reasons else ""


def _advise(run: Run) -> str:
    if not run.changed_files():
        return ""
    if isinstance(run.request, TaskRequest):
        return f"The work is in your files. `ro resume {run.id}` tries again."
    return "The work is in your files."
