"""Formats a workflow's preview and its options."""

from collections.abc import Sequence

from ro.api.workflows import FlowPreview
from ro.cli import output
from ro.workflows.options import WrittenOptions


def format_preview(preview: FlowPreview, notes: Sequence[str]) -> str:
    """Format what `--dry-run` and `ro flow show` print."""
    rows = [("Step", "Calls", "Who")]
    for step in preview.steps:
        who = dict.fromkeys(f"{member.role} ({member.provider})" for member in step.who)
        rows.append((step.step, str(step.most_calls), ", ".join(who) or "ro"))
        if step.options:
            rows.append(("", "", format_options(step.options)))
    lines = [
        f"{preview.name}: {preview.description}\n\n{output.table(rows)}\n",
        f"At most {preview.most_calls} model calls; "
        f"the limit is {preview.max_calls} (--max-calls).",
        "Handovers, unreadable answers and reviews of very large changes add to that, "
        "within the limit.",
        f"Test command: {preview.test_command or 'none'}",
    ]
    lines += [f"--{name}: {format_options(options)}" for name, options in preview.presets.items()]
    return "\n".join([*lines, *notes])


def format_options(options: WrittenOptions) -> str:
    """Format options as in "cycles 3, adversarial true"."""
    return ", ".join(f"{key} {_format_value(value)}" for key, value in options.items())


def _format_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
