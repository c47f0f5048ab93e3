"""The gate's decision: whether a chat may stop, or put its plan to the user.

Only a review with blocking findings holds a chat: once for the same content, and at most
`MAX_BLOCKS` times for one message. Whatever could not be reviewed is said, and holds nothing.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import masking
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.gate import messages, reviews, switch, turn_diff, turns
from ro.gate.reviews import EndedReview, ReviewItem
from ro.gate.turn_diff import TurnDiff
from ro.gate.turns import Turn
from ro.predecessors import codex_review_json
from ro.predecessors.codex_review_json import GateRules
from ro.review import ledger, plan_sources
from ro.review.plan_sources import Draft
from ro.review.result import FindingView, ReviewResult, view_finding
from ro.runs.caller import Caller

MAX_BLOCKS = 3
SKIPPED_BY_CANCEL = "cancelling its review"
SKIPPED_BY_SWITCH = "`ro gate off`"


class GateDecision(NamedTuple):
    lines: Sequence[str] = ()  # for the user
    to_agent: str = ""  # if there is anything, the chat is held

    @property
    def to_user(self) -> str:
        return messages.format_notice(self.lines)


def decide_stop(
    caller: Caller, root: Path, proposed_plan: str, closing_message: str = ""
) -> GateDecision:
    """Decide on the end of a turn that ran a tool or proposed a plan. `root` is where it is now."""
    plan = plan_sources.from_text(proposed_plan) if proposed_plan else None
    turn = turns.get(caller.chat or "")
    if not turn:
        return GateDecision([messages.NO_SNAPSHOT])
    ran_tools = bool(turn.tool_uses())
    decision = GateDecision()
    try:
        decision = _decide_turn(
            turn, caller, plan, with_changes=ran_tools, closing_message=closing_message
        )
    finally:
        turns.save(turns.reload(turn)._replace(is_open=bool(decision.to_agent)))
    if not ran_tools:
        return decision
    elsewhere = turn_diff.find_unreviewed_folder(turn, root)
    if not elsewhere:
        return decision
    note = f"Changes in {elsewhere} were not reviewed: the turn began in {turn.root}."
    return decision._replace(lines=[*decision.lines, note])


def decide_plan(caller: Caller, text: str, file: str) -> GateDecision:
    """Decide on a plan that the chat is about to present. The turn goes on either way."""
    plan = plan_sources.from_event(text, file)
    turn = turns.get(caller.chat or "")
    if not turn:
        return GateDecision([messages.NO_SNAPSHOT])
    return _decide_turn(turn, caller, plan, with_changes=False)


def _decide_turn(
    turn: Turn, caller: Caller, plan: Draft | None, with_changes: bool, closing_message: str = ""
) -> GateDecision:
    """Decide on each of the turn's plans and then on its code, until one holds the chat."""
    skipped_by = turn.skipped_by()
    if skipped_by:
        return GateDecision([messages.describe_skip(skipped_by)])
    if not turn.start:
        return GateDecision([messages.NO_SNAPSHOT])
    rules = codex_review_json.parse_rules(turn.start.rules_text)
    if not rules.auto_review:
        return GateDecision([messages.AUTO_REVIEW_OFF])

    diff = None
    lines = []
    if with_changes:
        diff = turn_diff.compute_diff(turn, turn.start, rules)
        lines = messages.describe_exclusions(diff)
    for item in reviews.list_items(turn.root, plan, diff, closing_message):
        config, notes = codex_review_json.build_config(turn.root, turn.start.rules_text)
        decision = _decide_item(turns.reload(turn), caller, item, config, rules)
        lines = [*decision.lines, *lines, *notes]
        if decision.to_agent:
            return GateDecision(lines, decision.to_agent)
    return GateDecision(lines)


def _decide_item(
    turn: Turn, caller: Caller, item: ReviewItem, config: Config, rules: GateRules
) -> GateDecision:
    """Have one item reviewed, unless it has been or the turn's tries are spent."""
    known = _view_findings(turn.root, turn.finding_ids, config[FAIL_ON])
    is_disputed = any(finding.blocking and finding.status == "disputed" for finding in known)
    if item.digest in turn.reviewed_digests and not is_disputed:
        if item.digest in turn.blocked_digests:
            return GateDecision(messages.describe_left_open(known))
        return GateDecision()
    if turn.failed_kinds.count(item.kind) >= MAX_BLOCKS:
        given_up = messages.describe_giving_up(MAX_BLOCKS, item.kind)
        return GateDecision([given_up, *messages.describe_left_open(known)])

    # The review counts as failed until it passes, so that no crash can lead to a loop.
    turn = turn._replace(
        failed_kinds=[*turn.failed_kinds, item.kind],
        reviewed_digests=[*turn.reviewed_digests, item.digest],
    )
    review = reviews.run_review(turn, item, config, caller)
    skipped_by = _find_waiver(turn, review)
    if skipped_by:
        return GateDecision([messages.describe_skip(skipped_by)])
    result = review.record.details_as(ReviewResult)
    if not result:
        return GateDecision([f"not reviewed. {review.error}"])
    # The stored result is masked, even in the names of files, which the agent must be able to open.
    finding_ids = [finding.id for finding in result.findings]
    result = result._replace(findings=_view_findings(turn.root, finding_ids, config[FAIL_ON]))
    return _decide_result(turns.reload(turn), caller, item, result, rules)


