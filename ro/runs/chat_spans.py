"""Stores the open stretches of a chat's work. `chat_runs` begins them, and records them as runs.

A span is a turn if the gate is on, and else all that a chat does after `ro switch`. The hook on a
stop imports this module, so it loads no snapshot code.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import codec, store
from ro.runs.caller import Caller


class SpanStart(NamedTuple):
    run_id: str
    root: Path
    at: float
    before: str  # the opening snapshot, as JSON


class ChatSpan(NamedTuple):
    start: SpanStart
    caller: Caller
    title: str
    transcript: str  # "" if it is not known

    def last_active(self) -> float:
        """Return when the chat last did anything; now, if that cannot be seen."""
        with suppress(OSError):
            return os.stat(self.transcript).st_mtime
        return time.time()


def save(span: ChatSpan) -> None:
    row = (span.start.run_id, os.fsencode(span.start.root), codec.dumps(span))
    store.query("INSERT INTO chat_spans VALUES (?, ?, ?, 0)", row)


def list_open(root: Path, chat: str | None = None) -> list[ChatSpan]:
    """Return the project's open spans, or one chat's. The latest is first."""
    return [span for span in _select(root, is_idle=False) if chat in (None, span.caller.chat)]


def list_idle(root: Path) -> list[ChatSpan]:
    return _select(root, is_idle=True)


def mark_idle(span: ChatSpan) -> None:
    store.query("UPDATE chat_spans SET is_idle = 1 WHERE run = ?", (span.start.run_id,))


def claim(span: ChatSpan) -> bool:
    """Take a span off the list. Return False if another process was first."""
    with store.transaction():
        found = store.query("SELECT 1 FROM chat_spans WHERE run = ?", (span.start.run_id,))
        store.query("DELETE FROM chat_spans WHERE run = ?", (span.start.run_id,))
    return bool(found)


def _select(root: Path, is_idle: bool) -> list[ChatSpan]:
    sql = "SELECT span FROM chat_spans WHERE project = ? AND is_idle = ? ORDER BY rowid DESC"
    rows = store.query(sql, (os.fsencode(root), is_idle))
    return [codec.loads(ChatSpan, row["span"]) for row in rows]
