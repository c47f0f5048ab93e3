"""The few facts by which both pages name a run: its title, its verdict and what it spent."""

from typing import NamedTuple

from ro import templates
from ro.predecessors.codex_os_history import CodexOsRun
from ro.providers.protocol import Usage
from ro.report import redaction
from ro.review.result import ReviewResult
from ro.runs import recording, records
from ro.runs.records import RunRecord
from ro.runs.requests import PlanReviewRequest, ReviewRequest

LONG_TITLE = 90


class Badge(NamedTuple):
    """A few words in a colour."""

    words: str
    tone: str  # good, warn, bad, going or quiet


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


def read_review_result(record: RunRecord) -> ReviewResult | None:
    """Return the result of a review of code or of a plan, or None for any other run."""
    if isinstance(record.request, ReviewRequest | PlanReviewRequest):
        return record.details_as(ReviewResult)
    return None


def describe_run(record: RunRecord, review: ReviewResult | None) -> Headline:
    """Return the headline of a run. `review` is what `read_review_result` gives for it."""
    if review and review.target and record.title == "review":
        title = f"Review of {redaction.redact_and_cut(review.target)}"
    elif record.kind == "undo":
        title = f"Undo {_format_title(record.title)}"
    else:
        title = _format_title(record.title)
    return Headline(
        id=record.id,
        kind=record.kind,
        title=title,
        verdict=_judge(record, review),
        providers=(record.provider or "").replace(",", ", "),
        created=record.created,
        ended=record.ended,
        usage=records.total_usage(attempt.usage for attempt in record.attempts()),
        is_long=len(redaction.redact(record.title)) > LONG_TITLE,
    )


def describe_old_run(run: CodexOsRun) -> Headline:
    title = _format_title(run.title)
    return Headline(run.id, run.kind, title, _judge(run, None), run.provider, run.created)


def _format_title(title: str) -> str:
    title = redaction.redact_and_cut(title)
    if len(title) >= recording.MAX_TITLE:
        return f"{title[: recording.MAX_TITLE]}…"
    return title


def _judge(run: RunRecord | CodexOsRun, review: ReviewResult | None) -> Badge:
    if run.status == "failed":
        if review and review.round and not review.complete:
            return Badge("Incomplete", "bad")
        return Badge("Failed", "bad")
    if run.status == "cancelled":
        return Badge("Cancelled", "quiet")
    if run.status != "succeeded":
        return Badge(run.status.capitalize(), "going")
    if review:
        return _judge_findings(review)
    if run.undone:
        return Badge("Undone", "quiet")
    return Badge("Succeeded", "good")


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
