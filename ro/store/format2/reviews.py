"""Converts findings, rounds, threads, plans and the steps of reviews to format 2."""

import json
import re
import sqlite3
from typing import Any

from ro.codec import Json
from ro.store.format2.rows import convert_column, name_fields

CLAIM = (
    "provider severity title body file line_start line_end evidence confidence recommendation "
    "same_as verified found_in code code_start"
)
FINDING = "id status claim also fingerprint round tree paths regression decisions"
APPROVAL = "text by at branch head is_begun met_from"


def convert(db: sqlite3.Connection) -> None:
    convert_column(db, "findings", "finding", _convert_finding)
    convert_column(db, "rounds", "report", _convert_report)
    convert_column(db, "rounds", "standings", _convert_standings)
    convert_column(db, "works", "files", _convert_thread_files)
    convert_column(db, "coverage", "files", _convert_seen_files)
    convert_column(db, "plans", "approval", lambda old: name_fields(APPROVAL, old))
    _convert_steps(db)


def _convert_finding(old: list[Any]) -> Json:
    new = name_fields(FINDING, old)
    new["claim"] = name_fields(CLAIM, new["claim"])
    new["also"] = [name_fields(CLAIM, claim) for claim in new["also"]]
    new["decisions"] = [name_fields("status reason by at", made) for made in new["decisions"]]
    return new


def _convert_report(old: Json) -> Json:
    new = dict(old)
    for key in ("left_out", "not_reviewed"):
        new[key] = [name_fields("file reason", omission) for omission in old[key]]
    return new


def _convert_standings(old: Json) -> Json:
    return {name: name_fields("severity status", standing) for name, standing in old.items()}


def _convert_seen_files(old: Json) -> Json:
    return {path: _convert_versions(versions) for path, versions in old.items()}


def _convert_thread_files(old: Json) -> Json:
    return {
        path: name_fields("first latest", _convert_versions(versions))
        for path, versions in old.items()
    }


def _convert_versions(old: list[Any]) -> list[Json | None]:
    return [name_fields("mode oid", entry) if entry else None for entry in old]


def _convert_steps(db: sqlite3.Connection) -> None:
    """Convert the steps that asked a reviewer or a consultant, in runs of every kind."""
    rows = db.execute(
        "SELECT rowid, name, result FROM steps "
        "WHERE (name LIKE 'review %' OR name LIKE 'ask %') AND result LIKE '[%'"
    ).fetchall()
    for rowid, name, text in rows:
        old = json.loads(text)
        if re.fullmatch(r"review \d+/\d+( by \S+)? #\w+", name):
            # 0.1.0 wrote only the first two. Later, any number of notices followed the third.
            new = name_fields("provider reply session", old[:3]) | {"notices": old[3:]}
        elif re.fullmatch(r"ask \S+( or \S+)*", name):
            new = name_fields("provider answer", old)
        else:
            continue
        db.execute("UPDATE steps SET result = ? WHERE rowid = ?", (json.dumps(new), rowid))
