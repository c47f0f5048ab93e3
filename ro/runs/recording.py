"""Writing the record of a run. Every text passes through here, and is masked on its way."""

import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

from ro import search, secrets, store
from ro.providers import registry
from ro.providers.protocol import Json, Reply, Usage
from ro.runs import chat, records, typed_secrets

MAX_TITLE = 200
MAX_SAID = 4000
MAX_SEARCHED = 20_000


def mask_for_store(text: str) -> str:
    return secrets.mask(text).encode(errors="replace").decode()


def clean_json(value: object) -> str:
    return json.dumps(secrets.mask_within(value))


def create_run(
    run_id: str, kind: str, root: Path, title: str, request: Json, parent: str | None
) -> int:
    title = " ".join(mask_for_store(title[: MAX_TITLE * 10 + secrets.MAX_KEY_CHARS]).split())[
        :MAX_TITLE
    ]
    stored = json.dumps(typed_secrets.stored(request))
    row = (run_id, kind, os.fsencode(root), chat.current(), parent, title, time.time(), stored)
    with store.transaction():
        number = store.insert(
            "INSERT INTO runs (id, kind, status, project, chat, parent, title, created, request) "
            "VALUES (?, ?, 'queued', ?, ?, ?, ?, ?, ?)",
            row,
        )
        make_searchable(number, title)
    return number


def update_run(number: int, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    store.query(f"UPDATE runs SET {assignments} WHERE number = ?", (*columns.values(), number))


def close_run(number: int, status: str, **columns: object) -> None:
    """End a run, and with it whatever it still had open."""
    now, left_as = time.time(), "cancelled" if status == "cancelled" else "error"
    with store.transaction():
        update_run(number, status=status, ended=now, **columns)
        store.query(
            "UPDATE attempts SET outcome = ?, ended = ? WHERE run = ? AND ended IS NULL",
            (left_as, now, number),
        )
        store.query(
            "UPDATE steps SET status = ?, ended = ? WHERE run = ? AND ended IS NULL",
            (status, now, number),
        )


def make_searchable(number: int, text: str) -> None:
    store.query(
        "INSERT INTO run_words (rowid, words) VALUES (?, ?)",
        (number, search.indexable(text[:MAX_SEARCHED])),
    )


def record_edits(number: int, paths: Iterable[str]) -> None:
    with store.transaction():
        for path in paths:
            store.query(
                "INSERT OR IGNORE INTO named_files VALUES (?, ?)", (number, os.fsencode(path))
            )


def start_step(number: int, name: str) -> None:
    store.query(
        "INSERT OR REPLACE INTO steps VALUES (?, ?, 'running', ?, NULL, NULL)",
        (number, name, time.time()),
    )


def end_step(number: int, name: str, status: str, result: object = None) -> None:
    store.query(
        "UPDATE steps SET status = ?, ended = ?, result = ? WHERE run = ? AND name = ?",
        (status, time.time(), clean_json(result), number, name),
    )


def inherit_steps(number: int, parent: int) -> None:
    store.query(
        "INSERT INTO steps SELECT ?, name, status, started, ended, result FROM steps "
        "WHERE run = ? AND status = 'succeeded'",
        (number, parent),
    )


def start_attempt(number: int, step: str, provider: str) -> int:
    return store.insert(
        "INSERT INTO attempts (run, step, provider, outcome, started) VALUES (?, ?, ?, 'running', ?)",
        (number, step, provider, time.time()),
    )


def note_session(attempt: int, session: str) -> None:
    """Known early, so that a run that is killed can still be resumed."""
    store.query("UPDATE attempts SET session = ? WHERE number = ?", (session, attempt))


def end_attempt(attempt: int, reply: Reply) -> None:
    said = mask_for_store(reply.answer)[-MAX_SAID:]
    store.query(
        "UPDATE attempts SET outcome = ?, message = ?, said = ?, session = ?, ended = ?, "
        "input_tokens = ?, cached_tokens = ?, output_tokens = ?, cost_usd = ? WHERE number = ?",
        (
            reply.outcome.value,
            mask_for_store(reply.message),
            said,
            reply.session,
            time.time(),
            *_own_usage(reply),
            attempt,
        ),
    )


def _own_usage(reply: Reply) -> Usage:
    """Some figures cover a resumed conversation from its start, and must not be counted twice."""
    if not reply.session:
        return reply.usage
    rows = store.query("SELECT * FROM attempts WHERE session = ?", (reply.session,))
    earlier, usage = (
        records.total_usage(map(records.usage_of, rows))._asdict(),
        reply.usage._asdict(),
    )
    for field in registry.load(reply.provider).CUMULATIVE:
        if usage[field] and earlier[field] and usage[field] >= earlier[field]:
            usage[field] -= earlier[field]
    return Usage(**usage)