def _decide_result(
    turn: Turn, caller: Caller, item: ReviewItem, result: ReviewResult, rules: GateRules
) -> GateDecision:
    """Hold the chat if the turn's own findings block, and may still hold it. Else let it go."""
    own = _select_own_findings(turn, item, result)
    blocking = [finding for finding in own if finding.blocking]
    unverified = [finding for finding in own if finding.id in result.unverified]
    answerable = [*turn.finding_ids, *(finding.id for finding in blocking + unverified)]
    turn = turn._replace(finding_ids=list(dict.fromkeys(answerable)))
    if result.failures:  # an outage leaves earlier findings open, and those must not block
        blocking = [finding for finding in blocking if _is_new(finding, result)]

    has_blocks_left = rules.circuit_breaker and turn.block_count < MAX_BLOCKS
    if blocking and has_blocks_left and item.digest not in turn.blocked_digests:
        turn = turn._replace(
            block_count=turn.block_count + 1, blocked_digests=[*turn.blocked_digests, item.digest]
        )
        turns.save(turn)
        reason = messages.format_block(caller, item.kind, blocking, MAX_BLOCKS - turn.block_count)
        return GateDecision(messages.describe_block(blocking, result), reason)

    if not blocking and not result.failures:
        turn = turn._replace(failed_kinds=turn.failed_kinds[:-1])  # it has passed
    turns.save(turn)
    others = _list_other_open_findings(turn.root, caller, own, result)
    is_covered = _is_covered(item, result)
    return GateDecision(messages.describe_release(item.kind, result, is_covered, own, others))


def _find_waiver(turn: Turn, review: EndedReview) -> str | None:
    """Return who waived the review while it ran, if anyone did. Cancelling it is a waiver."""
    if review.record.status == "cancelled" and not review.is_out_of_time:
        turns.record_skip(turn, SKIPPED_BY_CANCEL)
    skipped_by = turn.skipped_by()
    if not skipped_by and not switch.is_on(str(turn.root)):
        return SKIPPED_BY_SWITCH
    return skipped_by


def _select_own_findings(turn: Turn, item: ReviewItem, result: ReviewResult) -> list[FindingView]:
    """Leave out what earlier turns and other chats left open, which the result has too."""
    # One turn need not finish the approved plan.
    findings = [finding for finding in result.findings if finding.found_in != "plan"]
    diff = item.content
    if not findings or not isinstance(diff, TurnDiff):
        return findings
    changed = {change.path for change in diff.files}

    def is_own(finding: FindingView) -> bool:
        if finding.id in turn.finding_ids or finding.file in changed:
            return True
        return _is_new(finding, result) and finding.file not in diff.foreign

    return list(filter(is_own, findings))


def _is_new(finding: FindingView, result: ReviewResult) -> bool:
    return finding.first_round == result.round and not result.unchanged


def _is_covered(item: ReviewItem, result: ReviewResult) -> bool:
    """Whether the review missed nothing. It is incomplete too if a finding is unverified."""
    if result.complete:
        return True
    if result.not_reviewed or not result.unverified:
        return False
    if not result.left_out or not isinstance(item.content, TurnDiff):
        return True
    changed = {masking.mask(change.path) for change in item.content.files}  # as in `left_out`
    return bool(changed.difference(omission.file for omission in result.left_out))


def _list_other_open_findings(
    root: Path, caller: Caller, own: list[FindingView], result: ReviewResult
) -> list[str]:
    """Return the ids of the open findings that are not this turn's to answer for."""
    open_ids = [finding.id for finding in result.live_findings]
    for thread in ledger.visible_threads(root, caller):
        open_ids += [
            finding.id for finding in ledger.list_findings(thread.number) if finding.is_live
        ]
    own_ids = {finding.id for finding in own}
    return [finding_id for finding_id in dict.fromkeys(open_ids) if finding_id not in own_ids]


def _view_findings(root: Path, finding_ids: Iterable[str], fail_on: str) -> list[FindingView]:
    return [view_finding(ledger.get_finding(root, each), fail_on) for each in finding_ids]
