"""What the conversions to format 2 share."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

from ro.codec import Json


def name_fields(names: str, values: Sequence[object]) -> Json:
    """Give a positional record's values their names. The last ones may be missing."""
    fields = names.split()
    if not isinstance(values, list) or len(values) > len(fields):
        raise ValueError(f"expected a list of {names}")
    return dict(zip(fields, values, strict=False))


def convert_column(
    db: sqlite3.Connection, table: str, column: str, convert: Callable[[Any], object]
) -> None:
    """Replace each JSON value in a column with what `convert` makes of it."""
    rows = db.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL").fetchall()
    for rowid, text in rows:
        converted = json.dumps(convert(json.loads(text)))
        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (converted, rowid))
