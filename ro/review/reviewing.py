"""The run of kind `review`."""

from pathlib import Path

from ro.config.keys.review import FAIL_ON
from ro.errors import RoError
from ro.providers.protocol import Json
from ro.review import rounds, target
from ro.review.subject import Subject
from ro.review.target import Target
from ro.review.verdict import Coverage, Round
from ro.runs.active import Result, Run


def subject_of(root: Path, request: Json) -> Subject:
    found = target.resolve(root, Target(**request["target"]))
    return found._replace(focus=request["focus"], adversarial=request["adversarial"], fresh=request["fresh"])


def execute(run: Run) -> Result:
    try:
        return result_of(rounds.review(run, subject_of(run.root, run.request)))
    except RoError as error:
        refused = Round(0, [], Coverage("", complete=False), run.config[FAIL_ON])
        return Result(None, None, error.exit_code, str(error), refused.as_json())


def result_of(round: Round) -> Result:
    """A round as a run's result, which the review view can show."""
    coverage, error = round.coverage, None
    if coverage.not_reviewed:
        error = f"The review is incomplete: {' '.join(coverage.failures[:3]) or 'some files were not reviewed.'}"
    elif not coverage.complete:
        error = "The review is incomplete: every changed file was left out."
    return Result(coverage.summary, ",".join(coverage.reviewers) or None, round.exit_code, error, round.as_json())
