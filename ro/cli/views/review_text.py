"""Formats a round of review for a terminal."""

from ro.cli.views import findings
from ro.providers.protocol import paragraphs
from ro.review.result import ReviewResult
from ro.review.result_text import format_verdict, list_caveats


def format_round(result: ReviewResult, answer: str) -> str:
    return paragraphs(
        *map(findings.format_finding, result.live_findings),
        findings.format_closed(result.closed_findings),
        answer,
        "\n".join([*list_caveats(result), format_verdict(result)]),
    )
