"""The approved plan that `ro build --plan ID` builds.

Few tasks have one, so the code of reviews loads late.
"""

import re
from pathlib import Path

from ro.errors import RoError
from ro.runs.requests import TaskRequest


def settle(root: Path, task: TaskRequest) -> TaskRequest:
    """Refuse a plan that is not approved as it stands. A task with no words gets its title."""
    if task.plan is None:
        return task
    from ro.review import plans

    plan = plans.get_plan(root, task.plan)
    if not plan.approval:
        raise RoError(_explain_no_approval(plan.id))
    if plans.has_changed(plan, plan.approval.text):
        raise RoError(
            f"Plan {plan.id} has changed since it was approved.\n"
            f"Read it, then run `ro plan approve {plan.id}` again."
        )
    # A model wrote it, and among the user's words `@path` and `$skill` would pull things in.
    title = re.sub("[@$]", "", plans.title_of(plan.approval.text))
    return task._replace(plan=plan.id, words=task.words or f"Build plan {plan.id}: {title}")


def read_text(root: Path, task: TaskRequest) -> str:
    """Return the text as it was approved, or "" if the task has no plan.

    An agent may tick off steps in the plan's file, so a follow-up does not look at that.
    """
    if task.plan is None:
        return ""
    from ro.review import plans

    plan = plans.get_plan(root, task.plan)
    if plan.approval:
        return plan.approval.text
    if task.follows:  # the user has revoked it, and may well want its work changed
        return ""
    raise RoError(_explain_no_approval(plan.id))


def record_start(root: Path, task: TaskRequest) -> None:
    """Hold the later reviews of this branch to the task's plan."""
    if task.plan is not None:
        from ro.review import plans

        plans.record_build(root, task.plan)


def _explain_no_approval(plan_id: str) -> str:
    return f"Plan {plan_id} is not approved.\nRead it, then run `ro plan approve {plan_id}`."
