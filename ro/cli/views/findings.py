"""Formats findings for a terminal."""

import re
from collections.abc import Mapping, Sequence
from textwrap import indent

from ro.api.findings import ThreadFindings
from ro.cli import output
from ro.config.settings import SEVERITIES
from ro.providers.protocol import paragraphs
from ro.review.findings import LIVE, STATUSES
from ro.review.result import FindingView, Standing
from ro.review.result_text import (
    SHOWN_DECISIONS,
    describe_proof,
    format_code,
    format_counts,
    format_decision,
    format_place,
    list_facts,
)


def format_finding(finding: FindingView) -> str:
    """Return a finding in full, with its code, other wordings and latest decisions."""
    if finding.found_in == "code":
        code = format_code(finding)
    else:
        code = indent(finding.evidence, "  | ")
    lines = [" | ".join(list_facts(finding)), "", code, "", finding.body]
    if finding.recommendation:
        lines.append(f"Fix: {finding.recommendation}")
    for other in finding.also:
        source = f"{other.provider} ({other.severity}, {format_place(other)})"
        lines += ["", f"Also, from {source}: {other.title}"]
        if other.body:
            lines.append(other.body)
        if other.recommendation:
            lines.append(f"Fix: {other.recommendation}")
    proof = describe_proof(finding)
    if proof:
        lines += ["", proof]
    if finding.test:
        lines += [indent(_drop_headers(finding.test.patch), "  | ", lambda line: True)]
    lines += map(format_decision, finding.decisions[-SHOWN_DECISIONS:])
    body = indent("\n".join(lines), "  ")
    return f"{finding.id} [{finding.severity}] {finding.title}\n{body}"


def format_closed(closed: Sequence[FindingView]) -> str:
    """Return a table with one line for each closed finding."""
    rows = []
    for finding in closed:
        title = finding.title
        if finding.status != "fixed":
            decision = finding.decisions[-1]
            title += f" ({decision.by}: {' '.join(decision.reason.split())})"
        rows.append((finding.id, finding.severity, finding.status, format_place(finding), title))
    return output.table(rows)


def format_thread(thread: ThreadFindings) -> str:
    """Return a thread's findings, and a table of its rounds."""
    latest = thread.rounds[-1]
    rows: list[Sequence[str]] = [("Round", "Outcome", "Open by severity", "By status")]
    for entry in thread.rounds:
        # The latest round's totals are as they stand now.
        standings = thread.standings if entry is latest else entry.standings
        rows.append((str(entry.number), entry.outcome, *_totals(standings, thread.standings)))
    live = [format_finding(finding) for finding in thread.findings if finding.is_live]
    closed = [finding for finding in thread.findings if not finding.is_live]
    return paragraphs(
        f"Review of {latest.report.title}",
        paragraphs(*live) or "No open findings.",
        format_closed(closed),
        output.table(rows),
    )


def _drop_headers(patch: str) -> str:
    """Return a patch with only the line that names each file, and its content."""
    return re.sub(r"(?ms)^diff --git .*?^\+\+\+ (\"?)b/", r"\1", patch).rstrip()


def _totals(then: Mapping[str, Standing], now: Mapping[str, Standing]) -> list[str]:
    """Return a round's counts by severity and by status."""
    severities = []
    statuses = []
    for finding_id, standing in then.items():
        if finding_id not in now:  # another thread has taken it over
            continue
        statuses.append(standing.status)
        # A dismissed finding is in no round's severities.
        if standing.status in LIVE and now[finding_id].status != "dismissed":
            severities.append(standing.severity)
    return [format_counts(severities, SEVERITIES) or "-", format_counts(statuses, STATUSES) or "-"]
