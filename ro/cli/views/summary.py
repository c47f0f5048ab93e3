"""The lines that close every run, and the list of runs."""

import shutil
from collections.abc import Iterator, Sequence

from ro import templates
from ro.cli import output
from ro.providers.protocol import Json, Usage
from ro.runs import records
from ro.runs.records import RunRecord

MAX_FILES = 12


def lines(record: RunRecord) -> Iterator[str]:
    if record.changed:
        yield f"Changed: {some(record.changed)}"
    if unseen := sorted(record.edited_files().intersection(record.not_covered)):
        yield f"Edited, but ignored or too large: {some(unseen)}"
    if record.after and not (record.changed or unseen):
        yield "No files changed."
    if record.lost:
        yield f"Deleted, and undo cannot bring back: {some(record.lost)}"
    if skipped := sorted(set(record.not_covered).difference(record.lost)):
        yield f"Undo will not cover: {some(skipped)}"
    yield headline(record)


def headline(record: RunRecord) -> str:
    usage = records.total_usage(attempt.usage for attempt in record.attempts())
    facts = (
        f"Run {record.id} {record.status}",
        record.provider,
        duration(record.seconds),
        spending(usage),
    )
    return " | ".join(filter(None, facts))


def spending(usage: Usage) -> str:
    tokens = (
        f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        if usage.input_tokens
        else ""
    )
    return tokens + (f" | ${usage.cost_usd:,.2f}" if usage.cost_usd else "")


def duration(seconds: float) -> str:
    return (
        f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {seconds % 60 // 1:.0f} s"
    )


def some(names: Sequence[str]) -> str:
    return templates.some(names, MAX_FILES).replace("\n", "\\n")


def listing(runs: Sequence[Json], with_project: bool = False) -> str:
    """One line for each run's JSON, cut to the terminal's width."""
    rows = [
        (
            run["id"],
            templates.day_and_time(run["created"]),
            run["kind"],
            "undone" if run.get("undone") else run["status"],
            run["provider"] or "-",
            (f"{run['project_root'].rpartition('/')[2]}: " if with_project else "") + run["title"],
        )
        for run in runs
    ]
    width = shutil.get_terminal_size((200, 0)).columns
    return "\n".join(
        line if len(line) <= width else f"{line[: width - 3]}..."
        for line in output.table(rows).split("\n")
    )
