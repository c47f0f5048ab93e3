"""Takes the snapshots around a chat's span, and records what changed as a run for undo."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ro import codec, store
from ro.config.layers import NO_FLAGS
from ro.errors import OK, RoError
from ro.runs import chat_activity, chat_spans, moved_projects, recording, records
from ro.runs.chat_activity import SpanActivity
from ro.runs.chat_spans import ChatSpan, SpanStart
from ro.runs.requests import ChatRequest
from ro.snapshots import checkpoints
from ro.snapshots.capture import Snapshot
from ro.snapshots.checkpoints import ClosingCheckpoint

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


def close(
    span: ChatSpan,
    edited: Collection[str] = (),
    foreign: Collection[str] = (),
    is_at_stop: bool = False,
) -> bool:
    """Record a span's changes, if it has any. Return False if it was closed meanwhile.

    `edited` are the files that the chat's edit tools wrote, and `foreign` those of other chats.
    A span that `is_at_stop` is one turn that has just ended, so its transcript is not read.
    """
    start = span.start
    if not chat_spans.claim(span):
        return False
    before = codec.loads(Snapshot, start.before)
    activity = None if is_at_stop else chat_activity.read(span)
    if activity:
        edited = activity.edited.union(edited)
    closing = checkpoints.take_closing(start.root, start.run_id, before, edited)
    users = _list_users_edits(span, activity or chat_activity.guess(span), closing.changed)
    theirs = _list_changed_by_runs(span).union(foreign, users).difference(edited)
    if activity:
        theirs.update(users)  # the user may have gone on in a file that the chat edited
    own = [path for path in closing.changed if path not in theirs]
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


def _list_users_edits(span: ChatSpan, activity: SpanActivity, changed: list[str]) -> list[str]:
    """Return the files that were last written while the chat was quiet."""
    users = []
    for path in changed:
        with suppress(OSError):
            if not activity.covers(os.lstat(span.start.root / path).st_ctime):
                users.append(path)
    return users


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
