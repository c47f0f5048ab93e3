"""Holding a review of code to an approved plan."""

from pathlib import Path
from typing import NamedTuple

from ro.errors import RoError
from ro.git import revisions
from ro.review import plans, target
from ro.review.plans import Plan
from ro.review.subject import Subject
from ro.runs.requests import ReviewTarget

CURRENT, NONE = "current", "none"


class Held(NamedTuple):
    subject: Subject
    plan: Plan | None
    note: str = ""


def resolve(root: Path, wanted: ReviewTarget, choice: str | None) -> Held:
    """`choice` is a plan's id, CURRENT or NONE. Without one, an approved plan holds if this is its work."""
    if choice is not None and choice.lower() != NONE:
        plan = _chosen(root, choice)
        return Held(_against(target.resolve(root, _since_approval(root, wanted, plan)), plan), plan)
    subject = target.resolve(root, wanted)
    found = [] if choice or subject.key or wanted.paths else plans.approved(root, subject)
    if len(found) == 1:
        return Held(_against(subject, found[0]), found[0])
    return Held(subject, None, f"Not checked against a plan. {_several(found)}" if found else "")


def _chosen(root: Path, choice: str) -> Plan:
    found = plans.approved(root, None) if choice.lower() == CURRENT else [plans.find(root, choice)]
    if len(found) > 1:
        raise RoError(_several(found))
    if found and found[0].approval:
        return found[0]
    others = [plan.id for plan in plans.every(root) if plan.approval][:3]
    advice = f", or name another's with --plan: {', '.join(others)}" if others else ""
    raise RoError(f"There is no approved plan for this work. Run `ro plan approve`{advice}.")


def _several(found: list[Plan]) -> str:
    return f"Several chats have an approved one: name it with --plan ({', '.join(plan.id for plan in found)})."


def _since_approval(root: Path, wanted: ReviewTarget, plan: Plan) -> ReviewTarget:
    """All the work on the plan, with what has been committed, unless the user named a change."""
    head = plan.approval and plan.approval.head
    is_open = wanted._replace(paths=()) == ReviewTarget()
    return (
        wanted._replace(base=head[:12])
        if is_open and head and revisions.find_commit(root, head)
        else wanted
    )


def _against(subject: Subject, plan: Plan) -> Subject:
    assert plan.approval
    return subject._replace(
        plan=plan.approval.text, title=f"{subject.title}, held to plan {plan.id}"
    )
