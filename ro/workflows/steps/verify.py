"""The step `verify`: the tests, and repairs while they fail."""

from ro.config.setting_types import Setting, whole_number
from ro.runs import verify_loop
from ro.testing.comparison import SuiteVerdict
from ro.workflows import agents, judging
from ro.workflows.agents import Assignment
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline, UseOfTests

RETRIES = Setting("retries", 4, whole_number(0, 20), "Repairs after the tests fail.")


def outline(options: FlowOptions) -> StepOutline:
    return StepOutline(["builder"], options[RETRIES], writes=True, tests=UseOfTests.WANTED)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Repair the work while tests fail, and halt if it still breaks any."""
    work = context.work
    states_seen = {(work.tree, *work.restored)}

    def check(repairs: int) -> SuiteVerdict:
        label = f"after repair {repairs}" if repairs else "after the build"
        return judging.judge_tree(context, work.tree, label)

    def repair(number: int, verdict: SuiteVerdict) -> bool:
        values = {"verdict": verdict, "findings": []}
        assignment = Assignment("fix", "builder", context.providers_for_repair(), values)
        repaired = agents.build(context, f"repair {number}", assignment, work.tree)
        agents.adopt_work(context, repaired)
        state = (work.tree, *work.restored)
        is_new = state not in states_seen
        states_seen.add(state)
        return is_new or repaired.has_new_environment

    end = verify_loop.check_and_repair(
        check, lambda verdict: bool(verdict.failing), repair, options[RETRIES]
    )
    if end.is_stuck:
        context.log.note(f"Repair {end.repairs} made no progress, so no more were tried.")
    if end.last_check.new:
        raise HaltWorkflow  # the report names them


STEP = StepKind(outline, run, [RETRIES])
