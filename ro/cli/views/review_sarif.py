"""A round as SARIF 2.1.0."""

import os
from urllib.parse import quote

from ro import __version__
from ro.config.settings import SEVERITIES
from ro.providers.protocol import Json

LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}


def log(review: Json) -> Json:
    """A result that is no longer listed counts as resolved, so fixed and withdrawn findings are left out."""
    rules = [
        {
            "id": f"ro/{severity}",
            "shortDescription": {"text": f"A review finding of {severity} severity"},
            "defaultConfiguration": {"level": LEVELS[severity]},
        }
        for severity in SEVERITIES
    ]
    notes = [_note("error", "Not reviewed", omission) for omission in review["not_reviewed"]]
    notes += [_note("note", "Left out", omission) for omission in review["left_out"]]
    notes += [
        {"level": "warning", "message": _message(notice)} for notice in review.get("notices", ())
    ]
    run = {
        "tool": {"driver": {"name": "ro", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": review["complete"], "toolExecutionNotifications": notes}
        ],
        "results": [
            _result(f) for f in review["findings"] if f["status"] not in ("fixed", "withdrawn")
        ],
        "properties": {
            key: review[key] for key in ("round", "outcome", "reviewers", "cross_model")
        },
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _result(finding: Json) -> Json:
    words = [
        claim[key]
        for claim in (finding, *finding["also"])
        for key in ("title", "body", "recommendation")
    ]
    words += [] if finding["verified"] else ["Unverified: its quote is not in the code."]
    place = {
        "artifactLocation": {
            "uri": quote(os.fsencode(finding["file"].lstrip("/") or ".")),
            "uriBaseId": "%SRCROOT%",
        },
        "region": {"startLine": finding["line_start"], "endLine": finding["line_end"]},
    }
    result = {
        "ruleId": f"ro/{finding['severity']}",
        "level": LEVELS[finding["severity"]] if finding["verified"] else "note",
        "message": _message("\n\n".join(filter(None, words))),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"ro/v1": finding["fingerprint"]},
        "properties": {
            key: finding[key] for key in ("id", "status", "verified", "blocking", "reported_by")
        },
    }
    if finding["status"] in ("dismissed", "deferred"):
        reason = finding["decisions"][-1]["reason"]
        result["suppressions"] = [
            {"kind": "external", "status": "accepted", "justification": reason}
        ]
    return result


def _note(level: str, heading: str, omission: Json) -> Json:
    return {
        "level": level,
        "message": _message(f"{heading}: {omission['file']} ({omission['reason']})"),
    }


def _message(text: str) -> Json:
    """SARIF reads braces as placeholders and brackets as links."""
    return {
        "text": text.translate({ord("{"): "{{", ord("}"): "}}", ord("["): "\\[", ord("]"): "\\]"})
        or "-"
    }
