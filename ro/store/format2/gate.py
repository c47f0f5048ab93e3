"""Converts the gate's turns to format 2."""

import sqlite3

from ro.codec import Json
from ro.store.format2.rows import convert_column, name_fields

_TURN_FIELDS = (
    "chat root asked_at start is_open block_count failed_kinds blocked_digests reviewed_digests "
    "finding_ids run_id"
)
_START_FIELDS = "at tree skipped head_position rules_text"


def convert(db: sqlite3.Connection) -> None:
    convert_column(db, "turns", "turn", _convert_turn)


def _convert_turn(old: list[object]) -> Json:
    turn = name_fields(_TURN_FIELDS, old)
    if turn["start"]:
        turn["start"] = name_fields(_START_FIELDS, turn["start"])
    return turn
