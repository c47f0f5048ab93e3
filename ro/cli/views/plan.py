"""Prints a review of a plan, and formats how a plan stands."""

from ro import templates
from ro.api.plans import PlanState
from ro.cli import output
from ro.cli.views import findings, review
from ro.providers.protocol import paragraphs
from ro.review import plans
from ro.review.plans import Plan
from ro.review.result import describe_unverified
from ro.runs.records import RunRecord

MAX_OTHERS = 10


def show(record: RunRecord) -> None:
    review.show(record)
    if record.exit_code == 0:
        output.say("Once the user agrees to it, `ro plan approve` freezes it.")


def format_summary(state: PlanState) -> str:
    """Say whether the plan is approved, and what speaks against it."""
    lines = [f"Plan {state.id}: {state.title} ({state.file or 'from stdin'})"]
    if state.approved_at:
        when = templates.format_day_and_time(state.approved_at)
        lines.append(
            f"Approved {when} by {state.approved_by}. "
            "`ro review` checks the code against that text."
        )
    else:
        lines.append("Not approved.")
    if state.changed_since:
        command = "approve" if state.approved_at else "review"
        lines.append(f"It has changed since; `ro plan {command}` takes the new text.")
    if not state.reviewed:
        lines.append("This text has had no complete review.")
    blocking = [finding.id for finding in state.findings if finding.blocking]
    if blocking:
        lines.append(f"Blocking findings are open: {', '.join(blocking)}.")
    if state.unverified:
        lines.append(describe_unverified(state.unverified))
    return "\n".join(lines)


def format_details(state: PlanState, others: list[Plan]) -> str:
    """Return the summary, the rounds, the findings and a table of the other plans."""
    rounds = [f"Round {number}: {outcome}." for number, outcome in enumerate(state.rounds, 1)]
    blocks = [f"{format_summary(state)}\n{' '.join(rounds)}".rstrip()]
    blocks += map(findings.format_finding, state.findings)
    rows = []
    for other in others[:MAX_OTHERS]:
        status = "approved" if other.approval else "draft"
        rows.append((other.id, status, other.chat or "terminal", plans.title_of(other.text)))
    if rows:
        blocks.append(f"Other plans:\n{output.table(rows)}")
    return paragraphs(*blocks)
