"""Opens the stretches of a chat's work that `ro undo` can take back. `chat_runs` closes them.

A span is a turn if the gate is on, and else all that a chat does after `ro switch`.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import codec, store
from ro.errors import RoError
from ro.runs.caller import Caller
from ro.snapshots import checkpoints
from ro.snapshots.capture import Snapshot


class SpanStart(NamedTuple):
    run_id: str
    root: Path
    at: float
    before: Snapshot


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


def take_start(root: Path) -> SpanStart:
    run_id = os.urandom(4).hex()
    return SpanStart(run_id, root, time.time(), checkpoints.take_opening(root, run_id))


def save(span: ChatSpan) -> None:
    row = (span.start.run_id, os.fsencode(span.start.root), codec.dumps(span))
    store.query("INSERT INTO chat_spans VALUES (?, ?, ?)", row)


def list_open(root: Path, chat: str | None = None) -> list[ChatSpan]:
    """Return the project's open spans, or one chat's. The latest is first."""
    sql = "SELECT span FROM chat_spans WHERE project = ? ORDER BY rowid DESC"
    spans = [codec.loads(ChatSpan, row["span"]) for row in store.query(sql, (os.fsencode(root),))]
    return [span for span in spans if chat in (None, span.caller.chat)]


def claim(span: ChatSpan) -> bool:
    """Take a span off the list. Return False if another process was first."""
    with store.transaction():
        found = store.query("SELECT 1 FROM chat_spans WHERE run = ?", (span.start.run_id,))
        store.query("DELETE FROM chat_spans WHERE run = ?", (span.start.run_id,))
    return bool(found)


def drop(span: ChatSpan) -> bool:
    """Forget a span in which nothing happened. Return False if it was closed meanwhile."""
    if not claim(span):
        return False
    checkpoints.release_opening(span.start.root, span.start.run_id)
    return True


def restart_all(root: Path) -> None:
    """Begin the open spans anew, so that an undo is not taken for their chats' work."""
    for span in reversed(list_open(root)):
        with suppress(RoError):  # the undo itself has worked
            restarted = span._replace(start=take_start(root))
            if drop(span):
                save(restarted)
