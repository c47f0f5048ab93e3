"""The plans of each chat, their approval, and which one a review is held to."""

import json
import os
import time
from pathlib import Path
from typing import NamedTuple

from ro import secrets, store
from ro.errors import RoError
from ro.git import revisions
from ro.review import bases, ledger
from ro.review.planning import plan_sources
from ro.review.planning.plan_sources import Draft
from ro.review.subject import Subject
from ro.runs import chat, recording


class Approval(NamedTuple):
    text: str
    by: str
    at: float
    branch: str
    head: str | None
    is_begun: bool = False  # code was reviewed against it, on that branch
    met_from: str | None = (
        None  # where the newest work began at the latest such review, if it was clean
    )


class Plan(NamedTuple):
    number: int
    chat: str
    source: str
    text: str
    touched: float
    approval: Approval | None

    @property
    def id(self) -> str:
        return f"P{self.number}"

    @property
    def key(self) -> str:
        return f"plan:{self.number}"


def every(root: Path) -> list[Plan]:
    """The latest first."""
    rows = store.query(
        "SELECT * FROM plans WHERE project = ? ORDER BY touched DESC", (os.fsencode(root),)
    )
    return [
        Plan(
            number,
            owner,
            os.fsdecode(source),
            text,
            touched,
            approval and Approval(*json.loads(approval)),
        )
        for number, _, owner, source, text, touched, approval in rows
    ]


def find(root: Path, plan_id: str) -> Plan:
    for plan in every(root):
        if plan_id.strip().upper() in (plan.id, str(plan.number)):
            return plan
    raise RoError(f"This project has no plan `{plan_id[:40]}`. `ro plan show` lists them.")


def within_reach(root: Path) -> list[Plan]:
    """A chat has its own and those of the terminal, never another chat's. The terminal has all. One's own first."""
    here = chat.current() or ""
    found = [plan for plan in every(root) if not here or plan.chat in (here, "")]
    return sorted(found, key=lambda plan: plan.chat != here)


def own_draft(root: Path) -> Draft | None:
    """The plan that this chat, or the terminal, last worked on, as it is now."""
    here = chat.current() or ""
    last, file = (
        next((plan for plan in every(root) if plan.chat == here), None),
        plan_sources.file_of_chat(here),
    )
    if file and (not last or file.stat().st_mtime > last.touched):
        return plan_sources.of_file(file)
    return as_it_is(last) if last else None


def as_it_is(plan: Plan) -> Draft:
    return (
        plan_sources.of_file(Path(plan.source))
        if os.path.isfile(plan.source)
        else Draft(plan.text, plan.source)
    )


def has_changed(plan: Plan, text: str) -> bool:
    """The stored `text` is masked again, since more of it may count as secret by now."""
    try:
        now = recording.mask_for_store(as_it_is(plan).text)
    except RoError:  # emptied, or no longer text
        return True
    masked = secrets.unkeyed if secrets.UNKEYED in text else secrets.mask
    return masked(now) != masked(text)


def save(root: Path, draft: Draft, owner: str | None = None) -> Plan:
    """A chat's plan from the same source is the same plan, and its approval stays."""
    owner = (chat.current() or "") if owner is None else owner
    store.query(
        "INSERT INTO plans (project, chat, source, text, touched) VALUES (?, ?, ?, ?, ?) ON CONFLICT "
        "(project, chat, source) DO UPDATE SET text = excluded.text, touched = excluded.touched",
        (
            os.fsencode(root),
            owner,
            os.fsencode(draft.source),
            recording.mask_for_store(draft.text),
            time.time(),
        ),
    )
    return next(plan for plan in every(root) if (plan.chat, plan.source) == (owner, draft.source))


def approve(root: Path, draft: Draft, owner: str | None = None) -> Plan:
    by, plan = _user(), save(root, draft, owner)
    branch, head = revisions.current_branch(root) or "", revisions.find_commit(root, "HEAD")
    return _with(plan, Approval(plan.text, by, time.time(), branch, head))


def revoke(plan: Plan) -> Plan:
    _user()
    return _with(plan, None)


def approved(root: Path, subject: Subject | None) -> list[Plan]:
    """The approved plans for the work on this branch: one, unless that is ambiguous.

    Given a `subject`, a plan that has been met does not hold for the work that comes after it.
    """
    branch, here = revisions.current_branch(root) or "", chat.current() or ""
    main = bases.main_name(root)
    latest: dict[str, tuple[Plan, Approval]] = {}
    for plan in sorted(
        within_reach(root), key=lambda plan: plan.approval.at if plan.approval else 0
    ):
        if (made := plan.approval) and (
            made.branch == branch or (made.branch in (main, "") and not made.is_begun)
        ):
            latest[plan.chat] = plan, made
    live = [
        plan
        for plan, made in latest.values()
        if not subject or made.met_from in (None, _start(root, subject))
    ]
    return [plan for plan in live if plan.chat == here] or live


def note_review(root: Path, plan: Plan, subject: Subject, passed: bool) -> None:
    branch = revisions.current_branch(root) or ""
    with store.transaction():
        if (
            made := find(root, plan.id).approval
        ) and made == plan.approval:  # unless it was approved anew meanwhile
            met_from = _start(root, subject) if passed else None
            _with(plan, made._replace(branch=branch, is_begun=True, met_from=met_from))


def _start(root: Path, subject: Subject) -> str:
    """The tree on which the newest part of a change builds: its uncommitted work, or else its commits."""
    head = revisions.resolve_tree(root, revisions.find_commit(root, "HEAD"))
    return subject.old if head == subject.new else head


def _user() -> str:
    if chat.depth():
        raise RoError("An agent that ro started cannot decide on a plan. Run the command yourself.")
    return ledger.actor()


def _with(plan: Plan, approval: Approval | None) -> Plan:
    store.query(
        "UPDATE plans SET approval = ? WHERE number = ?",
        (approval and json.dumps(approval), plan.number),
    )
    return plan._replace(approval=approval)
