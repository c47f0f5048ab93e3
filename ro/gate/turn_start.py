"""Begins a turn, with its snapshot, when the user sends a message."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ro import masking, paths
from ro.gate import head_log, skip_phrases, turns
from ro.gate.turns import Turn, TurnStart
from ro.predecessors import codex_review_json
from ro.review import clones, purpose

SKIPPED_BY_MESSAGE = "the user's message"
MAX_CARRIED_SECONDS = 20 * 3600  # a snapshot that nobody keeps lasts a day


def begin_turn(chat: str, root: Path, message: str) -> None:
    """Record the new turn. One that this message interrupted is carried into it."""
    earlier = turns.get(chat)
    turn = Turn(chat, root, time.time(), start=None)
    messages = [message]
    if earlier and _is_carried_on(earlier, turn):
        turn = turn._replace(
            start=earlier.start,
            blocked_digests=earlier.blocked_digests,
            finding_ids=earlier.finding_ids,
        )
        messages.insert(0, earlier.request)
    turns.save(turn)  # before the snapshot, which can fail
    if skip_phrases.asks_to_skip(message):
        turns.record_skip(turn, SKIPPED_BY_MESSAGE)
    if not paths.contains_home(root):
        with ThreadPoolExecutor(1) as pool:  # masking fits in while the snapshot waits for git
            request = pool.submit(_mask_request, root, messages)
            start = turn.start or _capture_start(root, turn.asked_at)
        turns.save(turn._replace(start=start, request=request.result()))
    if not earlier:
        turns.prune()


def _mask_request(root: Path, messages: list[str]) -> str:
    masking.watch_project(root)
    fitted = purpose.fit([purpose.Statement(purpose.CHAT, text) for text in messages])
    return "\n\n".join(statement.text for statement in fitted)


def _is_carried_on(earlier: Turn, turn: Turn) -> bool:
    """Whether the earlier turn may have left work that the new one must answer for."""
    if not earlier.start or not earlier.is_open or earlier.root != turn.root:
        return False
    is_recent = turn.asked_at - earlier.start.at < MAX_CARRIED_SECONDS
    return is_recent and not earlier.skipped_by() and bool(earlier.tool_uses())


def _capture_start(root: Path, at: float) -> TurnStart:
    position = head_log.current_position(root)
    snapshot = clones.snapshot_working_tree(root)
    rules_text = codex_review_json.read_text(root)
    return TurnStart(at, snapshot.tree, snapshot.skipped, position, rules_text)
