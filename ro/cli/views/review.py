"""Prints a round of review in the format that was asked for."""

from ro.cli import output
from ro.cli.views import review_markdown, review_sarif, review_text
from ro.review.result import ReviewResult
from ro.runs.records import RunRecord
from ro.runs.requests import ReviewRequest


def show(record: RunRecord) -> None:
    """Print the round of a run that reviewed code or a plan."""
    result = record.details_as(ReviewResult)
    if not result or not result.target:  # cancelled or refused
        return
    output_format = "text"
    if isinstance(record.request, ReviewRequest):
        output_format = record.request.format
    if output_format == "sarif":
        output.show_json(review_sarif.build_log(result))
    elif output_format == "markdown":
        output.show(review_markdown.format_round(result, record.answer or ""))
    else:
        output.show(review_text.format_round(result, record.answer or ""))
