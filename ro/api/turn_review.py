"""The run in which the gate has a turn's changes reviewed."""

from ro.review import code_review, rounds
from ro.review.subject import Subject
from ro.runs.context import Run, RunResult
from ro.runs.requests import TurnTrees

TITLE = "this turn's changes"


def execute(run: Run, turn: TurnTrees) -> RunResult:
    """Review them as part of the work in hand, so that `ro review` shares the findings."""
    subject = Subject(turn.old, turn.new, title=TITLE, skipped=tuple(turn.skipped))
    return code_review.to_run_result(rounds.review(run, subject))
