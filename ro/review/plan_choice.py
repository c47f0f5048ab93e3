"""Chooses the approved plan that a review of code is held to."""

from pathlib import Path
from typing import NamedTuple

from ro.errors import RoError
from ro.review import git_cache, plans, target
from ro.review.plans import Plan
from ro.review.subject import Subject
from ro.runs.caller import Caller
from ro.runs.requests import ReviewTarget

# What `--plan` takes besides an id.
CURRENT = "current"
NONE = "none"


class PlannedChange(NamedTuple):
    """A change, and the plan that it is held to, if any."""

    subject: Subject
    plan: Plan | None = None
    note: str = ""  # for the user


def resolve_with_plan(
    root: Path, caller: Caller, wanted: ReviewTarget, choice: str | None
) -> PlannedChange:
    """Resolve a target under `--plan`. Without it, an approved plan holds if this is its work."""
    if choice is not None and choice.lower() != NONE:
        plan = _find_chosen(root, caller, choice)
        return _hold_to(plan, target.resolve(root, _since_approval(root, wanted, plan)))
    subject = target.resolve(root, wanted)
    if choice or subject.key or wanted.paths:
        return PlannedChange(subject)
    approved = plans.find_approved(root, caller, subject)
    if not approved:
        return PlannedChange(subject)
    if len(approved) > 1:
        return PlannedChange(subject, note=f"Not checked against a plan. {_ambiguity(approved)}")
    return _hold_to(approved[0], subject)


def _find_chosen(root: Path, caller: Caller, choice: str) -> Plan:
    if choice.lower() == CURRENT:
        found = plans.find_approved(root, caller)
    else:
        found = [plans.get_plan(root, choice)]
    if len(found) > 1:
        raise RoError(_ambiguity(found))
    if found and found[0].approval:
        return found[0]
    others = [plan.id for plan in plans.list_plans(root) if plan.approval][:3]
    advice = ""
    if others:
        advice = f", or name another's with --plan: {', '.join(others)}"
    raise RoError(f"There is no approved plan for this work. Run `ro plan approve`{advice}.")


def _ambiguity(approved: list[Plan]) -> str:
    ids = ", ".join(plan.id for plan in approved)
    return f"Several chats have an approved one: name it with --plan ({ids})."


def _since_approval(root: Path, wanted: ReviewTarget, plan: Plan) -> ReviewTarget:
    """Take all the work on the plan, committed or not, unless the user named a change."""
    assert plan.approval
    head = plan.approval.head
    if target.names_no_change(wanted) and head and git_cache.find_commit(root, head):
        return wanted._replace(base=head[:12])
    return wanted


def _hold_to(plan: Plan, subject: Subject) -> PlannedChange:
    assert plan.approval
    title = f"{subject.title}, held to plan {plan.id}"
    return PlannedChange(subject._replace(plan=plan.approval.text, title=title), plan)
