"""A chat's turn: where it began, and what the gate has done about it so far."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import store
from ro.gate import activity


class Start(NamedTuple):
    at: float
    tree: str
    skipped: Sequence[str]
    position: Sequence[str]  # in git's log of HEAD
    rules: str  # the project's file as it was then, so that a turn cannot change its own rules


class Turn(NamedTuple):
    chat: str
    project: str
    asked: float  # when the user's message came
    start: Start | None  # None if no snapshot could be taken
    is_open: bool = True
    blocks: int = 0
    failed: Sequence[str] = ()  # the kind of each review that did not pass
    blocked: Sequence[str] = ()  # digests of what was blocked
    judged: Sequence[str] = ()  # and of what was put to a reviewer
    findings: Sequence[str] = ()  # the ids of those that it has to answer for
    run: str = ""

    @property
    def root(self) -> Path:
        return Path(self.project)

    @property
    def acts(self) -> list[activity.Act]:
        return activity.of(self.chat, self.start.at if self.start else self.asked)

    @property
    def skipped_by(self) -> str | None:
        rows = store.query(
            "SELECT by FROM skips WHERE chat = ? AND asked = ?", (self.chat, self.asked)
        )
        return rows[0]["by"] if rows else None


class Skip(NamedTuple):
    chat: str
    by: str
    at: float


def get(chat: str) -> Turn | None:
    return next(
        (
            _turn(row["turn"])
            for row in store.query("SELECT turn FROM turns WHERE chat = ?", (chat,))
        ),
        None,
    )


def under_way() -> list[Turn]:
    found = (_turn(row["turn"]) for row in store.query("SELECT turn FROM turns"))
    return [turn for turn in found if turn.is_open]


def save(turn: Turn) -> Turn:
    store.query(
        "INSERT OR REPLACE INTO turns VALUES (?, ?, ?)", (turn.chat, turn.asked, json.dumps(turn))
    )
    return turn


def close_if_idle(chat: str) -> bool:
    """End a turn that ran no tool. Most stops are such, and need none of the reviewer's code."""
    turn = get(chat)
    if turn.acts if turn else activity.of(chat, 0):
        return False
    if turn:
        save(turn._replace(is_open=False))
    return True


def forget_old() -> None:
    activity.forget_old()
    store.query("DELETE FROM turns WHERE asked < ?", (time.time() - activity.KEEP_SECONDS,))
    store.query("DELETE FROM hook_events WHERE chat NOT IN (SELECT chat FROM turns)")


def skip(turn: Turn, by: str) -> None:
    row = (turn.chat, turn.asked, os.fsencode(turn.project), by, time.time())
    store.query("INSERT OR IGNORE INTO skips VALUES (?, ?, ?, ?, ?)", row)


def skips(root: Path, most: int) -> list[Skip]:
    """The latest first."""
    latest = "SELECT chat, by, at FROM skips WHERE project = ? ORDER BY at DESC LIMIT ?"
    return list(map(Skip._make, store.query(latest, (os.fsencode(root), most))))


def is_echo(chat: str, digest: str, caller: str) -> bool:
    """Whether another copy of the plugin has just delivered this event."""
    if store.query(
        "SELECT 1 FROM hook_events WHERE chat = ? AND digest = ? AND caller != ?",
        (chat, digest, caller),
    ):
        return True
    store.query("INSERT OR REPLACE INTO hook_events VALUES (?, ?, ?)", (chat, digest, caller))
    return False


def _turn(text: str) -> Turn:
    turn = Turn(*json.loads(text))
    return turn._replace(start=turn.start and Start(*turn.start))
