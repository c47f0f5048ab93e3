"""Reading the record of a run."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ro import store
from ro.errors import RoError
from ro.providers.protocol import Json, Usage
from ro.runs import chat
from ro.workspace.snapshots import Snapshot

MIN_FOREIGN_PREFIX = 4  # a shorter one could reach another project's run by accident


class AttemptRecord(NamedTuple):
    step: str
    provider: str
    outcome: str  # an Outcome, or "running"
    message: str
    started: float
    ended: float | None
    usage: Usage
    session: str
    said: str  # the end of its last message, for a handover


class StepRecord(NamedTuple):
    name: str
    status: str
    started: float
    ended: float | None
    result: Any


class RunRecord(NamedTuple):
    number: int
    id: str
    kind: str
    status: str
    project: Path
    chat: str | None
    parent: str | None
    title: str
    created: float
    ended: float | None
    pid: int | None
    mark: str | None
    cancel_requested: bool
    provider: str | None
    exit_code: int | None
    error: str | None
    writing_since: float | None
    before: Snapshot | None
    after: Snapshot | None
    changed: list[str]
    undone: bool
    request: Json
    details: Json
    answer: str | None

    @property
    def seconds(self) -> float:
        return (self.ended or time.time()) - self.created

    def attempts(self) -> list[AttemptRecord]:
        rows = store.query("SELECT * FROM attempts WHERE run = ? ORDER BY number", (self.number,))
        fields = [field for field in AttemptRecord._fields if field != "usage"]
        return [
            AttemptRecord(**{field: row[field] for field in fields}, usage=usage_of(row))
            for row in rows
        ]

    def steps(self) -> list[StepRecord]:
        rows = store.query("SELECT * FROM steps WHERE run = ? ORDER BY started", (self.number,))
        return [
            StepRecord(
                r["name"], r["status"], r["started"], r["ended"], json.loads(r["result"] or "null")
            )
            for r in rows
        ]

    def edited_files(self) -> set[str]:
        rows = store.query("SELECT path FROM named_files WHERE run = ?", (self.number,))
        return {os.fsdecode(row["path"]) for row in rows}

    def as_json(self) -> Json:
        attempts = self.attempts()
        shown = ("provider", "outcome", "message", "step", "started", "ended")
        plain = (
            "id",
            "kind",
            "status",
            "provider",
            "answer",
            "error",
            "exit_code",
            "title",
            "chat",
            "parent",
        )
        return {
            **{field: getattr(self, field) for field in (*plain, "created", "ended", "undone")},
            "project_root": str(self.project),
            "attempts": [
                {field: getattr(a, field) for field in shown} | {"usage": a.usage._asdict()}
                for a in attempts
            ],
            "steps": [
                {field: getattr(step, field) for field in StepRecord._fields[:-1]}
                for step in self.steps()
            ],
            "changed_files": self.changed,
            "not_covered_by_undo": self.not_covered,
            "lost_files": self.lost,
            "usage": total_usage(attempt.usage for attempt in attempts)._asdict(),
            **self.details,
        }

    @property
    def not_covered(self) -> list[str]:
        skipped = {
            path for snapshot in (self.before, self.after) if snapshot for path in snapshot.skipped
        }
        return sorted(skipped.union(self.lost))

    @property
    def lost(self) -> list[str]:
        """What the run deleted and undo cannot bring back."""
        return list(self.after.lost) if self.after else []


def total_usage(usages: Iterable[Usage]) -> Usage:
    read, cached, wrote, costs = zip(Usage(), *usages, strict=True)
    known = [cost for cost in costs if cost is not None]
    return Usage(sum(read), sum(cached), sum(wrote), round(sum(known), 6) if known else None)


def usage_of(row: sqlite3.Row) -> Usage:
    return Usage(*(row[field] for field in Usage._fields))


def select(where: str, values: Sequence[object] = (), limit: int = -1) -> list[RunRecord]:
    """The newest first."""
    rows = store.query(
        f"SELECT * FROM runs WHERE {where} ORDER BY number DESC LIMIT ?", (*values, limit)
    )
    return [_record(row) for row in rows]


def get(run_id: str) -> RunRecord:
    return select("id = ?", (run_id,))[0]


def scope(root: Path) -> tuple[str, list[object]]:
    """The condition for what is seen by default: this project's runs and, inside a chat, this chat's."""
    if current := chat.current():
        return "project = ? AND chat = ?", [os.fsencode(root), current]
    return "project = ?", [os.fsencode(root)]


def find(root: Path, prefix: str | None, where: str = "1", described: str = "run") -> RunRecord:
    """The run that an id or its prefix names; without one, the latest in scope that meets `where`."""
    condition, values = scope(root)
    if prefix is None:
        if not (found := select(f"{condition} AND {where}", values, 1)):
            place = "this chat" if chat.current() else "this project"
            raise RoError(
                f"There is no {described} in {place}. `ro history --all` lists every run."
            )
        return found[0]
    if not (found := matching(root, prefix)):
        raise RoError(f"No run has the id `{prefix[:40]}`. `ro history` lists them.")
    if len(found) > 1:
        raise RoError(
            f"`{prefix}` fits several runs: {', '.join(record.id for record in found)}. Give more of it."
        )
    return found[0]


def matching(root: Path, prefix: str) -> list[RunRecord]:
    """A few of the runs whose id begins so: this project's if it has any, else those of the others."""
    wanted = prefix.strip().lower()
    if not wanted.isalnum():
        return []
    begins, values = "id >= ? AND id < ?", (wanted, f"{wanted}~")
    own = select(f"{begins} AND +project = ?", (*values, os.fsencode(root)), 5)
    return own if own or len(wanted) < MIN_FOREIGN_PREFIX else select(begins, values, 5)


def _record(row: sqlite3.Row) -> RunRecord:
    fields = dict(row)
    fields |= {name: json.loads(row[name]) for name in ("changed", "request", "details")}
    fields |= {name: bool(row[name]) for name in ("cancel_requested", "undone")}
    for name in ("before", "after"):
        if row[name]:
            tree, head, *lists = json.loads(row[name])
            fields[name] = Snapshot(tree, head, *map(tuple, lists))
    fields["project"] = Path(os.fsdecode(row["project"]))
    return RunRecord(**fields)
