"""The lines that close every run, and the list of runs."""

import re
import shutil
from collections.abc import Iterator, Sequence

from ro import masking, templates
from ro.cli import output
from ro.committing.result import CommitResult
from ro.escaping import escape_controls
from ro.predecessors.codex_os_history import ListedRun
from ro.providers.protocol import Usage
from ro.runs import records
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest, WorkflowRequest
from ro.tasks.result import TaskResult

MAX_NAMES = 12
ASKS_FOR_COMMIT = r"(?i)(?<![\w-])(?<!not )(?<!n't )(?<!the )(?<!last )(?<!this )commit\b"


def closing_lines(record: RunRecord) -> Iterator[str]:
    """Say what the run changed, what undo will not cover, and how the run ended."""
    task = record.details_as(TaskResult) if isinstance(record.request, TaskRequest) else None
    extra_folders = task.extra_folders if task else ()
    if record.changed:
        yield f"Changed: {list_names(record.changed)}"
    unseen = sorted(record.edited_files().intersection(record.not_covered))
    if unseen:
        yield f"Edited, but ignored or too large: {list_names(unseen)}"
    if record.after and not (record.changed or unseen):
        yield "No files changed in the project." if extra_folders else "No files changed."
    if record.lost:
        yield f"Deleted, and undo cannot bring back: {list_names(record.lost)}"
    skipped = sorted(set(record.not_covered).difference(record.lost))
    if skipped:
        yield f"Undo will not cover: {list_names(skipped)}"
    if extra_folders:
        folders = list_names(extra_folders)
        yield f"Changes in {folders} are not listed, and `ro undo` does not cover them."
    yield from _describe_commit(record)
    cost = record.cost_limit()
    if cost and cost.not_covered:
        limit = templates.format_dollars(cost.limit_usd)
        names = " and ".join(cost.not_covered)
        yield f"The cost limit of {limit} did not cover calls to {names}, which reported no cost."
    yield headline(record)


def _describe_commit(record: RunRecord) -> Iterator[str]:
    """Say what --commit made, or point to it if the user's words ask for a commit."""
    request = record.request
    if not isinstance(request, TaskRequest | WorkflowRequest):
        return
    made = _read_commit(record) if request.commit else None
    if made:
        place = made.branch or "a detached HEAD"
        yield escape_controls(f"Committed {made.id[:8]} on {place}: {made.subject}", one_line=True)
        if made.by_commands:
            yield f"In it, but not from an edit tool: {list_names(made.by_commands)}"
        if made.by_hooks:
            yield f"In it, as a hook changed them after the checks: {list_names(made.by_hooks)}"
        if made.set_aside:
            yield f"Not in it, as your own or the check's: {list_names(made.set_aside)}"
        return
    if request.commit or not (record.before and record.after):
        return
    words = request.words if isinstance(request, TaskRequest) else request.task
    if record.before.head == record.after.head and re.search(ASKS_FOR_COMMIT, words):
        yield "Nothing was committed. With --commit, ro commits a run's change after its checks."


def _read_commit(record: RunRecord) -> CommitResult | None:
    if isinstance(record.request, TaskRequest):
        task = record.details_as(TaskResult)
        return task.commit if task else None
    from ro.workflows.result import read_workflow_result  # too heavy for a task

    workflow = read_workflow_result(record)
    return workflow.commit if workflow else None


def headline(record: RunRecord) -> str:
    usage = records.total_usage(attempt.usage for attempt in record.attempts())
    ending = "ended with blocking findings" if _has_blocking_findings(record) else record.status
    facts = (
        f"Run {record.id} {ending}",
        record.provider,
        format_duration(record.seconds),
        format_usage(usage),
    )
    return " | ".join(filter(None, facts))


def format_usage(usage: Usage) -> str:
    text = ""
    if usage.input_tokens:
        text += f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    if usage.cost_usd:
        text += f" | ${usage.cost_usd:,.2f}"
    return text


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s"


def list_names(names: Sequence[str]) -> str:
    """Name the first few on one line, masked, and count the rest."""
    shown = [*map(masking.mask, names[:MAX_NAMES]), *names[MAX_NAMES:]]
    return escape_controls(templates.format_names(shown, MAX_NAMES), one_line=True)


def list_runs(runs: Sequence[ListedRun], with_project: bool = False) -> str:
    """Return one line for each run, cut to the terminal's width."""
    rows = []
    for run in runs:
        status = _name_status(run)
        title = f"{run.project.name}: {run.title}" if with_project else run.title
        created = templates.format_day_and_time(run.created)
        rows.append((run.id, created, run.kind, status, run.provider or "-", title))
    width = shutil.get_terminal_size((200, 0)).columns
    return "\n".join(_cut(line, width) for line in output.table(rows).split("\n"))


def _name_status(run: ListedRun) -> str:
    if run.undone:
        return "undone"
    return "blocking" if _has_blocking_findings(run) else run.status


def _has_blocking_findings(run: ListedRun) -> bool:
    """Only a review can succeed and yet have an exit code."""
    return isinstance(run, RunRecord) and run.status == "succeeded" and bool(run.exit_code)


def _cut(line: str, width: int) -> str:
    return line if len(line) <= width else f"{line[: width - 3]}..."
