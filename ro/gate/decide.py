"""Deciding whether a chat may stop, or put its plan to the user."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.config.layers import Config
from ro.config.settings import FAIL_ON, TIMEOUT
from ro.gate import messages, switch, turn_diff, turns
from ro.gate.turn_diff import Change
from ro.gate.turns import Turn
from ro.predecessors import codex_review_json
from ro.predecessors.codex_review_json import Rules
from ro.review import ledger, reviewing, rounds
from ro.review.findings import Finding
from ro.review.planning import plan_review, plan_sources
from ro.review.planning.plan_sources import Draft
from ro.review.sending import briefing
from ro.review.verdict import Round
from ro.runs import lifecycle
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.records import RunRecord
from ro.runs.requests import PlanReviewRequest, ReviewRequest

MAX_BLOCKS = 3
GRACE_SECONDS = 20  # after the time limit, for a review that is stuck outside a model call
BY_CANCEL = "cancelling its review"


class Ruling(NamedTuple):
    to_user: str = ""
    to_agent: str = ""  # if there is anything, the chat is held


UNSTARTED = Ruling(messages.PREFIX + messages.NO_SNAPSHOT)


class Case(NamedTuple):
    """One thing to review."""

    kind: str  # of run
    digest: str
    request: Callable[[], ReviewRequest | PlanReviewRequest]
    review: Callable[[Run], Round]
    change: Change | None = None


def at_stop(chat: str, root: Path, proposed: Draft | None) -> Ruling:
    """For a turn that ran a tool or proposed a plan."""
    if not (turn := turns.get(chat)):
        return UNSTARTED
    ruling = Ruling()
    try:
        ruling = _ruling(turn, proposed, with_changes=bool(turn.acts))
    finally:
        turns.save((turns.get(chat) or turn)._replace(is_open=bool(ruling.to_agent)))
    elsewhere = turn_diff.edited_around(turn) if turn_diff.holds(turn, root) else root
    if elsewhere and turn.acts:
        moved = f"Changes in {elsewhere} were not reviewed: the turn began in {turn.root}."
        ruling = ruling._replace(
            to_user=messages.notice([ruling.to_user.removeprefix(messages.PREFIX), moved])
        )
    return ruling


def at_plan(chat: str, draft: Draft) -> Ruling:
    turn = turns.get(chat)
    return _ruling(turn, draft, with_changes=False) if turn else UNSTARTED


def _ruling(turn: Turn, draft: Draft | None, with_changes: bool) -> Ruling:
    if by := turn.skipped_by:
        return Ruling(messages.notice([messages.skipped(by)]))
    if not turn.start:
        return UNSTARTED
    rules = codex_review_json.parse(turn.start.rules)
    if not rules.auto_review:
        return Ruling(
            messages.notice([f"not reviewed: {codex_review_json.NAME} has `autoReview: false`."])
        )
    change = turn_diff.of(turn, turn.start, rules) if with_changes else None
    lines = (
        [messages.left_out(change.ruled_out, f"by {codex_review_json.NAME}")]
        if change and change.ruled_out
        else []
    )
    lines += map(messages.left_on_branch, change.branches if change else ())
    for case in _cases(turn.root, draft, change):
        config, notes = codex_review_json.configure(turn.root, turn.start.rules)
        said, to_agent = _judged(turns.get(turn.chat) or turn, config, rules, case)
        lines = [*said, *lines, *notes]
        if to_agent:
            return Ruling(messages.notice(lines), to_agent)
    return Ruling(messages.notice(lines))


def _cases(root: Path, draft: Draft | None, change: Change | None) -> Iterator[Case]:
    written = (
        [root / path for path in change.plans if files.is_own_file(root / path, root)]
        if change
        else []
    )
    drafts = [plan_sources.of_file(path) for path in written if files.read_text(path).strip()]
    for plan in filter(None, [draft, *drafts]):
        yield _of_plan(root, plan)
    if change and (change.files or change.skipped):
        digest = briefing.digest([(path, new) for path, _, new in change.files], change.skipped)
        yield Case(
            "review",
            digest,
            ReviewRequest,
            lambda run: rounds.review(run, turn_diff.subject(run.config, change)),
            change,
        )


def _of_plan(root: Path, draft: Draft) -> Case:
    return Case(
        "plan",
        briefing.digest(draft.text.strip()),
        lambda: plan_review.request(root, draft),
        plan_review.review,
    )


def _judged(turn: Turn, config: Config, rules: Rules, case: Case) -> tuple[list[str], str]:
    """Lines for the user, and the reason for a block."""
    known = [ledger.get(turn.root, finding_id) for finding_id in turn.findings]
    standing = [finding for finding in known if finding.blocks(config[FAIL_ON])]
    if case.digest in turn.judged and all(finding.status != "disputed" for finding in standing):
        return list(messages.after_a_block(known) if case.digest in turn.blocked else ()), ""
    if turn.failed.count(case.kind) >= MAX_BLOCKS:
        return [messages.given_up(MAX_BLOCKS, case.kind), *messages.after_a_block(known)], ""

    # It counts as failed until it passes, so that no crash can lead to a loop.
    run = lifecycle.create(
        lifecycle.NewRun(f"gate: {messages.SUBJECTS[case.kind]}", case.request(), config),
        Caller.from_environment(),
    )
    tried = turns.save(
        turn._replace(
            failed=[*turn.failed, case.kind], judged=[*turn.judged, case.digest], run=run.id
        )
    )
    record, result = _reviewed(run, case)
    if record.status == "cancelled" and run.seconds_left > 0:
        turns.skip(turn, BY_CANCEL)
    if by := turn.skipped_by or (not switch.lookup(turn.project)[0] and "`ro gate off`"):
        return [messages.skipped(by)], ""
    if not result:
        return [
            f"not reviewed. {record.error if run.seconds_left > 0 else 'The time limit was reached.'}"
        ], ""

    own = [
        finding for finding in result.findings if _is_its_own(finding, result, case, turn.findings)
    ]
    blocking = [finding for finding in own if finding.blocks(result.fail_on)]
    grave = [*blocking, *(finding for finding in own if finding.might_block(result.fail_on))]
    tried = tried._replace(
        findings=list(dict.fromkeys([*turn.findings, *(finding.id for finding in grave)]))
    )
    if result.coverage.failures:  # an outage leaves earlier findings open, and those must not block
        blocking = [finding for finding in blocking if _is_new(finding, result)]
    if (
        blocking
        and rules.circuit_breaker
        and turn.blocks < MAX_BLOCKS
        and case.digest not in turn.blocked
    ):
        turns.save(tried._replace(blocks=turn.blocks + 1, blocked=[*turn.blocked, case.digest]))
        reason = messages.block(turn.chat, case.kind, blocking, MAX_BLOCKS - turn.blocks - 1)
        return list(messages.held(blocking, result)), reason
    turns.save(
        tried if blocking or result.coverage.failures else tried._replace(failed=turn.failed)
    )
    return list(
        messages.let_go(case.kind, own, _open_elsewhere(turn.root, own, result), result)
    ), ""


def _open_elsewhere(root: Path, own: Sequence[Finding], result: Round) -> list[str]:
    """The ids of the open findings that are not this turn's to answer for."""
    known = [
        *result.findings,
        *(finding for work in ledger.current(root) for finding in ledger.of(work.number)),
    ]
    own_ids = {finding.id for finding in own}
    return list(
        dict.fromkeys(
            finding.id for finding in known if finding.is_live and finding.id not in own_ids
        )
    )


def _reviewed(run: Run, case: Case) -> tuple[RunRecord, Round | None]:
    results: list[Round] = []

    def work(run: Run) -> RunResult:
        results.append(case.review(run))
        return reviewing.result_of(results[0], getattr(run.request, "plan", None))

    alarm = threading.Timer(
        run.config[TIMEOUT] + GRACE_SECONDS, os.kill, (os.getpid(), signal.SIGINT)
    )
    alarm.daemon = True
    alarm.start()
    try:
        record = lifecycle.execute(run, work)
    finally:
        alarm.cancel()
    return record, results[0] if results else None


def _is_its_own(finding: Finding, result: Round, case: Case, earlier: Sequence[str]) -> bool:
    """The ledger also holds what earlier turns and other chats left open."""
    if finding.claim.found_in == "plan":  # one turn need not finish the plan
        return False
    if (
        not case.change
        or finding.id in earlier
        or any(finding.claim.file == path for path, _, _ in case.change.files)
    ):
        return True
    return _is_new(finding, result) and finding.claim.file not in case.change.theirs


def _is_new(finding: Finding, result: Round) -> bool:
    return finding.round == result.number and not result.unchanged
