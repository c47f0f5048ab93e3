"""Writes runs, with their steps and attempts, to the store. Every text is masked on its way."""

import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

from ro import codec, fts, masking, store
from ro.config.layers import Flags
from ro.providers import specs
from ro.providers.protocol import Reply, Usage
from ro.runs import records, requests, typed_secrets
from ro.runs.caller import Caller
from ro.runs.requests import Request

MAX_TITLE = 200
MAX_SAID = 4000
MAX_SEARCHED = 20_000


def mask_for_store(text: str) -> str:
    """Mask a text, and replace what SQLite could not hold as UTF-8."""
    return masking.mask(text).encode(errors="replace").decode()


def masked_json(value: object) -> str:
    return json.dumps(masking.mask_json(codec.encode(value)))


def create_run(
    run_id: str,
    title: str,
    request: Request,
    root: Path,
    flags: Flags,
    caller: Caller,
    parent: str | None,
) -> int:
    """Record a queued run, and return its number."""
    # The title is masked before it is cut, since half a secret is not recognised.
    title = mask_for_store(title[: MAX_TITLE * 10 + masking.MAX_KEY_CHARS])
    title = " ".join(title.split())[:MAX_TITLE]
    masked, placeholders = typed_secrets.mask_request(request)
    columns = {
        "id": run_id,
        "kind": requests.kind_of(request),
        "status": "queued",
        "project": os.fsencode(root),
        "chat": caller.chat,
        "parent": parent,
        "title": title,
        "created": time.time(),
        "request": json.dumps(requests.encode(masked)),
        "flags": masked_json(flags),
        "typed_secrets": json.dumps(placeholders),
    }
    sql = f"INSERT INTO runs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    with store.transaction():
        number = store.insert(sql, list(columns.values()))
        make_searchable(number, title)
    return number


def update_run(number: int, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    store.query(f"UPDATE runs SET {assignments} WHERE number = ?", (*columns.values(), number))


def close_run(number: int, status: str, **columns: object) -> None:
    """End a run, and with it the attempts and steps that it still had open."""
    now = time.time()
    outcome = "cancelled" if status == "cancelled" else "error"
    with store.transaction():
        update_run(number, status=status, ended=now, **columns)
        store.query(
            "UPDATE attempts SET outcome = ?, ended = ? WHERE run = ? AND ended IS NULL",
            (outcome, now, number),
        )
        store.query(
            "UPDATE steps SET status = ?, ended = ? WHERE run = ? AND ended IS NULL",
            (status, now, number),
        )


def make_searchable(number: int, text: str) -> None:
    words = fts.prepare_for_index(text[:MAX_SEARCHED])
    store.query("INSERT INTO run_words (rowid, words) VALUES (?, ?)", (number, words))


def record_edits(number: int, paths: Iterable[str]) -> None:
    with store.transaction():
        for path in paths:
            row = (number, os.fsencode(path))
            store.query("INSERT OR IGNORE INTO named_files VALUES (?, ?)", row)


def start_step(number: int, name: str) -> None:
    store.query(
        "INSERT OR REPLACE INTO steps VALUES (?, ?, 'running', ?, NULL, NULL)",
        (number, name, time.time()),
    )


def end_step(number: int, name: str, status: str, result: object = None) -> None:
    store.query(
        "UPDATE steps SET status = ?, ended = ?, result = ? WHERE run = ? AND name = ?",
        (status, time.time(), masked_json(result), number, name),
    )


def inherit_steps(number: int, parent: int) -> None:
    """Give a resumed run the steps that its parent finished."""
    store.query(
        "INSERT INTO steps SELECT ?, name, status, started, ended, result FROM steps "
        "WHERE run = ? AND status = 'succeeded'",
        (number, parent),
    )


def start_attempt(number: int, step: str, provider: str) -> int:
    """Record the start of a call to a provider, and return the attempt's number."""
    return store.insert(
        "INSERT INTO attempts (run, step, provider, outcome, started) "
        "VALUES (?, ?, ?, 'running', ?)",
        (number, step, provider, time.time()),
    )


def note_session(attempt: int, session: str) -> None:
    """Record the conversation's id at once, so that a run that is killed can still be resumed."""
    store.query("UPDATE attempts SET session = ? WHERE number = ?", (session, attempt))


def end_attempt(attempt: int, reply: Reply, before: Usage | None = None) -> None:
    """Record how a call ended, and what it spent. `before` are its conversation's totals."""
    columns = {
        "outcome": reply.outcome.value,
        "message": mask_for_store(reply.message),
        "said": mask_for_store(reply.answer)[-MAX_SAID:],
        "session": reply.session,
        "ended": time.time(),
        **_own_usage(reply, before)._asdict(),
    }
    assignments = ", ".join(f"{column} = ?" for column in columns)
    store.query(f"UPDATE attempts SET {assignments} WHERE number = ?", (*columns.values(), attempt))


def _own_usage(reply: Reply, before: Usage | None) -> Usage:
    """Return what this call alone spent. Some figures cover a conversation from its start."""
    if not reply.session:
        return reply.usage
    rows = store.query("SELECT * FROM attempts WHERE session = ?", (reply.session,))
    earlier = (before or records.total_usage(map(records.usage_from_row, rows)))._asdict()
    usage = reply.usage._asdict()
    for field in specs.BY_NAME[reply.provider].cumulative_usage:
        if usage[field] and earlier[field] and usage[field] >= earlier[field]:
            usage[field] -= earlier[field]
    return Usage(**usage)
