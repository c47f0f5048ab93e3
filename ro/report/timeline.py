"""Lists what a run did, and when: its model calls, its test runs and the steps that went wrong."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ro.providers.protocol import Outcome, Usage
from ro.report import outcomes, redaction, suite_runs
from ro.report.outcomes import Badge
from ro.runs.context import step_title
from ro.runs.records import AttemptRecord, RunRecord, StepRecord

MAX_ROWS = 500
MAX_MESSAGE = 600
MIN_SECONDS = 0.001  # the page divides by the run's length


class TimelineRow(NamedTuple):
    step: str
    start: float  # seconds into the run
    seconds: float
    outcome: Badge
    provider: str = ""
    usage: Usage | None = None
    message: str = ""
    replaces: str = ""  # the provider that it stood in for


class Timeline(NamedTuple):
    rows: list[TimelineRow]
    seconds: float
    unshown: int  # the rows past the limit


def build_timeline(record: RunRecord, result_tree: str | None) -> Timeline:
    """Return a run's timeline, redacted. Only a workflow has a `result_tree`."""
    attempts = record.attempts()
    rows = [*_call_rows(record, attempts), *_step_rows(record, attempts, result_tree)]
    rows.sort(key=lambda row: row.start)
    return Timeline(rows[:MAX_ROWS], max(record.seconds, MIN_SECONDS), len(rows[MAX_ROWS:]))


def _call_rows(record: RunRecord, attempts: list[AttemptRecord]) -> Iterator[TimelineRow]:
    latest_of_step: dict[str, AttemptRecord] = {}
    for attempt in attempts:
        previous = latest_of_step.get(attempt.step)
        latest_of_step[attempt.step] = attempt
        default_name = record.kind
        replaces = ""
        if previous and previous.outcome == Outcome.OK and record.kind == "task":
            default_name = "repair"
        if previous and previous.outcome != Outcome.OK and previous.provider != attempt.provider:
            replaces = previous.provider
        name = step_title(attempt.step) or default_name
        row = _make_row(record, attempt, name, outcomes.describe(attempt.outcome).badge)
        yield row._replace(
            provider=attempt.provider,
            usage=attempt.usage,
            message=redaction.shorten(redaction.redact(attempt.message), MAX_MESSAGE),
            replaces=replaces,
        )


def _step_rows(
    record: RunRecord, attempts: list[AttemptRecord], result_tree: str | None
) -> Iterator[TimelineRow]:
    """Yield the test runs, and the unfinished steps whose calls do not tell the story."""
    latest_of_step = {attempt.step: attempt for attempt in attempts}
    for step in record.steps():
        if step.started < record.created:  # it came with a resume
            continue
        if step.status == "succeeded":
            yield from _test_rows(record, step, result_tree)
            continue
        call = latest_of_step.get(step.name)
        if not call or (call.outcome == Outcome.OK and step.status != "running"):
            badge = outcomes.describe(step.status).badge
            yield _make_row(record, step, step_title(step.name), badge)


def _test_rows(
    record: RunRecord, step: StepRecord, result_tree: str | None
) -> Iterator[TimelineRow]:
    """Yield a finished step's row if it is a test run. Any other is only bookkeeping."""
    if step_title(step.name) != "tests":  # only those need the XML parser that this loads
        return
    from ro.testing.results import read_suite_results

    results = read_suite_results(step)
    if not results:
        return
    meaning = suite_runs.explain_results(results, result_tree)
    yield _make_row(record, step, step_title(f"tests: {results.label}"), meaning.badge)


def _make_row(
    record: RunRecord, part: AttemptRecord | StepRecord, name: str, outcome: Badge
) -> TimelineRow:
    seconds = max(0, (part.ended or time.time()) - part.started)
    return TimelineRow(redaction.redact(name), part.started - record.created, seconds, outcome)
