"""Runs `ro plan review`."""

from collections.abc import Sequence
from pathlib import Path

from ro.review import code_review, git_cache, plan_sources, plans, rounds
from ro.review.plan_sources import Draft
from ro.review.result import RoundRecord
from ro.review.subject import plan_as_subject
from ro.review.verdict import Round
from ro.runs import records
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.requests import PlanReviewRequest


def build_request(
    root: Path, caller: Caller, draft: Draft, focus: str = "", fresh: bool = False
) -> PlanReviewRequest:
    """Store the draft as the caller's plan, and return a request to review this very text."""
    plan = plans.save_plan(root, caller.chat or "", draft)
    return PlanReviewRequest(plan.id, plan.text, caller.provider, focus, fresh)


def execute(run: Run, request: PlanReviewRequest) -> RunResult:
    return code_review.to_run_result(review(run), request.plan)


@git_cache.scope()
def review(run: Run) -> Round:
    """Review the plan of a run whose request is a `PlanReviewRequest`."""
    asked = run.request
    assert isinstance(asked, PlanReviewRequest)
    plan = plans.get_plan(run.root, asked.plan)
    subject = plan_as_subject(run.root, plan.key, asked.text)._replace(
        title=f"plan {plan.id}", author=asked.author, focus=asked.focus, fresh=asked.fresh
    )
    if plan.source:
        subject = subject._replace(
            plan_file=plan.source.removeprefix(f"{run.root}/"),
            plan_offset=plan_sources.count_leading_blank_lines(plan.source),
        )
    return rounds.review(run, subject)


def was_reviewed(text: str, history: Sequence[RoundRecord]) -> bool:
    """Whether one of these rounds was a complete review of exactly this text."""
    for entry in history:
        if not entry.report.complete:
            continue
        for record in records.select("id = ?", (entry.run,)):
            if isinstance(record.request, PlanReviewRequest) and record.request.text == text:
                return True
    return False
