"""The few facts by which both pages name a run: its title, its verdict and what it spent."""

import re
from typing import NamedTuple

from ro import templates
from ro.hosts.briefing_marks import OPENING
from ro.predecessors.codex_os_history import CodexOsRun
from ro.providers.protocol import Usage
from ro.report import outcomes, redaction
from ro.report.outcomes import Badge
from ro.review.result import ReviewResult
from ro.runs import recording, records
from ro.runs.records import RunRecord
from ro.runs.requests import PlanReviewRequest, ReviewRequest, TaskRequest
from ro.workflows.result import read_workflow_result

LONG_TITLE = 90
MAX_REASON = 120
_KINDS = {"chat": "chat turn", "plan": "plan review", "consult": "consultation"}


class Headline(NamedTuple):
    """A run in one line. Its texts are redacted."""

    id: str
    kind: str
    title: str
    verdict: Badge
    providers: str  # with commas between them
    created: float
    ended: float | None = None
    usage: Usage = Usage()
    is_long: bool = False  # whether its own title needs a smaller type
    reason: str = ""  # why it failed: the beginning of its error
    failures: tuple[str, ...] = ()  # of the agents, if it failed


def is_switch(record: RunRecord) -> bool:
    """Whether it is the task with which a chat went on in another CLI."""
    return isinstance(record.request, TaskRequest) and record.request.piped.startswith(OPENING)


def is_bare_switch(record: RunRecord) -> bool:
    """Whether it is a switch with no message, so that its request is not in the user's words."""
    return is_switch(record) and record.title.startswith("switch:")


def read_review_result(record: RunRecord) -> ReviewResult | None:
    """Return the result of a review of code or of a plan, or None for any other run."""
    if isinstance(record.request, ReviewRequest | PlanReviewRequest):
        return record.details_as(ReviewResult)
    return None


def describe_run(record: RunRecord, review: ReviewResult | None) -> Headline:
    """Return the headline of a run. `review` is what `read_review_result` gives for it."""
    if review and review.target and re.fullmatch(r"review( --\w+)*", record.title):
        title = f"Review of {redaction.redact_and_cut(review.target)}"
    elif record.kind == "undo":
        title = f"Undo {_format_title(record.title)}"
    else:
        title = _format_title(record.title)
    attempts = record.attempts()
    providers = record.provider or ",".join(dict.fromkeys(each.provider for each in attempts))
    described = Headline(
        id=record.id,
        kind="switch" if is_switch(record) else _KINDS.get(record.kind, record.kind),
        title=title,
        verdict=_judge(record, review),
        providers=providers.replace(",", ", "),
        created=record.created,
        ended=record.ended,
        usage=records.total_usage(attempt.usage for attempt in attempts),
        is_long=len(redaction.redact(record.title)) > LONG_TITLE,
    )
    if record.status != "failed":
        return described
    return described._replace(
        reason=_format_reason(record.error or ""),
        failures=tuple(outcomes.explain_failures(attempts)),
    )


def describe_old_run(run: CodexOsRun) -> Headline:
    title = _format_title(run.title)
    return Headline(run.id, run.kind, title, _judge(run, None), run.provider, run.created)


def _format_reason(error: str) -> str:
    first_line = redaction.redact_and_cut(error).partition("\n")[0]
    reason = redaction.shorten(first_line, MAX_REASON)
    is_cut_within_code = reason != first_line and reason.count("`") % 2
    return f"{reason}`" if is_cut_within_code else reason


def _format_title(title: str) -> str:
    title = redaction.redact_and_cut(title)
    if len(title) >= recording.MAX_TITLE:
        return f"{title[: recording.MAX_TITLE]}…"
    return title


def _judge(run: RunRecord | CodexOsRun, review: ReviewResult | None) -> Badge:
    if run.status == "failed":
        if review and review.round and not review.complete:
            return Badge("Incomplete", "bad")
        if isinstance(run, RunRecord) and _is_only_unchecked(run):
            return Badge("Incomplete", "bad")
        return Badge("Failed", "bad")
    if run.status == "cancelled":
        return Badge("Cancelled", "quiet")
    if run.status != "succeeded":
        return Badge(run.status.capitalize(), "going")
    if run.undone:
        return Badge("Undone", "quiet")
    if review:
        return _judge_findings(review)
    if run.kind == "chat":  # ro has not judged it
        return Badge("Recorded", "quiet")
    return Badge("Succeeded", "good")


def _is_only_unchecked(record: RunRecord) -> bool:
    """Whether it is a workflow in which nothing failed, but something could not be checked."""
    workflow = read_workflow_result(record)
    if not (workflow and workflow.finished and workflow.unchecked):
        return False
    return workflow.open == workflow.unchecked


def _judge_findings(review: ReviewResult) -> Badge:
    """Say what a review found. It has `succeeded` either way, which tells a reader nothing."""
    blocking = [finding for finding in review.findings if finding.blocking]
    if blocking:
        return Badge(templates.format_count(len(blocking), "blocking finding"), "bad")
    if review.live_findings:
        return Badge(templates.format_count(len(review.live_findings), "open finding"), "warn")
    if review.round:
        return Badge("Clean", "good")
    return Badge("Nothing to review", "quiet")
