"""Stores the plans of each chat, and their approvals."""

import os
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from ro import codec, masking, store
from ro.errors import RoError
from ro.review import base_branch, git_cache, ledger, plan_sources
from ro.review.plan_sources import Draft
from ro.review.subject import Subject
from ro.runs import recording
from ro.runs.caller import Caller

MAX_TITLE = 80


class Approval(NamedTuple):
    """A plan's text as it was approved, and how far the work on it has come."""

    text: str
    by: str
    at: float
    branch: str
    head: str | None
    is_begun: bool = False  # code was reviewed against it, on that branch
    # Where the newest work began at the latest such review, if that review was clean.
    met_from: str | None = None
    built_at: float = 0  # when `ro build --plan` last began on it


class Plan(NamedTuple):
    """A stored plan, with the text that it last had."""

    number: int
    chat: str  # "" for the terminal
    source: str  # its file; "" if it was piped
    text: str
    touched: float
    approval: Approval | None

    @property
    def id(self) -> str:
        return f"P{self.number}"

    @property
    def key(self) -> str:
        """The key of the thread in which it is reviewed."""
        return f"plan:{self.number}"


def title_of(text: str) -> str:
    return text.strip().partition("\n")[0].lstrip("# ")[:MAX_TITLE]


def list_plans(root: Path) -> list[Plan]:
    """Return all of the project's plans, the latest first."""
    sql = "SELECT * FROM plans WHERE project = ? ORDER BY touched DESC"
    return [_plan_from_row(row) for row in store.query(sql, (os.fsencode(root),))]


def get_plan(root: Path, plan_id: str) -> Plan:
    for plan in list_plans(root):
        if plan_id.strip().upper() in (plan.id, str(plan.number)):
            return plan
    raise RoError(f"This project has no plan `{plan_id[:40]}`. `ro plan show` lists them.")


def visible_plans(root: Path, caller: Caller) -> list[Plan]:
    """Return the caller's own plans, and then the others that it sees.

    A chat sees those of the terminal, and never another chat's. The terminal sees all.
    """
    own = caller.chat or ""
    visible = [plan for plan in list_plans(root) if not own or plan.chat in (own, "")]
    return sorted(visible, key=lambda plan: plan.chat != own)


def find_own_draft(root: Path, caller: Caller) -> Draft | None:
    """Return the plan that this chat, or the terminal, last worked on, as it is now."""
    own = caller.chat or ""
    last = next((plan for plan in list_plans(root) if plan.chat == own), None)
    file = plan_sources.find_chat_plan_file(caller)
    if file and (not last or file.stat().st_mtime > last.touched):
        return plan_sources.from_file(file)
    if last:
        return current_draft(last)
    return None


def current_draft(plan: Plan) -> Draft:
    """Return the plan as its file has it now or, if there is no file, as it was stored."""
    if os.path.isfile(plan.source):
        return plan_sources.from_file(Path(plan.source))
    return Draft(plan.text, plan.source)


def has_changed(plan: Plan, stored_text: str) -> bool:
    """Whether the plan now differs from a text of it that was stored."""
    try:
        now = recording.mask_for_store(current_draft(plan).text)
    except RoError:  # emptied, or no longer text
        return True
    # The stored text is masked again, since more of it may count as secret by now.
    if masking.UNKEYED in stored_text:
        return masking.mask_unkeyed(now) != masking.mask_unkeyed(stored_text)
    return masking.mask(now) != masking.mask(stored_text)


def save_plan(root: Path, chat: str, draft: Draft) -> Plan:
    """Store a draft. A chat's plan from the same source is the same plan, and stays approved."""
    text = recording.mask_for_store(draft.text)
    store.query(
        "INSERT INTO plans (project, chat, source, text, touched) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (project, chat, source) "
        "DO UPDATE SET text = excluded.text, touched = excluded.touched",
        (os.fsencode(root), chat, os.fsencode(draft.source), text, time.time()),
    )
    of_chat = (plan for plan in list_plans(root) if plan.chat == chat)
    return next(plan for plan in of_chat if plan.source == draft.source)


