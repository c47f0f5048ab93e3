"""Takes the snapshots around a chat's span, and records what changed as a run for undo."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ro import codec, store
from ro.config.layers import NO_FLAGS
from ro.errors import OK, RoError
from ro.runs import chat_spans, moved_projects, recording, records
from ro.runs.chat_spans import ChatSpan, SpanStart
from ro.runs.requests import ChatRequest
from ro.snapshots import checkpoints
from ro.snapshots.capture import Snapshot
from ro.snapshots.checkpoints import ClosingCheckpoint

SLACK_SECONDS = 2  # between a chat's edit and the row that tells of it
IDLE_SECONDS = 20 * 3600  # a snapshot that nobody keeps lasts a day


def take_start(root: Path) -> SpanStart:
    for idle in chat_spans.list_idle(root):
        _drop(idle)
    run_id = os.urandom(4).hex()
    at = time.time()
    return SpanStart(run_id, root, at, codec.dumps(checkpoints.take_opening(root, run_id)))


def keep_start(span: ChatSpan) -> None:
    """Do the slow part of the opening snapshot, for a span that may last."""
    start = span.start
    checkpoints.complete_opening(start.root, start.run_id, codec.loads(Snapshot, start.before))


def close(span: ChatSpan, edited: Collection[str] = (), foreign: Collection[str] = ()) -> bool:
    """Record a span's changes, if it has any. Return False if it was closed meanwhile.

    `edited` are the files that the chat's edit tools wrote, and `foreign` those of other chats.
    """
    start = span.start
    if not chat_spans.claim(span):
        return False
    before = codec.loads(Snapshot, start.before)
    closing = checkpoints.take_closing(start.root, start.run_id, before, edited)
    theirs = _list_changed_by_runs(span).union(foreign, _list_later_edits(span, closing.changed))
    own = [path for path in closing.changed if path in edited or path not in theirs]
    if own:
        checkpoints.keep_for_undo(start.root, start.run_id, before, closing)
        _record(span, closing, own, edited)
    checkpoints.release_opening(start.root, start.run_id)
    return True


def close_chat(root: Path, chat: str) -> None:
    for span in chat_spans.list_open(root, chat):
        close(span)


def record_so_far(root: Path, after_a_run: bool = False) -> None:
    """Record what the open spans have changed, and go on with new ones.

    This is done before and after a run that writes, so that each can be undone in its turn.
    """
    with suppress(RoError, OSError):  # the run itself must go on, and reports a snapshot's fault
        for span in chat_spans.list_open(root):
            if span.last_active() > span.start.at:
                goes_on = close(span)
            elif time.time() - span.last_active() > IDLE_SECONDS:
                _drop(span)
                continue
            else:
                goes_on = after_a_run and _drop(span)
            if goes_on:
                chat_spans.save(span._replace(start=take_start(root)))


def _drop(span: ChatSpan) -> bool:
    """Forget a span. Return False if it was closed meanwhile."""
    if not chat_spans.claim(span):
        return False
    checkpoints.release_opening(span.start.root, span.start.run_id)
    return True


def _list_changed_by_runs(span: ChatSpan) -> set[str]:
    """Return the files of the runs that wrote in the project during a span."""
    where = "project = ? AND writing_since IS NOT NULL AND (ended IS NULL OR ended > ?)"
    others = records.select(where, (os.fsencode(span.start.root), span.start.at))
    return {path for other in others for path in other.edited_files().union(other.changed)}


def _list_later_edits(span: ChatSpan, changed: list[str]) -> list[str]:
    """Return the files that were written after the chat fell quiet, which are the user's."""
    quiet_since = span.last_active() + SLACK_SECONDS
    later = []
    for path in changed:
        with suppress(OSError):
            if os.lstat(span.start.root / path).st_ctime > quiet_since:
                later.append(path)
    return later


def _record(
    span: ChatSpan, closing: ClosingCheckpoint, own: list[str], edited: Collection[str]
) -> None:
    start = span.start
    moved_projects.follow(start.root, is_in_use=True)
    request = ChatRequest(span.caller.host or "")
    with store.transaction():  # so that nobody sees it without a worker, and takes it for dead
        number = recording.create_run(
            start.run_id, span.title, request, start.root, NO_FLAGS, span.caller, parent=None
        )
        recording.record_edits(number, edited)
        recording.close_run(
            number,
            "succeeded",
            exit_code=OK,
            provider=span.caller.provider,
            created=start.at,
            writing_since=start.at,
            before=start.before,
            after=codec.dumps(closing.snapshot),
            changed=codec.dumps(own),
        )
