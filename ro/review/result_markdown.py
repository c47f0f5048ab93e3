"""Formats a round of review as Markdown, for a pull request.

A model's words stay text: no link, image, HTML, mention or bot's command in them works.
"""

import re
from textwrap import indent

from ro.escaping import escape_controls
from ro.providers.protocol import paragraphs
from ro.review import result_text
from ro.review.result import ClaimView, FindingView, ReviewResult
from ro.templates import fence_code

_BREAK = "\\g<0>\u200b"  # puts an invisible one after the match


def format_round(result: ReviewResult, answer: str) -> str:
    blocks = [format_summary(result, answer), *map(format_finding, result.live_findings)]
    closed = [f"- {format_title(each)}: {each.status}" for each in result.closed_findings]
    if closed:
        blocks += ["### Closed", "\n".join(closed)]
    return paragraphs(*blocks)


def format_summary(result: ReviewResult, answer: str) -> str:
    caveats = "\n".join(f"- {escape(line)}" for line in result_text.list_caveats(result))
    return paragraphs(f"## {escape(result_text.format_verdict(result))}", escape(answer), caveats)


def format_finding(finding: FindingView, with_code: bool = True) -> str:
    blocks = [f"### {format_title(finding)}", escape(", ".join(result_text.list_facts(finding)))]
    if finding.found_in != "code":
        blocks.append(_fence(finding.evidence, "| "))
    elif with_code:
        blocks.append(_fence(result_text.format_code(finding)))
    blocks.append(_format_body(finding))
    for other in finding.also:
        blocks += [f"**Also, from {other.provider}:** {escape(other.title)}", _format_body(other)]
    blocks.append(escape(result_text.describe_proof(finding)))
    if finding.test:
        blocks.append(_fence(finding.test.patch))
    for decision in finding.decisions[-result_text.SHOWN_DECISIONS :]:
        blocks.append(escape(result_text.format_decision(decision)))
    return paragraphs(*blocks)


def format_title(finding: FindingView) -> str:
    return f"{finding.id} ({finding.severity}) {escape(finding.title)}"


def escape(text: str) -> str:
    """Return the text as one paragraph with no markup."""
    line = escape_controls(" ".join(text.split()), invisible_too=True)
    escaped = re.sub(r"[\\`*_\[\]<>&#|~$]|^[-+]", r"\\\g<0>", line)
    # GitHub links mentions, addresses and issue numbers after it has read the escapes.
    unlinked = re.sub(r"(?i)@|:(?=//)|\bwww(?=\.)|(?:#|\bgh-)(?=[0-9])", _BREAK, escaped)
    return _without_commands(unlinked)


def _format_body(claim: FindingView | ClaimView) -> str:
    if not claim.recommendation:
        return escape(claim.body)
    return paragraphs(escape(claim.body), f"**Fix:** {escape(claim.recommendation)}")


def _fence(code: str, margin: str = "") -> str:
    """GitHub links nothing in code, but bots read a comment as it was typed."""
    shown = indent(escape_controls(code, invisible_too=True), margin)
    return fence_code(_without_commands(re.sub(r"@(?=\w)", _BREAK, shown)))


def _without_commands(text: str) -> str:
    """Break what bots obey at the start of a line, such as `/approve`."""
    return re.sub(r"(?m)^[^\S\n]*/(?=\w)", _BREAK, text)
