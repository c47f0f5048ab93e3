"""Reads runs, with their steps and attempts, from the store."""

import functools
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ro import codec, masking, store
from ro.codec import Json
from ro.config.layers import Flags
from ro.errors import RoError
from ro.providers.protocol import Outcome, Usage
from ro.runs import requests
from ro.runs.caller import Caller
from ro.runs.requests import Request
from ro.snapshots.capture import Snapshot

T = TypeVar("T")

STATUSES = ("queued", "running", "succeeded", "failed", "cancelled")
MIN_FOREIGN_PREFIX = 4  # a shorter one could reach another project's run by accident
MAX_PREFIX_MATCHES = 5
_MAY_HAVE_WORKED = (Outcome.OK, Outcome.TIMEOUT, Outcome.ERROR, Outcome.SANDBOX, Outcome.CANCELLED)


class RunSelector(NamedTuple):
    """Which runs a command takes the latest of, when it is given no id."""

    condition: str  # SQL
    noun: str  # for the message that there is none


ANY_RUN = RunSelector("kind != 'chat'", "run")  # a chat's turn has no result to show
UNFINISHED = RunSelector("ended IS NULL", "run going")
TASKS = RunSelector("kind = 'task'", "task")
RESUMABLE = RunSelector("kind NOT IN ('undo', 'chat')", "run")
# Repeating `ro undo` steps further back, so an undo is undone only by its id.
UNDOABLE = RunSelector(
    "NOT undone AND kind != 'undo' AND (changed != '[]' OR before IS NOT NULL AND after IS NULL)",
    "run left to undo",
)
WITH_PATCHES = RunSelector(
    "kind = 'workflow' AND json_array_length(details, '$.patches') > 0", "workflow with a patch"
)


class AttemptRecord(NamedTuple):
    """One call to one provider."""

    step: str
    provider: str
    outcome: str  # an Outcome, or "running"
    message: str
    started: float
    ended: float | None
    usage: Usage
    session: str
    said: str  # the end of its last message, for a handover

    @property
    def has_unknown_cost(self) -> bool:
        may_have_worked = self.outcome in _MAY_HAVE_WORKED or self.usage.input_tokens or self.said
        return bool(may_have_worked) and self.usage.cost_usd is None


class CostLimit(NamedTuple):
    """How a run stands against its `max_cost`."""

    limit_usd: float
    spent_usd: float
    not_covered: Sequence[str]  # the providers that worked and reported no cost for it


class StepRecord(NamedTuple):
    name: str
    status: str
    started: float
    ended: float | None
    result: object  # as `codec.encode` made it


class RunRecord(NamedTuple):
    """A run as the store has it. Its texts are masked."""

    number: int
    id: str
    kind: str
    status: str
    project: Path
    chat: str | None
    parent: str | None  # the run that this one resumes or undoes
    title: str
    created: float
    ended: float | None
    pid: int | None
    mark: str | None  # of its process tree
    cancel_requested: bool
    provider: str | None
    exit_code: int | None
    error: str | None
    writing_since: float | None
    before: Snapshot | None
    after: Snapshot | None
    changed: list[str]
    undone: bool
    request: Request
    flags: Flags
    # The placeholders that took the place of the user's words. None for a run of 0.1.0.
    typed_secrets: list[str] | None
    details: Json  # read it through `details_as`
    answer: str | None
    max_cost: float | None = None

    @property
    def seconds(self) -> float:
        return (self.ended or time.time()) - self.created

    @property
    def not_covered(self) -> list[str]:
        """The files that undo cannot restore."""
        paths = set(self.lost)
        for snapshot in (self.before, self.after):
            if snapshot:
                paths.update(snapshot.skipped)
        return sorted(paths)

    @property
    def lost(self) -> list[str]:
        """The files that the run deleted, and that undo cannot bring back."""
        return list(self.after.lost) if self.after else []

    def mask_names(self, paths: Iterable[str]) -> list[str]:
        """Return its files' names as they may be shown. The record keeps them exact, for undo."""
        masking.watch_project(self.project)
        return list(map(masking.mask, paths))

    def details_as(self, result_type: type[T]) -> T | None:
        """Return the result record of its kind, or None if the run has not got that far."""
        return codec.decode(result_type, self.details) if self.details else None

    def attempts(self) -> list[AttemptRecord]:
        rows = store.query("SELECT * FROM attempts WHERE run = ? ORDER BY number", (self.number,))
        return [_attempt_from_row(row) for row in rows]

    def steps(self) -> list[StepRecord]:
        rows = store.query("SELECT * FROM steps WHERE run = ? ORDER BY started", (self.number,))
        return [_step_from_row(row) for row in rows]

    def edited_files(self) -> set[str]:
        """Return the files that the run's own events say it wrote."""
        rows = store.query("SELECT path FROM named_files WHERE run = ?", (self.number,))
        return {os.fsdecode(row["path"]) for row in rows}

    def cost_limit(self) -> CostLimit | None:
        """Add up the cost, if it has a limit. A workflow's counts across its resumes."""
        if self.max_cost is None:
            return None
        counted = with_ancestors(self.id) if self.kind == "workflow" else [self]
        attempts = [attempt for record in counted for attempt in record.attempts()]
        spent = total_usage(attempt.usage for attempt in attempts).cost_usd or 0.0
        unknown = {attempt.provider for attempt in attempts if attempt.has_unknown_cost}
        return CostLimit(self.max_cost, spent, sorted(unknown))

    def as_json(self) -> Json:
        """Return what `--json` prints for this run."""
        attempts = self.attempts()
        return {
            "id": self.id,
            "kind": self.kind,
            "status": self.status,
            "provider": self.provider,
            "answer": self.answer,
            "error": self.error,
            "exit_code": self.exit_code,
            "title": self.title,
            "chat": self.chat,
            "parent": self.parent,
            "created": self.created,
            "ended": self.ended,
            "undone": self.undone,
            "project_root": str(self.project),
            "attempts": [_without(attempt, "session", "said") for attempt in attempts],
            "steps": [_without(step._replace(result=None), "result") for step in self.steps()],
            "changed_files": self.mask_names(self.changed),
            "not_covered_by_undo": self.mask_names(self.not_covered),
            "lost_files": self.mask_names(self.lost),
            "usage": codec.encode(total_usage(attempt.usage for attempt in attempts)),
            "max_cost": codec.encode(self.cost_limit()),
            **self.details,
        }


