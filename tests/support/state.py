"""Looking into, and ageing, a world's store."""

import contextlib
import sqlite3


def sql(world, statement, *values):
    with contextlib.closing(
        sqlite3.connect(world.state_dir / "store.db", timeout=30, isolation_level=None)
    ) as db:
        return db.execute(statement, values).fetchall()


def outcomes(done):
    return [(attempt["provider"], attempt["outcome"]) for attempt in done.json["attempts"]]
