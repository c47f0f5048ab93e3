"""What a scripted reviewer says."""


def finding(
    title="Division by zero when the list is empty",
    evidence="return sum(items) / len(items)",
    **fields,
):
    return {
        "severity": "high",
        "title": title,
        "body": f"{title}.",
        "file": "app.py",
        "line_start": 2,
        "line_end": 2,
        "evidence": evidence,
        "confidence": 0.9,
        "recommendation": "Guard against it.",
        "same_as": "",
    } | fields


def reply(*findings, reviewed=True, summary="Looked at it.", **rulings):
    """`F1="fixed"` rules on an earlier finding."""
    earlier = [
        {"id": name, "status": status, "reason": "I checked."} for name, status in rulings.items()
    ]
    return {
        "reviewed": reviewed,
        "summary": summary,
        "earlier": earlier,
        "findings": list(findings),
    }


BUGGY = "def mean(items):\n    return sum(items) / len(items)\n"
MENDED = "def mean(items):\n    return sum(items) / max(1, len(items))\n"
