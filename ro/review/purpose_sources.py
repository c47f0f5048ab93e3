"""Gathers a change's purpose from its commits, the runs that made it and the caller's chat."""

from pathlib import Path

from ro import git
from ro.git.trees import TreeDifference
from ro.review import purpose, run_purpose, threads
from ro.review.purpose import Statement
from ro.review.subject import Subject
from ro.runs.caller import Caller

MAX_COMMITS = 20


def find_purpose(
    root: Path, caller: Caller, subject: Subject, changed: list[TreeDifference]
) -> tuple[Statement, ...]:
    """Return the subject's own statements and those that can be found for it, fit for a prompt."""
    statements = list(subject.purpose)
    is_flow = subject.key.startswith(threads.WORKFLOW_KEY_PREFIX)
    if subject.is_plan or subject.turn_start or is_flow:  # these bring their own
        return purpose.fit(statements)
    by_path = {change.path: change for change in changed}
    if subject.commits:
        statements += _read_commit_messages(root, subject.commits)
    if not subject.is_pull_request:  # what its review quotes may be posted
        statements += run_purpose.read_statements(root, subject.new, by_path)
    if caller.chat and not subject.key:  # the work in hand
        from ro.review import chat_purpose

        statements += chat_purpose.read_statements(root, caller, by_path)
    return purpose.fit(statements)


def _read_commit_messages(root: Path, commits: str) -> list[Statement]:
    options = ("-z", "--format=%B", "--encoding=UTF-8", "--no-show-signature", "--no-merges")
    log = git.run(root, "log", *options, "--reverse", f"--max-count={MAX_COMMITS}", commits, "--")
    return [Statement(purpose.COMMIT, text) for text in log.decode(errors="replace").split("\0")]
