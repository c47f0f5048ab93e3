"""The migration of the store: its copy, its one transaction, and an old ro that still runs."""

import contextlib
import sqlite3

import pytest

from tests.support.fake import Turn
from tests.support.state import sql
from tests.support.world import wait_for


def dump(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        return list(db.iterdump()), db.execute("PRAGMA user_version").fetchone()


def test_a_failed_migration_changes_nothing_and_a_good_one_keeps_a_copy(world, release):
    world.fake("codex", Turn(write={"a.txt": "a"}))
    world.ro("first task").expect()
    world.ro("second task").expect()
    release.replace()
    store = world.state_dir / "store.db"
    [(request,)] = sql(world, "SELECT request FROM runs WHERE number = 2")
    sql(world, "UPDATE runs SET request = '{}' WHERE number = 2")
    damaged = dump(store)

    assert "could not be converted to format 2" in world.ro("history").expect(1).err
    assert dump(store) == damaged

    sql(world, "UPDATE runs SET request = ? WHERE number = 2", request)
    old = dump(store)
    together = [world.start("ro", "history") for _ in range(4)]
    assert all(b"first task" in started.communicate()[0] for started in together)
    copy = world.state_dir / "store.db.format-1"
    assert dump(copy) == old
    assert copy.stat().st_mode & 0o777 == 0o600
    assert sql(world, "PRAGMA user_version") == [(2,)]


def test_the_store_waits_for_a_run_of_the_old_version(world, release):
    wait = "touch started; until [ -e go ]; do sleep 0.05; done"
    world.fake("codex", Turn("Slow work.", shell=wait))
    run_id = world.ro("slow task", "--background", "--json").expect().json["id"]
    wait_for((world.project / "started").exists)

    refused = world.ro("status", env={"PYTHONPATH": None}).expect(3)
    assert f"Run {run_id} was started by an earlier version" in refused.err

    world.write("go", "")
    release.replace()
    assert world.ro("result", "--json").expect().json["answer"] == "Slow work."


OLD_WRITES = (
    "INSERT INTO runs (id, kind, status, project, title, created, request) "
    "VALUES ('a', 'task', 'queued', '', '', 0, '{}')",
    "UPDATE plans SET approval = '[]'",
    "INSERT OR REPLACE INTO turns VALUES ('chat', 0, '[]')",
    "INSERT OR REPLACE INTO findings VALUES ('', 1, 1, '[]')",
)


def test_a_new_store_has_no_copy_and_refuses_what_the_old_version_would_write(world):
    world.ro("plan", "approve", world.write("plan.md", "# Plan\n\nDo it.\n")).expect()
    assert not list(world.state_dir.glob("store.db.format*"))
    for statement in OLD_WRITES:
        with pytest.raises(sqlite3.IntegrityError, match="upgraded meanwhile"):
            sql(world, statement)
