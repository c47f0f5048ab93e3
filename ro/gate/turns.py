"""Stores each chat's latest turn: where it began, and what the gate has done about it so far."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import codec, files, store
from ro.gate import activity
from ro.gate.activity import ToolUse

KEEP_SECONDS = 7 * 24 * 3600


class TurnStart(NamedTuple):
    """The project as it was when a turn began."""

    at: float
    tree: str
    skipped: Sequence[str]  # what the snapshot could not take
    head_position: Sequence[str]  # in git's log of HEAD
    rules_text: str  # the project's file of rules, so that a turn cannot change its own


class Turn(NamedTuple):
    """All that a chat does from a user's message until it stops."""

    chat: str
    root: Path
    asked_at: float  # when the user's message came
    start: TurnStart | None  # None if no snapshot could be taken
    is_open: bool = True
    block_count: int = 0
    failed_kinds: Sequence[str] = ()  # the kind of each review that did not pass
    blocked_digests: Sequence[str] = ()  # of what was blocked
    reviewed_digests: Sequence[str] = ()  # of what was put to a reviewer
    finding_ids: Sequence[str] = ()  # those that it has to answer for
    run_id: str = ""  # of its latest review
    request: str = ""  # the user's message, masked, after those whose turns it has interrupted

    def tool_uses(self) -> list[ToolUse]:
        since = self.start.at if self.start else self.asked_at
        return activity.read_tool_uses(self.chat, since)

    def skipped_by(self) -> str | None:
        """Return who waived its review, if anyone did."""
        sql = "SELECT by FROM skips WHERE chat = ? AND asked = ?"
        rows = store.query(sql, (self.chat, self.asked_at))
        return rows[0]["by"] if rows else None


class SkippedTurn(NamedTuple):
    chat: str
    by: str
    at: float


def get(chat: str) -> Turn | None:
    rows = store.query("SELECT turn FROM turns WHERE chat = ?", (chat,))
    return codec.loads(Turn, rows[0]["turn"]) if rows else None


def reload(turn: Turn) -> Turn:
    """Return the turn as it is stored now."""
    return get(turn.chat) or turn


def list_open() -> list[Turn]:
    stored = [codec.loads(Turn, row["turn"]) for row in store.query("SELECT turn FROM turns")]
    return [turn for turn in stored if turn.is_open]


def save(turn: Turn) -> None:
    row = (turn.chat, turn.asked_at, codec.dumps(turn))
    store.query("INSERT OR REPLACE INTO turns VALUES (?, ?, ?)", row)


def close_if_idle(chat: str) -> bool:
    """End a turn that ran no tool, and return whether it was one.

    Most stops are such, and need none of the reviewer's code.
    """
    turn = get(chat)
    if not turn:
        return not activity.read_tool_uses(chat, since=0)
    if turn.tool_uses():
        return False
    save(turn._replace(is_open=False))
    return True


def prune() -> None:
    """Forget the chats that have been quiet for long."""
    files.prune_folder(Path(activity.logs_folder()), KEEP_SECONDS)
    store.query("DELETE FROM turns WHERE asked < ?", (time.time() - KEEP_SECONDS,))
    store.query("DELETE FROM hook_events WHERE chat NOT IN (SELECT chat FROM turns)")


def record_skip(turn: Turn, by: str) -> None:
    row = (turn.chat, turn.asked_at, os.fsencode(turn.root), by, time.time())
    store.query("INSERT OR IGNORE INTO skips VALUES (?, ?, ?, ?, ?)", row)


def list_skips(root: Path, limit: int) -> list[SkippedTurn]:
    """Return the project's skipped turns, the latest first."""
    sql = "SELECT chat, by, at FROM skips WHERE project = ? ORDER BY at DESC LIMIT ?"
    return [SkippedTurn(**row) for row in store.query(sql, (os.fsencode(root), limit))]


def claim_event(chat: str, digest: str, plugin_copy: str) -> bool:
    """Record an event. Return False if another copy of the plugin has just delivered it."""
    row = (chat, digest, plugin_copy)
    if store.query("SELECT 1 FROM hook_events WHERE chat = ? AND digest = ? AND caller != ?", row):
        return False
    store.query("INSERT OR REPLACE INTO hook_events VALUES (?, ?, ?)", row)
    return True
