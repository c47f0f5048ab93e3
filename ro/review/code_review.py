"""Runs `ro review`."""

from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.errors import RoError
from ro.review import git_cache, plan_choice, plans, rounds, target, target_words
from ro.review.plan_choice import PlannedChange
from ro.review.result import Coverage
from ro.review.rounds import Retest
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


def execute(run: Run, request: ReviewRequest, retest: Retest) -> RunResult:
    """Review the change."""
    try:
        with git_cache.scope():
            change = resolve_request(run.config, run.caller, request)
            if change.note:
                run.say(change.note)
            verdict = review_change(run, change, retest)
    except RoError as error:
        return to_refusal(run, error)
    return to_run_result(verdict, change.plan.id if change.plan else None)


def review_change(run: Run, change: PlannedChange, retest: Retest) -> Round:
    """Do one round, and note with the change's plan how it went."""
    subject = change.subject
    verdict = rounds.review(run, subject, retest)
    if change.plan and verdict.number and not subject.paths:
        plans.record_code_review(run.root, change.plan, subject, passed=verdict.outcome == "clean")
    return verdict


def no_round(config: Config) -> Round:
    """Return what stands for a review that did not take place, so that `--json` has its keys."""
    return Round(0, [], Coverage("", complete=False), config[FAIL_ON])


def to_refusal(run: Run, error: RoError) -> RunResult:
    details = no_round(run.config).to_result()
    return RunResult(exit_code=error.exit_code, error=str(error), details=details)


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
