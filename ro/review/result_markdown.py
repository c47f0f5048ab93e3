"""Formats a round of review as Markdown, for a pull request.

A model's words stay text: no link, image, HTML or mention in them works.
"""

import re

from ro.providers.protocol import paragraphs
from ro.review import result_text
from ro.review.result import ClaimView, FindingView, ReviewResult
from ro.templates import fence_code


def format_round(result: ReviewResult, answer: str) -> str:
    blocks = [f"## {_escape(result_text.format_verdict(result))}", _escape(answer)]
    blocks.append("\n".join(f"- {_escape(line)}" for line in result_text.list_caveats(result)))
    blocks += map(_format_finding, result.live_findings)
    closed = [f"- {_title(finding)}: {finding.status}" for finding in result.closed_findings]
    if closed:
        blocks += ["### Closed", "\n".join(closed)]
    return paragraphs(*blocks)


def _format_finding(finding: FindingView) -> str:
    code = result_text.format_code(finding) if finding.found_in == "code" else finding.evidence
    blocks = [
        f"### {_title(finding)}",
        _escape(", ".join(result_text.list_facts(finding))),
        fence_code(code),
        _format_body(finding),
    ]
    for other in finding.also:
        blocks += [f"**Also, from {other.provider}:** {_escape(other.title)}", _format_body(other)]
    for decision in finding.decisions[-result_text.SHOWN_DECISIONS :]:
        blocks.append(_escape(result_text.format_decision(decision)))
    return paragraphs(*blocks)


def _title(finding: FindingView) -> str:
    return f"{finding.id} ({finding.severity}) {_escape(finding.title)}"


def _format_body(claim: FindingView | ClaimView) -> str:
    if not claim.recommendation:
        return _escape(claim.body)
    return paragraphs(_escape(claim.body), f"**Fix:** {_escape(claim.recommendation)}")


def _escape(text: str) -> str:
    """Return the text as one paragraph with no markup."""
    escaped = re.sub(r"[\\`*_\[\]<>&#|~$]|^[-+]", r"\\\g<0>", " ".join(text.split()))
    # An invisible break after `@` and in an address keeps GitHub from linking them.
    return re.sub(r"(?i)@|:(?=//)|\bwww(?=\.)", "\\g<0>\u200b", escaped)
