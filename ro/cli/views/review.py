"""Prints a round of review in the format that was asked for, or its dry run."""

from ro import codec, templates
from ro.api.reviews import ReviewPreview
from ro.cli import output
from ro.cli.views import review_sarif, review_text
from ro.review import result_markdown, result_text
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
        output.show(result_markdown.format_round(result, record.answer or ""))
    else:
        output.show(review_text.format_round(result, record.answer or ""))
    _show_patches(record, result)


def _show_patches(record: RunRecord, result: ReviewResult) -> None:
    """Say how to apply the tests and the fix that are not in the project."""
    effects = {each.id.lower(): f"adds the test of {each.id}, kept in" for each in result.findings}
    for patch in result.follow_up.patches if result.follow_up else ():
        effect = effects.get(patch.name, "applies")
        output.say(f"`ro flow apply {record.id} {patch.name}` {effect} {patch.file}")


def show_preview(preview: ReviewPreview, as_json: bool) -> None:
    """Print the files that are not sent, and then each prompt."""
    if as_json:
        output.show_json(codec.encode(preview))
        return
    amount = "nothing new to send, so no call"
    if preview.calls:
        amount = templates.format_count(len(preview.calls), "call")
    output.show(f"Review of {preview.target}: {amount}.")
    for line in result_text.list_omissions(preview.left_out, preview.not_reviewed):
        output.show(line)
    if preview.follow_up:
        output.show(preview.follow_up)
    for call in preview.calls:
        receivers = call.provider
        if call.fallback:
            receivers += f", else {', '.join(call.fallback)}"
        output.show(f"\n{'-' * 20} To {receivers}: {call.bytes:,} bytes\n{call.prompt}")
