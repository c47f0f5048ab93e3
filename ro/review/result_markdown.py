"""Formats a round of review as Markdown, for a pull request.

A model's words stay text: no link, image, HTML, mention or bot's command in them works. Nothing
invisible is added for that, so what a reader copies is what was written.
"""

import html
import re
from textwrap import indent

from ro.escaping import escape_controls
from ro.providers.protocol import paragraphs
from ro.review import result_text
from ro.review.result import ClaimView, FindingView, ReviewResult
from ro.templates import fence_code

# GitHub links mentions, addresses and issue numbers after it has read the escapes, but not in code.
_ACTIVE_IN_TEXT = re.compile(r"(?i)((?:@|://|(?<=www)\.|(?:#|(?<=\bgh)-)(?=[0-9])|^/)+)")
# Bots read a comment as it was typed, and obey `@name` and a line's `/approve` in code too.
_ACTIVE_IN_CODE = re.compile(r"(?m)(@|^[^\S\n]*/)(?=\w)")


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
    pieces = _ACTIVE_IN_TEXT.split(line)
    pieces[::2] = [re.sub(r"[\\`*_\[\]<>&#|~$]|^[-+]", r"\\\g<0>", each) for each in pieces[::2]]
    pieces[1::2] = [f"`{each}`" for each in pieces[1::2]]
    return "".join(pieces)


def _format_body(claim: FindingView | ClaimView) -> str:
    if not claim.recommendation:
        return escape(claim.body)
    return paragraphs(escape(claim.body), f"**Fix:** {escape(claim.recommendation)}")


def _fence(code: str, margin: str = "") -> str:
    """Return a block of code. In HTML, the characters that bots obey can be written as numbers."""
    shown = indent(escape_controls(code, invisible_too=True), margin)
    if not _ACTIVE_IN_CODE.search(shown):
        return fence_code(shown)
    spelt = _ACTIVE_IN_CODE.sub(_spell_last_character, html.escape(shown, quote=False))
    return f"<pre><code>{spelt}</code></pre>"


def _spell_last_character(found: re.Match[str]) -> str:
    return f"{found[0][:-1]}&#{ord(found[0][-1])};"
