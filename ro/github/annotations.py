"""Shows findings in a job of GitHub Actions, where they could not be posted."""

import os
import sys

from ro.escaping import escape_controls
from ro.providers.protocol import paragraphs
from ro.review import result_markdown
from ro.review.result import FindingView, ReviewResult

_MESSAGE_ESCAPES = {ord("%"): "%25", ord("\n"): "%0A"}
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | {ord(":"): "%3A", ord(","): "%2C"}


def show(result: ReviewResult, answer: str) -> None:
    """Annotate the open findings. The job's summary gets all, as GitHub shows only the first."""
    # The runner reads both streams, and stdout may hold JSON.
    sys.stderr.writelines(f"{format_annotation(each)}\n" for each in result.live_findings)
    sys.stderr.flush()
    summary_file = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary_file:
        with open(summary_file, "a", encoding="utf-8") as summary:
            summary.write(f"{result_markdown.format_round(result, answer)}\n")


def format_annotation(finding: FindingView) -> str:
    properties = {"title": f"{finding.id} ({finding.severity}) {finding.title}"}
    if finding.found_in == "code":
        properties["file"] = finding.file
        properties["line"] = str(finding.line_start)
        properties["endLine"] = str(finding.line_end)
    listed = ",".join(
        f"{name}={escape_controls(value).translate(_PROPERTY_ESCAPES)}"
        for name, value in properties.items()
    )
    message = escape_controls(paragraphs(finding.body, finding.recommendation) or finding.title)
    level = "error" if finding.blocking else "warning"
    return f"::{level} {listed}::{message.translate(_MESSAGE_ESCAPES)}"
