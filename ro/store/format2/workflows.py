"""Converts the results of workflows' steps to format 2. Their names and keys stay as they are.

In format 1, only a step's name said what kind of result it had.
"""

import json
import re
import sqlite3
from typing import Any

from ro.codec import Json
from ro.store.format2.rows import name_fields

SUITE_FIELDS = "code itemized passed skipped failed output seconds sandbox label"
CASE_FIELDS = "name status message"
WORK_FIELDS = "tree provider answer restored leftovers withheld"
SUBJECT_FIELDS = (
    "old new key title paths skipped focus adversarial author plan is_plan fresh no_base carried"
)


def convert(db: sqlite3.Connection) -> None:
    """Convert the test runs, and the results that a workflow stored under a key."""
    rows = db.execute(
        "SELECT steps.rowid, steps.name, steps.result FROM steps "
        "JOIN runs ON runs.number = steps.run "
        "WHERE runs.kind = 'workflow' AND steps.status = 'succeeded'"
    ).fetchall()
    for rowid, name, text in rows:
        old = json.loads(text or "null")
        if name.startswith("tests #"):
            new = _convert_test_run(old)
        elif isinstance(old, dict) and old.keys() == {"key", "value"}:
            new = {"key": old["key"], "value": _convert_value(name, old["value"])}
        else:
            continue  # a reviewer's call
        db.execute("UPDATE steps SET result = ? WHERE rowid = ?", (json.dumps(new), rowid))


def _convert_test_run(old: list[Any]) -> Json:
    results = name_fields(SUITE_FIELDS, old)
    failed = results["failed"]
    # The fourth field, of the files that a failure names, is no longer used.
    results["failed"] = {test: name_fields(CASE_FIELDS, case[:3]) for test, case in failed.items()}
    return results


def _convert_value(stored_name: str, old: Any) -> object:
    # A step that was taken again for another tree has " again" added to its name.
    name = re.sub("( again)+$", "", stored_name)
    if name == "start":
        return name_fields("run_id tree", old)
    if name == "target":
        return name_fields(SUBJECT_FIELDS, old)
    if name.endswith(", lost"):
        return {"step": name.removesuffix(", lost"), "cause": old}
    step, is_unfinished, _run_id = name.partition(", left unfinished by ")
    if is_unfinished:
        return {"step": step, "tree": old}
    if isinstance(old, list):
        return _convert_work(old)
    return old  # a plan's text, a review, a model's JSON answer or None


def _convert_work(old: list[Any]) -> Json:
    work = name_fields(WORK_FIELDS, old)
    if work.get("leftovers"):
        work["leftovers"] = name_fields("tree files folder", work["leftovers"])
    return work
