"""Converts the JSON of a store from format 1, which kept records by position, to format 2.

The field names are spelled out here, and not taken from today's records, which will change.
"""

import sqlite3

from ro.store.format2 import gate, reviews, runs, workflows


def convert(db: sqlite3.Connection) -> None:
    runs.convert(db)
    reviews.convert(db)
    gate.convert(db)
    workflows.convert(db)
