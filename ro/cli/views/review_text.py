"""Formats a round of review for a terminal."""

from collections.abc import Sequence

from ro.cli.views import findings, summary
from ro.config.settings import SEVERITIES
from ro.providers.protocol import paragraphs
from ro.review.findings import STATUSES
from ro.review.result import ReviewResult
from ro.runs.requests import Omission


def format_round(result: ReviewResult, answer: str) -> str:
    return paragraphs(
        *map(findings.format_finding, result.live_findings),
        findings.format_closed(result.closed_findings),
        answer,
        "\n".join([*list_caveats(result), format_verdict(result)]),
    )


def format_verdict(result: ReviewResult) -> str:
    """Return the one line that sums up a round."""
    if not result.round:
        return f"Nothing to review: {result.target} has no changes."
    parts = []
    live = result.live_findings
    if live:
        severities = findings.format_counts((finding.severity for finding in live), SEVERITIES)
        blocking = [finding for finding in live if finding.blocking]
        parts.append(f"{len(live)} open ({severities}), {len(blocking)} blocking")
    if not result.complete:
        parts.append("incomplete")
    if not parts:
        parts.append("clean")
    closed = [finding.status for finding in result.closed_findings]
    if closed:
        parts.append(findings.format_counts(closed, STATUSES))
    return f"Round {result.round} of {result.target}: {'; '.join(parts)}."


def list_caveats(result: ReviewResult) -> list[str]:
    """Return lines on what was not reviewed, and on who reviewed the rest."""
    lines = list_omissions(result.left_out, result.not_reviewed)
    if not result.not_reviewed:
        lines += [f"No review from {failure}" for failure in result.failures]
    lines += result.notices
    if result.reviewers:
        lines.append(_describe_reviewers(result))
    return lines


def list_omissions(left_out: Sequence[Omission], not_reviewed: Sequence[Omission]) -> list[str]:
    """Return a line for each reason why files were not sent."""
    lines = []
    for heading, omissions in (("Left out", left_out), ("Not reviewed", not_reviewed)):
        by_reason: dict[str, list[str]] = {}
        for omission in omissions:
            by_reason.setdefault(omission.reason, []).append(omission.file)
        for reason, files in by_reason.items():
            lines.append(f"{heading}: {summary.list_names(files)} ({reason})")
    return lines


def _describe_reviewers(result: ReviewResult) -> str:
    text = f"Reviewed by {' and '.join(result.reviewers)}"
    if result.cross_model:
        text += f", cross-model: {result.author} wrote it"
    elif result.cross_model is False:
        text += ", the same family that wrote it: not cross-model"
    if result.unchanged:
        return f"{text}. Unchanged since then, so no model was asked."
    return f"{text}."
