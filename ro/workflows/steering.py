"""Works into a workflow what the user adds with `ro resume ID "text"`.

Every agent gets the text from then on. If the task has been built without it, a builder is asked
to follow it once the interrupted step has ended, and the flow's checks are taken after that.
"""

from ro.runs.requests import FlowStep, Steering, UnprovedWork, WorkflowRequest
from ro.workflows import agents
from ro.workflows.agents import Assignment
from ro.workflows.context import WorkflowContext
from ro.workflows.result import WorkflowResult
from ro.workflows.step_kind import BUILDING_STEPS

STEP = "steer"
CHECKING_STEPS = ("verify", "review")


def add(request: WorkflowRequest, text: str, position: int) -> WorkflowRequest:
    """Return the request with a text that was given during the step at this position."""
    return request._replace(steering=[*request.steering, Steering(text, position)])


def restart(
    request: WorkflowRequest, text: str, result: WorkflowResult, is_unproved: bool
) -> WorkflowRequest:
    """Return the request that takes a finished workflow's steps again, on what it left."""
    unproved = None
    if is_unproved:
        base_tree = request.unproved.base_tree if request.unproved else result.start_tree
        unproved = UnprovedWork(base_tree, result.frozen, result.frozen_tests)
    earlier = [each._replace(position=0) for each in request.steering]
    return add(request._replace(steering=earlier, unproved=unproved), text, position=0)


def list_steps(request: WorkflowRequest) -> list[FlowStep]:
    """Return the flow's steps, with those that the user's additions need."""
    steps = list(request.steps)
    for addition in request.steering:
        # The last step, which is the report, must stay the last.
        position = min(addition.position, len(steps) - 1)
        taken = steps[:position]
        ahead = steps[position:]
        if _has_any(taken, BUILDING_STEPS) and not _has_any(ahead, (*BUILDING_STEPS, STEP)):
            checks = [step for step in request.steps if step.kind in CHECKING_STEPS]
            again = [step for step in checks if step not in ahead]
            steps = [*taken, FlowStep(STEP, {}), *again, *ahead]
    return steps


def carry_out(context: WorkflowContext) -> None:
    """Have the latest addition followed, unless a builder has been given it already."""
    if context.work.steering < len(context.request.steering):
        assignment = Assignment("steer", "builder", context.providers_for_repair())
        agents.adopt_work(context, agents.build(context, STEP, assignment, context.work.tree))


def _has_any(steps: list[FlowStep], kinds: tuple[str, ...]) -> bool:
    return any(step.kind in kinds for step in steps)
