"""The run of kind `review`."""

from ro import store
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.errors import RoError
from ro.review import plan_choice, plans, rounds, target, target_words
from ro.review.plan_choice import Held
from ro.review.result import Coverage
from ro.review.sending.briefing import Briefing
from ro.review.subject import Subject
from ro.review.tracking import works
from ro.review.verdict import Round, why_incomplete
from ro.runs.context import Run, RunResult
from ro.runs.requests import ReviewRequest, ReviewTarget


def asked_for(config: Config, request: ReviewRequest) -> Held:
    root, wanted, focus = config.root, request.target, request.focus
    held = plan_choice.resolve(root, wanted, request.plan)
    if (words := request.path_words) and target_words.misses_the_change(root, held.subject):
        focus = target_words.as_focus(words, focus, held.subject)
        wanted = wanted._replace(paths=())
        held = plan_choice.resolve(root, wanted, request.plan)
    subject = held.subject._replace(
        focus=focus, adversarial=request.adversarial, fresh=request.fresh
    )
    if wanted._replace(paths=tuple(wanted.paths)) == ReviewTarget():
        subject = target.with_open_findings(root, subject, config[FAIL_ON])
        target_words.require_a_change(root, subject)
    return held._replace(subject=subject)


def preview(config: Config, subject: Subject) -> Briefing | None:
    """What a round would send once it has taken over from other works. The ledger stays as it is."""
    changed = rounds.changes(config, subject)
    work = works.find(config.root, subject, changed)
    if not work.shares:
        return rounds.preview(config, subject)
    with store.transaction():
        works.begin(config.root, work, changed, subject.new)
        brief = rounds.preview(config, subject)
        store.query("ROLLBACK")
    return brief


def execute(run: Run, request: ReviewRequest) -> RunResult:
    try:
        subject, plan, note = asked_for(run.config, request)
        if note:
            run.say(note)
        round = rounds.review(run, subject)
    except RoError as error:
        refused = Round(0, [], Coverage("", complete=False), run.config[FAIL_ON])
        return RunResult(None, None, error.exit_code, str(error), refused.as_json())
    if plan and round.number and not subject.paths:
        plans.note_review(run.root, plan, subject, passed=round.outcome == "clean")
    return result_of(round, plan and plan.id)


def result_of(round: Round, plan: str | None = None) -> RunResult:
    """A round as a run's result, which the review view can show."""
    coverage, details = round.coverage, round.as_json() | {"plan": plan, "trees": round.trees}
    error = None if round.complete else why_incomplete(details)
    return RunResult(
        coverage.summary, ",".join(coverage.reviewers) or None, round.exit_code, error, details
    )
