"""Converts findings, rounds, threads, plans and the steps of reviews to format 2."""

import sqlite3
from typing import Any

from ro.codec import Json
from ro.store.format2.rows import convert_column, name_fields

CLAIM = (
    "provider severity title body file line_start line_end evidence confidence recommendation "
    "same_as verified found_in code code_start"
)
FINDING = "id status claim also fingerprint round tree paths regression decisions"


def convert(db: sqlite3.Connection) -> None:
    convert_column(db, "findings", "finding", _convert_finding)
    convert_column(db, "rounds", "report", _convert_report)
    convert_column(db, "rounds", "standings", _convert_standings)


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
