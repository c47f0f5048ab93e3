"""Formats findings for a terminal."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from textwrap import indent

from ro.api.findings import ThreadFindings
from ro.cli import output
from ro.config.settings import SEVERITIES
from ro.escaping import escape_controls
from ro.providers.protocol import paragraphs
from ro.review.findings import LIVE, STATUSES, Decision
from ro.review.result import ClaimView, FindingView, Standing

SHOWN_DECISIONS = 2
_FOUND_IN_LABELS = {"removed": "in removed lines", "plan": "quotes the plan"}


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


def format_counts(values: Iterable[str], order: Sequence[str]) -> str:
    """Return how often each value occurs, as in `2 high, 1 low`."""
    counts = Counter(values)
    return ", ".join(f"{counts[value]} {value}" for value in order if counts[value])


def format_place(claim: FindingView | ClaimView) -> str:
    place = f"{claim.file}:{claim.line_start}"
    if claim.line_end > claim.line_start:
        place += f"-{claim.line_end}"
    return escape_controls(place, one_line=True)


def list_facts(finding: FindingView) -> list[str]:
    """Return the finding's place, what is special about it, and who reported it."""
    facts = [format_place(finding)]
    if finding.blocking:
        facts.append("blocking")
    if finding.status != "open":
        facts.append(finding.status)
    if finding.regression:
        facts.append("regression")
    if not finding.verified:
        facts.append("unverified: its quote is not in the code")
    if finding.found_in in _FOUND_IN_LABELS:
        facts.append(_FOUND_IN_LABELS[finding.found_in])
    facts.append(f"by {' and '.join(finding.reported_by)}")
    return facts


def format_decision(decision: Decision) -> str:
    verb = "Reopened or upheld" if decision.status == "open" else decision.status.capitalize()
    return f"{verb} by {decision.by}: {decision.reason}".removesuffix(": ")


def format_code(finding: FindingView) -> str:
    """Return the finding's code with line numbers, and a mark on the lines in question."""
    lines = []
    for number, line in enumerate(finding.code.split("\n"), finding.code_start):
        mark = ">" if finding.line_start <= number <= finding.line_end else " "
        lines.append(f"{mark} {number:>4} | {line}".rstrip())
    return "\n".join(lines)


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
