"""Searches past runs, and adds up what they spent."""

import os
from pathlib import Path
from typing import NamedTuple

from ro import fts, store
from ro.providers.protocol import Usage
from ro.runs import records
from ro.runs.records import RunRecord

# It answered, or it was tried in a run that nobody answered.
_BY_PROVIDER = (
    "EXISTS (SELECT 1 FROM attempts AS tried WHERE tried.run = runs.number "
    "AND +tried.provider = ? "
    "AND (outcome = 'ok' OR runs.provider IS NULL AND outcome NOT IN ('cooling', 'missing')))"
)
_BY_WORDS = "number IN (SELECT rowid FROM run_words WHERE run_words MATCH ?)"


class HistoryFilter(NamedTuple):
    """What a run must have. Each part that is not given lets every run through."""

    project: Path | None = None
    chat: str | None = None
    words: str = ""
    status: str | None = None
    provider: str | None = None


class CallCounts(NamedTuple):
    provider: str
    answered: int
    failed: int


def search_runs(wanted: HistoryFilter, limit: int) -> list[RunRecord]:
    """Return the newest runs that match."""
    where, values = _condition(wanted)
    return records.select(where, values, limit)


def usage_by_provider(wanted: HistoryFilter) -> dict[str, Usage]:
    """Add up each provider's tokens and cost over all the runs that match."""
    where, values = _condition(wanted)
    sums = ", ".join(f"sum({field}) AS {field}" for field in Usage._fields)
    rows = store.query(
        f"SELECT provider, {sums} FROM attempts INDEXED BY attempts_spending "
        f"WHERE +run IN (SELECT number FROM runs WHERE {where}) GROUP BY provider",
        values,
    )
    return {
        row["provider"]: records.total_usage([records.usage_from_row(row)])
        for row in rows
        if row["input_tokens"]
    }


def calls_by_provider(wanted: HistoryFilter) -> list[CallCounts]:
    """Count each provider's answers and failures over all the runs that match."""
    where, values = _condition(wanted)
    rows = store.query(
        "SELECT provider, sum(outcome = 'ok') AS answered, "
        "sum(outcome NOT IN ('ok', 'running', 'cancelled')) AS failed "
        f"FROM attempts WHERE run IN (SELECT number FROM runs WHERE {where}) "
        "AND outcome NOT IN ('cooling', 'missing') GROUP BY provider",
        values,
    )
    return [CallCounts(**row) for row in rows]


def _condition(wanted: HistoryFilter) -> tuple[str, list[object]]:
    """Return the filter as SQL, with its values."""
    parts: dict[str, object] = {}
    if wanted.project:
        parts["project = ?"] = os.fsencode(wanted.project)
    if wanted.chat:
        parts["chat = ?"] = wanted.chat
    if wanted.status:
        parts["status = ?"] = wanted.status
    if wanted.provider:
        parts[_BY_PROVIDER] = wanted.provider
    if wanted.words:
        # If nothing in them can be searched for, the empty phrase matches no run.
        parts[_BY_WORDS] = fts.match_all(fts.split_words(wanted.words)) or '""'
    return " AND ".join(parts) or "1", list(parts.values())
