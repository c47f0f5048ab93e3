"""Formats a round of review as SARIF 2.1.0."""

import os
from urllib.parse import quote

from ro import __version__
from ro.codec import Json
from ro.config.settings import SEVERITIES
from ro.providers.protocol import paragraphs
from ro.review.result import FindingView, ReviewResult

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
# SARIF reads braces as placeholders, and brackets as links.
_ESCAPES = {ord("{"): "{{", ord("}"): "}}", ord("["): "\\[", ord("]"): "\\]"}


def build_log(result: ReviewResult) -> Json:
    """Return a log with one run, and a rule for each severity."""
    rules = [_rule(severity) for severity in SEVERITIES]
    invocation = {
        "executionSuccessful": result.complete,
        "toolExecutionNotifications": _notifications(result),
    }
    # In SARIF, a result that is no longer listed counts as resolved.
    listed = [each for each in result.findings if each.status not in ("fixed", "withdrawn")]
    run = {
        "tool": {"driver": {"name": "ro", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(finding) for finding in listed],
        "properties": {
            "round": result.round,
            "outcome": result.outcome,
            "reviewers": result.reviewers,
            "cross_model": result.cross_model,
        },
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _rule(severity: str) -> Json:
    return {
        "id": f"ro/{severity}",
        "shortDescription": {"text": f"A review finding of {severity} severity"},
        "defaultConfiguration": {"level": _LEVELS[severity]},
    }


def _notifications(result: ReviewResult) -> list[Json]:
    notes = [("error", f"Not reviewed: {file} ({reason})") for file, reason in result.not_reviewed]
    notes += [("note", f"Left out: {file} ({reason})") for file, reason in result.left_out]
    notes += [("warning", notice) for notice in result.notices]
    if result.post:
        notes += [("note", line) for line in result.post.lines]
    return [{"level": level, "message": _message(text)} for level, text in notes]


def _result(finding: FindingView) -> Json:
    texts = [finding.title, finding.body, finding.recommendation]
    for other in finding.also:
        texts += [other.title, other.body, other.recommendation]
    level = _LEVELS[finding.severity]
    if not finding.verified:
        texts.append("Unverified: its quote is not in the code.")
        level = "note"
    uri = quote(os.fsencode(finding.file.lstrip("/") or "."))
    place = {
        "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding.line_start, "endLine": finding.line_end},
    }
    result: Json = {
        "ruleId": f"ro/{finding.severity}",
        "level": level,
        "message": _message(paragraphs(*texts)),
        "locations": [{"physicalLocation": place}],
        # GitHub matches alerts by the second alone.
        "partialFingerprints": dict.fromkeys(
            ("ro/v1", "primaryLocationLineHash"), finding.fingerprint
        ),
        "properties": {
            "id": finding.id,
            "status": finding.status,
            "verified": finding.verified,
            "blocking": finding.blocking,
            "reported_by": finding.reported_by,
        },
    }
    if finding.status in ("dismissed", "deferred"):
        reason = finding.decisions[-1].reason
        suppression = {"kind": "external", "status": "accepted", "justification": reason}
        result["suppressions"] = [suppression]
    return result


def _message(text: str) -> Json:
    return {"text": text.translate(_ESCAPES) or "-"}
