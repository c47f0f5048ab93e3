"""The step `plan`: a plan, for the builders that follow."""

from ro.workflows import agents, plan_approval
from ro.workflows.agents import Assignment
from ro.workflows.context import WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline


def outline(options: FlowOptions) -> StepOutline:
    return StepOutline(["planner"], most_calls=1)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    assignment = Assignment("plan", "planner", context.providers_for("planner"), effort="high")
    plan = agents.ask_for_text(context, "plan", assignment)
    decision = plan_approval.ask_user(context, plan)
    context.work.set_plan(decision.text, decision.is_approved)


STEP = StepKind(outline, run, needs_task=True)
