"""Prints the result of a consultation."""

from ro.cli import output
from ro.cli.views import summary
from ro.review.result import ConsultResult
from ro.runs.records import RunRecord


def show(record: RunRecord) -> None:
    """Print the answers, and then who gave none and what was not sent."""
    if record.answer:
        output.show_markdown(record.answer)
    result = record.details_as(ConsultResult)
    if not result:
        return
    for opinion in result.opinions:
        if opinion.answer is None:
            output.say(f"No answer from {opinion.provider} ({opinion.outcome}): {opinion.error}")
        elif opinion.same_family:
            output.say(
                f"{opinion.provider} is of the same family as this chat, "
                "so its opinion is not independent."
            )
    if result.left_out:
        files = [f"{item.file} ({item.reason})" for item in result.left_out]
        output.say(f"Not sent: {summary.list_names(files)}")