def approve_plan(root: Path, caller: Caller, chat: str, draft: Draft) -> Plan:
    """Store a draft as this chat's plan, with the caller's approval."""
    _refuse_agent(caller)
    plan = save_plan(root, chat, draft)
    approval = Approval(
        text=plan.text,
        by=ledger.actor_name(caller),
        at=time.time(),
        branch=git_cache.current_branch(root) or "",
        head=git_cache.find_commit(root, "HEAD"),
    )
    return _set_approval(plan, approval)


def revoke_approval(caller: Caller, plan: Plan) -> Plan:
    _refuse_agent(caller)
    return _set_approval(plan, None)


def find_approved(root: Path, caller: Caller, subject: Subject | None = None) -> list[Plan]:
    """Return the approved plans for the work on this branch: one, unless that is ambiguous.

    Given a `subject`, a plan that has been met does not hold for the work that comes after it.
    """
    approved = [(plan, plan.approval) for plan in visible_plans(root, caller) if plan.approval]
    latest_by_chat: dict[str, tuple[Plan, Approval]] = {}
    for plan, approval in sorted(approved, key=lambda pair: max(pair[1].at, pair[1].built_at)):
        if not _holds_on_this_branch(root, approval):
            continue
        if approval.built_at > approval.at:  # it was chosen over those before it
            latest_by_chat.clear()
        latest_by_chat[plan.chat] = plan, approval
    found = []
    for plan, approval in latest_by_chat.values():
        if not subject or approval.met_from in (None, _start_of_newest_work(root, subject)):
            found.append(plan)
    own = [plan for plan in found if plan.chat == (caller.chat or "")]
    return own or found


def record_build(root: Path, plan_id: str) -> None:
    """Note that a task begins to build a plan, so that reviews on this branch are held to it."""
    branch = git_cache.current_branch(root) or ""
    with store.transaction():
        plan = get_plan(root, plan_id)
        if plan.approval:
            begun = plan.approval._replace(branch=branch, met_from=None, built_at=time.time())
            _set_approval(plan, begun)


def record_code_review(root: Path, plan: Plan, subject: Subject, passed: bool) -> None:
    """Note that code was reviewed against a plan, which ties the plan to this branch."""
    branch = git_cache.current_branch(root) or ""
    with store.transaction():
        approval = get_plan(root, plan.id).approval
        if not approval or approval != plan.approval:  # revoked, or approved anew, meanwhile
            return
        met_from = _start_of_newest_work(root, subject) if passed else None
        _set_approval(plan, approval._replace(branch=branch, is_begun=True, met_from=met_from))


def _holds_on_this_branch(root: Path, approval: Approval) -> bool:
    """Whether it was approved here, or on the main branch with no work on it yet."""
    if approval.branch == (git_cache.current_branch(root) or ""):
        return True
    return not approval.is_begun and approval.branch in ("", base_branch.main_branch_name(root))


def _start_of_newest_work(root: Path, subject: Subject) -> str:
    """Return the tree on which the change's uncommitted work builds, or else its commits."""
    head = git_cache.resolve_tree(root, git_cache.find_commit(root, "HEAD"))
    if head == subject.new:
        return subject.old
    return head


def _refuse_agent(caller: Caller) -> None:
    if caller.depth:
        raise RoError("An agent that ro started cannot decide on a plan. Run the command yourself.")


def _set_approval(plan: Plan, approval: Approval | None) -> Plan:
    stored = codec.dumps(approval) if approval else None
    store.query("UPDATE plans SET approval = ? WHERE number = ?", (stored, plan.number))
    return plan._replace(approval=approval)


def _plan_from_row(row: sqlite3.Row) -> Plan:
    return Plan(
        number=row["number"],
        chat=row["chat"],
        source=os.fsdecode(row["source"]),
        text=row["text"],
        touched=row["touched"],
        approval=codec.loads(Approval, row["approval"]) if row["approval"] else None,
    )
