"""Lets the user accept, edit or refuse a plan before anything is built."""

from collections.abc import Callable
from typing import NamedTuple

from ro.process import clock
from ro.workflows.context import HaltWorkflow, WorkflowContext


class PlanDecision(NamedTuple):
    text: str  # as the user left it
    is_approved: bool = False  # it is not if nobody was asked
    is_refused: bool = False


def ask_user(
    context: WorkflowContext, plan: str, check: Callable[[str], object] = lambda text: None
) -> PlanDecision:
    """Return the plan to follow, or halt. `check` raises ValueError for an unusable edit."""
    run = context.run
    if not context.request.confirms_plan:
        return PlanDecision(plan)

    def decide() -> PlanDecision:
        if not run.confirm_plan:  # it has been resumed with no terminal
            return PlanDecision(plan)
        began = clock.now()
        text = run.confirm_plan(plan)
        while text is not None and (fault := _find_fault(text, check)):
            run.say(f"That plan cannot be used: {fault}")
            text = run.confirm_plan(text)
        run.deadline += clock.now() - began  # --timeout is for the work, not for the user
        if text is None:
            return PlanDecision(plan, is_refused=True)
        return PlanDecision(text, is_approved=True)

    decision = context.journal.record("plan decision", context.work.tree, PlanDecision, decide)
    if decision.is_refused:
        raise HaltWorkflow("You refused the plan, so nothing was built.")
    return decision


def _find_fault(text: str, check: Callable[[str], object]) -> str:
    if not text.strip():
        return "it is empty"
    try:
        check(text)
    except ValueError as error:
        return str(error)
    return ""
