"""Prints what `ro review --dry-run` would send."""

from ro import codec, templates
from ro.api.reviews import ReviewPreview
from ro.cli import output
from ro.cli.views import review_text


def show(preview: ReviewPreview, as_json: bool) -> None:
    """Print the files that are not sent, and then each prompt."""
    if as_json:
        output.show_json(codec.encode(preview))
        return
    amount = "nothing new to send, so no call"
    if preview.calls:
        amount = templates.format_count(len(preview.calls), "call")
    output.show(f"Review of {preview.target}: {amount}.")
    for line in review_text.list_omissions(preview.left_out, preview.not_reviewed):
        output.show(line)
    for call in preview.calls:
        receivers = call.provider
        if call.fallback:
            receivers += f", else {', '.join(call.fallback)}"
        output.show(f"\n{'-' * 20} To {receivers}: {call.bytes:,} bytes\n{call.prompt}")
