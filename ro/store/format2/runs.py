"""Converts each run's request, flags and snapshots to format 2."""

import json
import sqlite3

from ro.codec import Json
from ro.store.format2.rows import convert_column, name_fields


def convert(db: sqlite3.Connection) -> None:
    """Convert the table of runs."""
    for column in ("before", "after"):
        convert_column(db, "runs", column, lambda old: name_fields("tree head skipped lost", old))
    for number, kind, text in db.execute("SELECT number, kind, request FROM runs").fetchall():
        old = json.loads(text)
        values = old.pop("flags")
        typed = values.pop("typed", [])
        flags = json.dumps({"values": values, "typed": typed})
        typed_secrets = json.dumps(old.pop("typed_secrets")) if "typed_secrets" in old else None
        db.execute(
            "UPDATE runs SET request = ?, flags = ?, typed_secrets = ? WHERE number = ?",
            (json.dumps(_convert_request(kind, old)), flags, typed_secrets, number),
        )


def _convert_request(kind: str, old: Json) -> Json:
    if kind == "task":
        task = old.pop("task")
        return {"type": kind, **task, **old}
    if kind == "consult":
        return {"type": kind, "question": old["task"], **old["question"]}
    if kind == "workflow" and "patch" in old:
        return {"type": "apply_patch", **old}
    if kind == "workflow":
        old["steps"] = [name_fields("kind options", step) for step in old["steps"]]
        old["test_command"] = old.pop("verify")
    return {"type": kind, **old}
