"""Findings in a terminal, from their JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from ro.cli import output
from ro.config.settings import SEVERITIES
from ro.providers.protocol import Json
from ro.review.findings import LIVE, STATUSES
from ro.review.ledger import Entry
from ro.review.result import Standing

FOUND_IN = {"removed": "in removed lines", "plan": "quotes the plan"}


def in_full(finding: Json) -> str:
    lines = [*_words(finding)]
    for other in finding["also"]:
        lines += [
            "",
            f"Also, from {other['provider']} ({other['severity']}, {place(other)}): {other['title']}",
        ]
        lines += filter(
            None, (other["body"], other["recommendation"] and f"Fix: {other['recommendation']}")
        )
    lines += [decision(made) for made in finding["decisions"][-2:]]
    facts = " | ".join(
        [place(finding), *labels(finding), f"by {' and '.join(finding['reported_by'])}"]
    )
    return f"{finding['id']} [{finding['severity']}] {finding['title']}\n" + indent(
        "\n".join([facts, *lines]), "  "
    )


def in_brief(findings: Sequence[Json]) -> str:
    rows = [
        (f["id"], f["severity"], f["status"], place(f), f["title"] + _why_closed(f))
        for f in findings
    ]
    return output.table(rows)


def of_work(findings: Sequence[Json], rounds: Sequence[Entry], now: dict[str, Standing]) -> str:
    """The latest round's totals are as they stand now, and a dismissed finding is in no round's severities."""
    rows = [("Round", "Outcome", "Open by severity", "By status")]
    for entry in rounds:
        standings = now if entry is rounds[-1] else entry.standings
        live = [
            grade
            for name, (grade, status) in standings.items()
            if status in LIVE and now[name][1] != "dismissed"
        ]
        statuses = counted((status for _, status in standings.values()), STATUSES)
        rows.append(
            (str(entry.number), entry.outcome, counted(live, SEVERITIES) or "-", statuses or "-")
        )
    live_ones = [in_full(finding) for finding in findings if finding["status"] in LIVE]
    closed = in_brief([finding for finding in findings if finding["status"] not in LIVE])
    heading = f"Review of {rounds[-1].report.title}"
    return "\n\n".join(
        filter(None, (heading, *(live_ones or ["No open findings."]), closed, output.table(rows)))
    )


def counted(values: Iterable[str], order: Sequence[str]) -> str:
    counts = Counter(values)
    return ", ".join(f"{counts[value]} {value}" for value in order if counts[value])


def place(claim: Json) -> str:
    end = f"-{claim['line_end']}" if claim["line_end"] > claim["line_start"] else ""
    return f"{claim['file']}:{claim['line_start']}{end}".replace("\n", "\\n")


def labels(finding: Json) -> list[str]:
    found = (
        finding["blocking"] and "blocking",
        finding["status"] != "open" and finding["status"],
        finding["regression"] and "regression",
        not finding["verified"] and "unverified: its quote is not in the code",
        FOUND_IN.get(finding["found_in"]),
    )
    return [label for label in found if label]


def decision(made: Json) -> str:
    verb = "Reopened or upheld" if made["status"] == "open" else made["status"].capitalize()
    return f"{verb} by {made['by']}: {made['reason']}".removesuffix(": ")


def numbered(finding: Json) -> str:
    return "\n".join(
        f"{'>' if finding['line_start'] <= number <= finding['line_end'] else ' '} {number:>4} | {line}".rstrip()
        for number, line in enumerate(finding["code"].split("\n"), finding["code_start"])
    )


def _words(finding: Json) -> Iterator[str]:
    yield ""
    yield (
        numbered(finding) if finding["found_in"] == "code" else indent(finding["evidence"], "  | ")
    )
    yield ""
    yield finding["body"]
    if finding["recommendation"]:
        yield f"Fix: {finding['recommendation']}"


def _why_closed(finding: Json) -> str:
    if finding["status"] == "fixed":
        return ""
    made = finding["decisions"][-1]
    return f" ({made['by']}: {' '.join(made['reason'].split())})"