def select(where: str, values: Sequence[object] = (), limit: int = -1) -> list[RunRecord]:
    """Return the runs that meet an SQL condition, the newest first."""
    sql = f"SELECT * FROM runs WHERE {where} ORDER BY number DESC LIMIT ?"
    return [_run_from_row(row) for row in store.query(sql, (*values, limit))]


def get(run_id: str) -> RunRecord:
    return select("id = ?", (run_id,))[0]


def with_ancestors(run_id: str) -> list[RunRecord]:
    """Return a run and those that it continues, the earliest first."""
    chain = [get(run_id)]
    while chain[-1].parent:
        chain.append(get(chain[-1].parent))
    return chain[::-1]


def finished_step(number: int, name: str) -> StepRecord | None:
    sql = "SELECT * FROM steps WHERE run = ? AND name = ? AND status = 'succeeded'"
    rows = store.query(sql, (number, name))
    return _step_from_row(rows[0]) if rows else None


def scope(root: Path, caller: Caller) -> tuple[str, list[object]]:
    """Return the SQL condition for this project's runs or, inside a chat, for this chat's."""
    if caller.chat:
        return "project = ? AND chat = ?", [os.fsencode(root), caller.chat]
    return "project = ?", [os.fsencode(root)]


def in_scope(
    root: Path, caller: Caller, selector: RunSelector = ANY_RUN, limit: int = -1
) -> list[RunRecord]:
    """Return the runs that the caller sees by default, the newest first."""
    condition, values = scope(root, caller)
    return select(f"{condition} AND {selector.condition}", values, limit)


def with_prefix(root: Path, prefix: str) -> list[RunRecord]:
    """Return a few runs whose id begins so: this project's if it has any, else another's."""
    prefix = prefix.strip().lower()
    if not prefix.isalnum():
        return []
    condition = "id >= ? AND id < ?"
    values = (prefix, f"{prefix}~")
    own = select(f"{condition} AND +project = ?", (*values, os.fsencode(root)), MAX_PREFIX_MATCHES)
    if own or len(prefix) < MIN_FOREIGN_PREFIX:
        return own
    return select(condition, values, MAX_PREFIX_MATCHES)


def find(root: Path, caller: Caller, prefix: str | None, default: RunSelector) -> RunRecord:
    """Return the run that an id or its prefix names or, without one, the latest of `default`."""
    if prefix is None:
        latest = in_scope(root, caller, default, 1)
        if latest:
            return latest[0]
        place = "this chat" if caller.chat else "this project"
        raise RoError(f"There is no {default.noun} in {place}. `ro history --all` lists every run.")
    found = with_prefix(root, prefix)
    if not found:
        raise RoError(f"No run has the id `{prefix[:40]}`. `ro history` lists them.")
    if len(found) > 1:
        ids = ", ".join(record.id for record in found)
        raise RoError(f"`{prefix}` fits several runs: {ids}. Give more of it.")
    return found[0]


def total_usage(usages: Iterable[Usage]) -> Usage:
    """Add up tokens and costs. The cost is None if no provider stated one."""
    total = functools.reduce(Usage.plus, usages, Usage())
    if total.cost_usd is None:
        return total
    return total._replace(cost_usd=round(total.cost_usd, 6))


def usage_from_row(row: sqlite3.Row) -> Usage:
    return Usage(**{field: row[field] for field in Usage._fields})


def _without(record: object, *private_fields: str) -> Json:
    return {key: value for key, value in codec.encode(record).items() if key not in private_fields}


def _attempt_from_row(row: sqlite3.Row) -> AttemptRecord:
    columns = {field: row[field] for field in AttemptRecord._fields if field != "usage"}
    return AttemptRecord(**columns, usage=usage_from_row(row))


def _step_from_row(row: sqlite3.Row) -> StepRecord:
    result = json.loads(row["result"] or "null")
    return StepRecord(row["name"], row["status"], row["started"], row["ended"], result)


def _run_from_row(row: sqlite3.Row) -> RunRecord:
    fields = dict(row)
    for name in ("changed", "details", "typed_secrets"):
        fields[name] = json.loads(row[name] or "null")
    for name in ("cancel_requested", "undone"):
        fields[name] = bool(row[name])
    for name in ("before", "after"):
        if row[name]:
            fields[name] = codec.loads(Snapshot, row[name])
    fields["flags"] = codec.loads(Flags, row["flags"])
    fields["request"] = requests.decode(json.loads(row["request"]))
    fields["project"] = Path(os.fsdecode(row["project"]))
    return RunRecord(**fields)
