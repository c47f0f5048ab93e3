"""The run of kind `plan`."""

from pathlib import Path

from ro.providers.protocol import Json
from ro.review import reviewing, rounds, subject
from ro.review.ledger import Entry
from ro.review.planning import plans
from ro.review.planning.plan_sources import Draft
from ro.review.verdict import Round
from ro.runs import chat, records
from ro.runs.context import Run, RunResult


def request(root: Path, draft: Draft, focus: str = "", fresh: bool = False) -> Json:
    """Snapshot the plan."""
    plan = plans.save(root, draft)
    return {
        "plan": plan.id,
        "text": plan.text,
        "author": chat.host(),
        "focus": focus,
        "fresh": fresh,
    }


def review(run: Run) -> Round:
    asked, plan = run.request, plans.find(run.root, run.request["plan"])
    found = subject.of_plan(run.root, plan.key, asked["text"])._replace(title=f"plan {plan.id}")
    return rounds.review(
        run, found._replace(author=asked["author"], focus=asked["focus"], fresh=asked["fresh"])
    )


def was_reviewed(text: str, entries: list[Entry]) -> bool:
    runs = (records.select("id = ?", (entry.run,)) for entry in entries if entry.report["complete"])
    return any(record.request["text"] == text for found in runs for record in found)


def execute(run: Run) -> RunResult:
    return reviewing.result_of(review(run), run.request["plan"])
