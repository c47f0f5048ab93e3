"""TRANSITIONAL."""

import sqlite3


def convert(db: sqlite3.Connection) -> None:
    pass
