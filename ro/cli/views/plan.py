"""A plan, and a round of its review, in a terminal."""

from collections.abc import Iterator

from ro import templates
from ro.cli import output
from ro.cli.views import findings, review
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.providers.protocol import Json
from ro.review import ledger, plans, verdict
from ro.review.planning import plan_review
from ro.review.plans import Plan
from ro.review.tracking import works
from ro.runs.records import RunRecord

MAX_OTHERS = 10


def show(record: RunRecord) -> None:
    review.show(record)
    if record.exit_code == 0:
        output.say("Once the user agrees to it, `ro plan approve` freezes it.")


def title(text: str) -> str:
    return text.strip().partition("\n")[0].lstrip("# ")[:80]


def state(config: Config, plan: Plan) -> Json:
    work, made = (
        next((work.number for work in works.recent(config.root, plan.key)), 0),
        plan.approval,
    )
    text, rounds = made.text if made else plan.text, ledger.rounds(work)
    found = ledger.of(work)
    return {
        "id": plan.id,
        "status": "approved" if made else "draft",
        "title": title(text),
        "chat": plan.chat or None,
        "file": plan.source or None,
        "text": text,
        "approved_by": made and made.by,
        "approved_at": made and made.at,
        "changed_since": plans.has_changed(plan, text),
        "reviewed": plan_review.was_reviewed(text, rounds),
        "rounds": [entry.outcome for entry in rounds],
        "findings": [finding.as_json(config[FAIL_ON]) for finding in found],
        "unverified": [finding.id for finding in found if finding.might_block(config[FAIL_ON])],
    }


def standing(state: Json) -> Iterator[str]:
    yield f"Plan {state['id']}: {state['title']} ({state['file'] or 'from stdin'})"
    if state["approved_at"]:
        when = templates.format_day_and_time(state["approved_at"])
        yield f"Approved {when} by {state['approved_by']}. `ro review` checks the code against that text."
    else:
        yield "Not approved."
    if state["changed_since"]:
        yield f"It has changed since; `ro plan {'approve' if state['approved_at'] else 'review'}` takes the new text."
    if not state["reviewed"]:
        yield "This text has had no complete review."
    if blocking := [finding["id"] for finding in state["findings"] if finding["blocking"]]:
        yield f"Blocking findings are open: {', '.join(blocking)}."
    if state["unverified"]:
        yield verdict.unverified(state["unverified"])


def in_full(state: Json, others: list[Plan]) -> str:
    rounds = " ".join(
        f"Round {number}: {outcome}." for number, outcome in enumerate(state["rounds"], 1)
    )
    rows = [
        (
            other.id,
            "approved" if other.approval else "draft",
            other.chat or "terminal",
            title(other.text),
        )
        for other in others[:MAX_OTHERS]
    ]
    heading = "\n".join([*standing(state), rounds]).rstrip()
    listed = [f"Other plans:\n{output.table(rows)}"] if rows else []
    return "\n\n".join([heading, *map(findings.in_full, state["findings"]), *listed])
