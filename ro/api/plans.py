"""Prepares reviews of plans, approves plans, and says how they stand."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.errors import RoError
from ro.predecessors import codex_review_json
from ro.review import ledger, plan_review, plans, threads
from ro.review.plan_sources import Draft
from ro.review.plans import Plan
from ro.review.result import FindingView, view_finding
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun


class PlanState(NamedTuple):
    """How a plan stands. `ro plan show --json` prints these fields."""

    id: str
    status: str
    title: str
    chat: str | None
    file: str | None
    text: str  # the approved text, if there is one
    approved_by: str | None
    approved_at: float | None
    changed_since: bool
    reviewed: bool  # this very text had a complete review
    rounds: Sequence[str]  # the outcome of each
    findings: Sequence[FindingView]
    unverified: Sequence[str]


def require_draft(root: Path, caller: Caller, given: Draft | None) -> Draft:
    """Return the given draft, or else the caller's own plan as it is now."""
    draft = given or plans.find_own_draft(root, caller)
    if not draft:
        raise RoError("There is no plan here. Name its file, or pipe its text to: ro plan review -")
    return draft


def prepare(config: Config, caller: Caller, draft: Draft, focus: str, fresh: bool) -> NewRun:
    """Store the draft as the caller's plan, and return the run that reviews it."""
    config = codex_review_json.with_trusted_model(config)
    request = plan_review.build_request(config.root, caller, draft, focus, fresh)
    return NewRun(f"plan {request.plan}: {plans.title_of(draft.text)}", request, config)


def approve_draft(config: Config, caller: Caller, given: Draft | None) -> PlanState:
    """Approve the given draft, or else the caller's own plan, or else one visible to it."""
    draft = given or plans.find_own_draft(config.root, caller)
    if draft:
        return _describe(config, plans.approve_plan(config.root, caller, caller.chat or "", draft))
    only = _require_one_chat(plans.visible_plans(config.root, caller), "approve")
    return approve_stored(config, caller, only.id)


def approve_stored(config: Config, caller: Caller, plan_id: str) -> PlanState:
    """Approve a stored plan as it is now. It stays with the chat that it belongs to."""
    plan = plans.get_plan(config.root, plan_id)
    draft = plans.current_draft(plan)
    return _describe(config, plans.approve_plan(config.root, caller, plan.chat, draft))


def revoke(config: Config, caller: Caller, plan_id: str | None) -> PlanState:
    """Take back the approval of this plan, or else of the one that holds for the work here."""
    if plan_id is None:
        plan = _require_one_chat(plans.find_approved(config.root, caller), "approve --revoke")
    else:
        plan = plans.get_plan(config.root, plan_id)
    return _describe(config, plans.revoke_approval(caller, plan))


def find_state(config: Config, caller: Caller, plan_id: str | None) -> PlanState | None:
    """Describe this plan, or else the caller's latest, if there is any."""
    if plan_id:
        return _describe(config, plans.get_plan(config.root, plan_id))
    visible = plans.visible_plans(config.root, caller)
    if visible:
        return _describe(config, visible[0])
    return None


def list_others(root: Path, caller: Caller, plan_id: str) -> list[Plan]:
    """Return the plans that the caller sees besides this one."""
    return [plan for plan in plans.visible_plans(root, caller) if plan.id != plan_id]


def _require_one_chat(candidates: list[Plan], command: str) -> Plan:
    """Return the first of these plans, unless they are of several chats."""
    if not candidates:
        raise RoError(
            "There is no such plan here. `ro plan show` lists them; `ro plan review FILE` adds one."
        )
    first = candidates[0]
    if any(plan.chat != first.chat for plan in candidates):
        raise RoError(
            f"Several chats have a plan here. Name one, as in: ro plan {command} {first.id}"
        )
    return first


def _describe(config: Config, plan: Plan) -> PlanState:
    thread = next((thread.number for thread in threads.list_recent(config.root, plan.key)), 0)
    history = ledger.list_rounds(thread)
    known = ledger.list_findings(thread)
    approval = plan.approval
    text = approval.text if approval else plan.text
    state = PlanState(
        id=plan.id,
        status="draft",
        title=plans.title_of(text),
        chat=plan.chat or None,
        file=plan.source or None,
        text=text,
        approved_by=None,
        approved_at=None,
        changed_since=plans.has_changed(plan, text),
        reviewed=plan_review.was_reviewed(text, history),
        rounds=[entry.outcome for entry in history],
        findings=[view_finding(finding, config[FAIL_ON]) for finding in known],
        unverified=[finding.id for finding in known if finding.might_block(config[FAIL_ON])],
    )
    if not approval:
        return state
    return state._replace(status="approved", approved_by=approval.by, approved_at=approval.at)
