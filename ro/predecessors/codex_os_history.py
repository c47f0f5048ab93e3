"""Reads the runs in Codex-OS's `.ro_history.json`, which `ro history` lists among its own."""

import json
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ro import codec, files, fts, masking
from ro.codec import Json
from ro.providers.protocol import Usage
from ro.runs import history
from ro.runs.history import HistoryFilter
from ro.runs.records import RunRecord

FILE_NAME = ".ro_history.json"
MAX_BYTES = 50 * 2**20
MAX_TITLE = 2000
PROVIDER = "codex"


class CodexOsRun(NamedTuple):
    """An entry of that file, with the fields of a `RunRecord` that a list of runs shows."""

    id: str
    status: str
    title: str
    error: str | None
    created: float
    project: Path
    kind: str = "task"
    provider: str = PROVIDER
    undone: bool = False

    def as_json(self) -> Json:
        """Return what `ro history --json` prints for this run."""
        return {
            "id": self.id,
            "kind": self.kind,
            "status": self.status,
            "provider": self.provider,
            "answer": None,
            "attempts": [],
            "changed_files": [],
            "usage": codec.encode(Usage()),
            "error": self.error,
            "title": self.title,
            "created": self.created,
            "project_root": str(self.project),
            "source": FILE_NAME,
        }


ListedRun = RunRecord | CodexOsRun


class RunList(NamedTuple):
    runs: list[ListedRun]
    notes: list[str]  # on what could not be read


def search_both(root: Path, wanted: HistoryFilter, limit: int) -> RunList:
    """Return the newest runs that match, from the store and from the project's old file."""
    found: list[ListedRun] = list(history.search_runs(wanted, limit))
    try:
        found += _search_file(root, wanted)
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        return RunList(found, [f"{FILE_NAME} could not be read ({error}); it is left as it is."])
    found.sort(key=lambda run: -run.created)
    return RunList(found[:limit], [])


def _search_file(root: Path, wanted: HistoryFilter) -> list[CodexOsRun]:
    path = root / FILE_NAME
    if not files.is_own_file(path, root) or wanted.provider not in (None, PROVIDER):
        return []
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
    entries = json.loads(files.read_text(path))["entries"]
    real = [entry for entry in entries if entry.get("status") != "dry_run"]
    words = set(fts.split_words(wanted.words))
    found = []
    for number, entry in enumerate(real, 1):
        run = _parse_entry(number, entry, root)
        if wanted.status in (None, run.status) and words <= set(fts.split_words(run.title)):
            found.append(run)
    return found


def _parse_entry(number: int, entry: Json, root: Path) -> CodexOsRun:
    prompt = str(entry.get("prompt") or entry.get("command") or "")
    first_line = prompt.strip().partition("\n")[0]
    return CodexOsRun(
        id=f"old-{number}",
        status="succeeded" if entry.get("status") == "success" else "failed",
        title=masking.mask(first_line[:MAX_TITLE]),
        error=masking.mask(str(entry.get("last_error") or "")) or None,
        created=datetime.fromisoformat(entry["timestamp"]).timestamp(),
        project=root,
    )
