"""A user's message begins a turn."""

import time
from pathlib import Path

from ro import paths
from ro.gate import head_log, turns, waiver
from ro.gate.turns import Start, Turn
from ro.predecessors import codex_review_json
from ro.review import clones

BY_MESSAGE = "the user's message"
MAX_CARRIED_SECONDS = 20 * 3600  # a snapshot that nobody keeps lasts a day


def begin(chat: str, root: Path, message: str) -> None:
    """A turn that was interrupted, or that this message came in the middle of, is carried on."""
    earlier, turn = turns.get(chat), Turn(chat, str(root), time.time(), None)
    if (
        earlier
        and earlier.start
        and earlier.is_open
        and earlier.root == root
        and not earlier.skipped_by
    ):
        is_recent = turn.asked - earlier.start.at < MAX_CARRIED_SECONDS
        if is_recent and earlier.acts:
            turn = turn._replace(
                start=earlier.start, blocked=earlier.blocked, findings=earlier.findings
            )
    turns.save(turn)
    if waiver.is_asked_for(message):
        turns.skip(turn, BY_MESSAGE)
    if not turn.start and not paths.contains_home(root):
        position, now = head_log.position(root), clones.working_tree(root)
        turns.save(
            turn._replace(
                start=Start(
                    turn.asked, now.tree, now.skipped, position, codex_review_json.text(root)
                )
            )
        )
    if not earlier:
        turns.forget_old()
