"""Listing and adding up past runs, with those of Codex-OS's `.ro_history.json`."""

import json
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ro import files, search, secrets, store
from ro.providers.protocol import Json, Usage
from ro.runs import records

LEGACY_FILE = ".ro_history.json"
MAX_LEGACY_BYTES = 50 * 2**20
# It answered, or it was tried in a run that nobody answered.
BY_PROVIDER = (
    "EXISTS (SELECT 1 FROM attempts AS tried WHERE tried.run = runs.number AND +tried.provider = ? AND "
    "(outcome = 'ok' OR runs.provider IS NULL AND outcome NOT IN ('cooling', 'missing')))"
)


class Filter(NamedTuple):
    root: Path
    everywhere: bool = False
    words: str = ""
    status: str | None = None
    provider: str | None = None

    def sql(self) -> tuple[str, list[object]]:
        where, values = ("1", []) if self.everywhere else records.scope(self.root)
        query = search.all_of(search.words(self.words)) or ('""' if self.words else None)
        for condition, value in (
            ("status = ?", self.status),
            (BY_PROVIDER, self.provider),
            ("number IN (SELECT rowid FROM run_words WHERE run_words MATCH ?)", query),
        ):
            if value:
                where, values = f"{where} AND {condition}", [*values, value]
        return where, values


def runs(wanted: Filter, limit: int) -> tuple[list[Json], list[str]]:
    """The newest runs as JSON, and notes on what could not be read."""
    found = [record.as_json() for record in records.select(*wanted.sql(), limit)]
    try:
        found += _legacy(wanted)
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        return found, [f"{LEGACY_FILE} could not be read ({error}); it is left as it is."]
    return sorted(found, key=lambda run: -run["created"])[:limit], []


def totals(wanted: Filter) -> dict[str, Usage]:
    """By provider, over all the runs that match."""
    where, values = wanted.sql()
    sums = ", ".join(f"sum({field}) AS {field}" for field in Usage._fields)
    rows = store.query(
        f"SELECT provider, {sums} FROM attempts INDEXED BY attempts_spending "
        f"WHERE +run IN (SELECT number FROM runs WHERE {where}) GROUP BY provider",
        values,
    )
    return {
        row["provider"]: records.total_usage([records.usage_of(row)])
        for row in rows
        if row["input_tokens"]
    }


def _legacy(wanted: Filter) -> list[Json]:
    path = wanted.root / LEGACY_FILE
    if not files.is_own_file(path, wanted.root) or wanted.provider not in (None, "codex"):
        return []
    if path.stat().st_size > MAX_LEGACY_BYTES:
        raise ValueError(f"it is larger than {MAX_LEGACY_BYTES // 2**20} MB")
    entries = [
        entry
        for entry in json.loads(files.read_text(path))["entries"]
        if entry.get("status") != "dry_run"
    ]
    words = set(search.words(wanted.words))
    found = [_legacy_run(number, entry, wanted.root) for number, entry in enumerate(entries, 1)]
    return [
        run
        for run in found
        if wanted.status in (None, run["status"]) and words <= set(search.words(run["title"]))
    ]


def _legacy_run(number: int, entry: Json, root: Path) -> Json:
    title = secrets.mask(
        str(entry.get("prompt") or entry.get("command") or "").strip().partition("\n")[0][:2000]
    )
    return {
        "id": f"old-{number}",
        "kind": "task",
        "status": "succeeded" if entry.get("status") == "success" else "failed",
        "provider": "codex",
        "answer": None,
        "attempts": [],
        "changed_files": [],
        "usage": Usage()._asdict(),
        "error": secrets.mask(str(entry.get("last_error") or "")) or None,
        "title": title,
        "created": datetime.fromisoformat(entry["timestamp"]).timestamp(),
        "project_root": str(root),
        "source": LEGACY_FILE,
    }
