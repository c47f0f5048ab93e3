"""Runs `ro review`."""

from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.errors import RoError
from ro.review import git_cache, plan_choice, plans, rounds, target, target_words
from ro.review.plan_choice import PlannedChange
from ro.review.result import Coverage
from ro.review.verdict import Round
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.requests import ReviewRequest


@git_cache.scope()
def resolve_request(config: Config, caller: Caller, request: ReviewRequest) -> PlannedChange:
    """Return the change that a request means, with the plan that it is held to."""
    root = config.root
    wanted = request.target
    focus = request.focus
    change = plan_choice.resolve_with_plan(root, caller, wanted, request.plan)
    if request.path_words and target_words.paths_miss_the_change(root, change.subject):
        focus = target_words.paths_as_focus(request.path_words, focus, change.subject)
        wanted = wanted._replace(paths=())
        change = plan_choice.resolve_with_plan(root, caller, wanted, request.plan)
    subject = change.subject._replace(
        focus=focus, adversarial=request.adversarial, fresh=request.fresh
    )
    if target.names_no_change(wanted) and not wanted.paths:
        subject = target.with_open_findings(root, subject, config[FAIL_ON])
        target_words.refuse_focus_on_nothing(root, subject)
    return change._replace(subject=subject)


def execute(run: Run, request: ReviewRequest) -> RunResult:
    """Review the change. Even a refused review has a `ReviewResult`, so `--json` has its keys."""
    try:
        with git_cache.scope():
            subject, plan, note = resolve_request(run.config, run.caller, request)
            if note:
                run.say(note)
            verdict = rounds.review(run, subject)
    except RoError as error:
        refused = Round(0, [], Coverage("", complete=False), run.config[FAIL_ON])
        return RunResult(exit_code=error.exit_code, error=str(error), details=refused.to_result())
    if not plan:
        return to_run_result(verdict)
    if verdict.number and not subject.paths:
        plans.record_code_review(run.root, plan, subject, passed=verdict.outcome == "clean")
    return to_run_result(verdict, plan.id)


def to_run_result(verdict: Round, plan: str | None = None) -> RunResult:
    """Return a round as a run's result. `plan` is the id of the plan that it is about."""
    details = verdict.to_result()._replace(plan=plan)
    return RunResult(
        answer=verdict.coverage.summary,
        provider=",".join(details.reviewers) or None,
        exit_code=verdict.exit_code,
        error=None if details.complete else details.why_incomplete(),
        details=details,
    )
