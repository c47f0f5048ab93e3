"""The run of kind `plan`."""

from pathlib import Path

from ro.review import plans, reviewing, rounds, subject
from ro.review.ledger import Entry
from ro.review.planning.plan_sources import Draft
from ro.review.verdict import Round
from ro.runs import records
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.requests import PlanReviewRequest


def request(root: Path, draft: Draft, focus: str = "", fresh: bool = False) -> PlanReviewRequest:
    return build_request(root, Caller.from_environment(), draft, focus, fresh)  # TRANSITIONAL


def build_request(
    root: Path, caller: Caller, draft: Draft, focus: str = "", fresh: bool = False
) -> PlanReviewRequest:
    plan = plans.save(root, draft, caller.chat or "")
    return PlanReviewRequest(plan.id, plan.text, caller.provider, focus, fresh)


def review(run: Run) -> Round:
    asked = run.request
    assert isinstance(asked, PlanReviewRequest)
    plan = plans.find(run.root, asked.plan)
    found = subject.of_plan(run.root, plan.key, asked.text)._replace(title=f"plan {plan.id}")
    return rounds.review(
        run, found._replace(author=asked.author, focus=asked.focus, fresh=asked.fresh)
    )


def was_reviewed(text: str, entries: list[Entry]) -> bool:
    runs = (records.select("id = ?", (entry.run,)) for entry in entries if entry.report.complete)
    return any(
        isinstance(record.request, PlanReviewRequest) and record.request.text == text
        for found in runs
        for record in found
    )


def execute(run: Run, request: PlanReviewRequest) -> RunResult:
    return reviewing.result_of(review(run), request.plan)
