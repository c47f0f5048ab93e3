"""What a run did, and when."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ro.providers.protocol import Outcome, Usage
from ro.report import text
from ro.runs.context import step_title
from ro.runs.records import AttemptRecord, RunRecord, StepRecord

MAX_ROWS = 500
MAX_MESSAGE = 600

_OUTCOMES = {
    "ok": ("answered", "good"),
    "running": ("running", "going"),
    "cancelled": ("cancelled", "quiet"),
    "cooling": ("skipped", "quiet"),
    "missing": ("not installed", "quiet"),
    "limit": ("usage limit", "warn"),
    "quota": ("out of quota", "warn"),
    "login": ("not logged in", "warn"),
    "outage": ("outage", "warn"),
    "context": ("prompt too long", "bad"),
    "timeout": ("timed out", "bad"),
    "usage": ("call refused", "bad"),
    "sandbox": ("no sandbox", "bad"),
}


class Row(NamedTuple):
    step: str
    start: float  # seconds into the run
    seconds: float
    outcome: str
    tone: str
    provider: str = ""
    usage: Usage | None = None
    message: str = ""
    replaces: str = ""  # the provider that it stood in for


class Timeline(NamedTuple):
    rows: list[Row]
    seconds: float
    unshown: int


def of(record: RunRecord) -> Timeline:
    attempts = record.attempts()
    latest = {attempt.step: attempt for attempt in attempts}
    steps = [
        step for step in record.steps() if step.started >= record.created
    ]  # the others came with a resume
    rows = [
        *_calls(record, attempts),
        *filter(None, (_step(record, step, latest.get(step.name)) for step in steps)),
    ]
    rows.sort(key=lambda row: row.start)
    return Timeline(rows[:MAX_ROWS], max(record.seconds, 0.001), len(rows[MAX_ROWS:]))


def _calls(record: RunRecord, attempts: list[AttemptRecord]) -> Iterator[Row]:
    previous: dict[str, AttemptRecord] = {}
    for attempt in attempts:
        before, previous[attempt.step] = previous.get(attempt.step), attempt
        is_repair = before and before.outcome == Outcome.OK and record.kind == "task"
        is_fallback = (
            before and before.outcome != Outcome.OK and before.provider != attempt.provider
        )
        yield Row(
            _name(attempt.step) or ("repair" if is_repair else record.kind),
            *_span(record, attempt),
            *_OUTCOMES.get(attempt.outcome, (attempt.outcome, "bad")),
            attempt.provider,
            attempt.usage,
            _brief(attempt.message),
            before.provider if before and is_fallback else "",
        )


def _step(record: RunRecord, step: StepRecord, call: AttemptRecord | None) -> Row | None:
    """None if its calls tell the story, or it is only bookkeeping."""
    if step.status == "succeeded":
        if not step.name.startswith("tests #"):
            return None
        from ro.testing.runner import Results

        results = Results(*step.result)  # type: ignore[misc]  # TRANSITIONAL

        verdict = (f"{len(results.failed)} failed", "bad") if results.failed else ("passed", "good")
        return Row(_name(f"tests: {results.label}"), *_span(record, step), *verdict)
    if call and (call.outcome != Outcome.OK or step.status == "running"):
        return None
    return Row(
        _name(step.name), *_span(record, step), *_OUTCOMES.get(step.status, (step.status, "bad"))
    )


def _span(record: RunRecord, part: AttemptRecord | StepRecord) -> tuple[float, float]:
    return part.started - record.created, max(0, (part.ended or time.time()) - part.started)


def _name(step: str) -> str:
    return text.private(step_title(step))


def _brief(message: str) -> str:
    message = text.private(message)
    return message if len(message) <= MAX_MESSAGE else f"{message[:MAX_MESSAGE]}…"
