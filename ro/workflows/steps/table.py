"""The table of steps. To add one, write a module with a `StepKind` and list it here."""

from ro.runs.requests import FlowStep
from ro.workflows.options import FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline
from ro.workflows.steps import build, plan, race, report, review, spec, stress, team, tests, verify

# The names are in users' flow files and in stored requests, so they never change.
STEP_KINDS: dict[str, StepKind] = {
    "plan": plan.STEP,
    "spec": spec.STEP,
    "tests": tests.STEP,
    "build": build.STEP,
    "verify": verify.STEP,
    "review": review.STEP,
    "stress": stress.STEP,
    "race": race.STEP,
    "team": team.STEP,
    "report": report.STEP,
}
LAST_STEP = "report"  # every workflow ends with it, even one that halts


def outline_step(step: FlowStep) -> StepOutline:
    return STEP_KINDS[step.kind].outline(FlowOptions(step.options))
