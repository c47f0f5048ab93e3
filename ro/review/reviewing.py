"""The run of kind `review`."""

from pathlib import Path

from ro.config.keys.review import FAIL_ON
from ro.errors import RoError
from ro.providers.protocol import Json
from ro.review import rounds
from ro.review.planning import holding, plans
from ro.review.planning.holding import Held
from ro.review.target import Target
from ro.review.verdict import Coverage, Round, why_incomplete
from ro.runs.active import Result, Run


def asked_for(root: Path, request: Json) -> Held:
    held = holding.resolve(root, Target(**request["target"]), request["plan"])
    manner = {key: request[key] for key in ("focus", "adversarial", "fresh")}
    return held._replace(subject=held.subject._replace(**manner))


def execute(run: Run) -> Result:
    try:
        subject, plan, note = asked_for(run.root, run.request)
        if note:
            run.say(note)
        round = rounds.review(run, subject)
    except RoError as error:
        refused = Round(0, [], Coverage("", complete=False), run.config[FAIL_ON])
        return Result(None, None, error.exit_code, str(error), refused.as_json())
    if plan and round.number and not subject.paths:
        plans.note_review(run.root, plan, subject, passed=round.outcome == "clean")
    return result_of(round, plan and plan.id)


def result_of(round: Round, plan: str | None = None) -> Result:
    """A round as a run's result, which the review view can show."""
    coverage, details = round.coverage, round.as_json() | {"plan": plan, "trees": round.trees}
    error = None if round.complete else why_incomplete(details)
    return Result(coverage.summary, ",".join(coverage.reviewers) or None, round.exit_code, error, details)
