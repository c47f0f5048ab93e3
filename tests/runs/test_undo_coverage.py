"""What undo covers beyond tracked text: ignored files, modes, a moved project, a full disk and a
kill.
"""

import json
import os
import shutil
import stat

import pytest

from tests.review.replies import BUGGY, finding, reply
from tests.snapshots import disk
from tests.support.fake import Turn
from tests.support.state import sql
from tests.workflows import sample

SECRET = "KEY=only-copy-of-this\n"


def run(world, **turn):
    world.fake("codex", Turn(**turn))
    return world.ro("a task", "--json").expect().json


def undo(world, *args):
    return world.ro("undo", *args, "--yes", "--json").expect()


@pytest.fixture(autouse=True)
def committed(world):
    rules = "/backend/.env\nbackend/uploads/\n/backend/node_modules\n/.env\n*.db*\nlib/\nbuild/\n"
    world.commit(
        {"AGENTS.md": "", ".gitignore": rules, "backend/app.py": "x = 1\n", "a.txt": "old\n"}
    )


def shown(world, *run_ids):
    """All that shows a run's change."""
    text = "".join(
        world.ro("result", run_id, "--diff").out + world.ro("report", run_id).out
        for run_id in run_ids
    )
    return text + "".join(page.read_text() for page in world.state_dir.rglob("*.html"))


def test_ignored_files_that_moved_go_back_and_reach_no_diff(world):
    world.write("backend/.env", SECRET).chmod(0o600)
    world.write("backend/uploads/large.jpg", "x" * 2**21)
    world.write("backend/node_modules/a/index.js", "1")
    before = disk.state(world.project)
    first = run(world, shell="git mv backend server; echo later >> server/uploads/large.jpg")
    after = disk.state(world.project)
    world.write("server/__pycache__/app.pyc", "")
    undone = undo(world)
    assert (
        "move back  server/.env -> backend/.env" in undone.err
        and not (world.project / "server").exists()
    )
    assert disk.state(world.project) == before | {
        "backend/uploads/large.jpg": after["server/uploads/large.jpg"]
    }
    redone = undo(world, undone.json["id"])
    assert disk.state(world.project) == after
    text = shown(world, first["id"], undone.json["id"], redone.json["id"])
    assert "server/app.py" in text and "only-copy" not in text


def test_what_git_clean_took_comes_back_or_is_named(world):
    for path in (".env", "lib/deep/notes"):
        world.write(path, SECRET).chmod(0o600)
    (world.project / "lib/empty").mkdir(0o700)
    before = disk.state(world.project)
    world.write("large.db", "x" * 2**21)
    world.write("build/app", "1")
    done = run(world, shell="git clean -fdXq")
    assert done["lost_files"] == ["build", "large.db"] and ".env" in done["changed_files"]
    assert "Deleted, and undo cannot bring back: build, large.db" in world.ro("result").err
    assert undo(world).json["lost"] == ["build", "large.db"]
    assert disk.state(world.project) == before
    assert stat.S_IMODE((world.project / "lib/empty").stat().st_mode) == 0o700


def test_an_ignored_file_is_restored_only_if_edit_tools_wrote_it(world):
    for path in (".env", "dev.db", "dev.db-wal", "lib/later"):
        world.write(path, SECRET)
    written = dict.fromkeys([".env", "lib/new.py", "lib/later"], "agent\n")
    first = run(world, write=written, shell="echo row >> dev.db; rm dev.db-wal")
    world.write("lib/later", "the user\n")
    undone = undo(world).json
    assert set(undone["left"]) == {"dev.db", "lib/later"}
    assert [world.read(path) for path in (".env", "dev.db", "lib/later")] == [
        SECRET,
        f"{SECRET}row\n",
        "the user\n",
    ]
    assert (
        os.listdir(world.project / "lib") == ["later"]
        and not (world.project / "dev.db-wal").exists()
    )
    assert "only-copy" not in shown(world, first["id"], undone["id"])
    undo(world, undone["id"])
    assert world.read(".env") == world.read("lib/new.py") == "agent\n"


def test_the_rules_before_the_run_decide(world):
    world.write("notes.txt", "mine\n")
    world.write(".env", SECRET)
    before = disk.state(world.project)
    done = run(
        world, shell="printf 'notes.txt\\nmade\\n' > .gitignore; echo agent | tee notes.txt made"
    )
    assert done["changed_files"] == [".gitignore", "made", "notes.txt"]
    undo(world)
    assert disk.state(world.project) == before


def test_a_copy_of_what_no_snapshot_holds_is_not_removed(world):
    world.write("backend/uploads/large.jpg", "x" * 2**21)
    run(world, shell="cp -r backend server; rm -r backend")
    assert list(undo(world).json["left"]) == ["server/uploads/large.jpg"]
    assert world.read("backend/app.py") and world.read("server/uploads/large.jpg")


def test_an_archive_or_a_backup_of_what_no_snapshot_holds_is_not_removed(world):
    world.write("backend/uploads/large.jpg", "x" * 2**21)
    world.write("dev.db", "x" * 2**21)
    run(
        world,
        write={"a.txt": "new\n"},
        shell="tar czf uploads.tgz backend/uploads; rm -r backend/uploads",
    )
    undo(world)
    assert (world.project / "uploads.tgz").exists()
    run(world, shell="cp dev.db dev-before.sqlite; echo migrated > dev.db; echo 1 > unrelated")
    undo(world)
    assert (
        world.read("dev-before.sqlite") == "x" * 2**21
        and not (world.project / "unrelated").exists()
    )


def test_an_ignored_file_that_the_user_saves_during_the_run_stays(world):
    """Some editors rename the old file to a backup, and write a new one."""
    world.write(".env", SECRET)
    run(world, write={"a.txt": "new\n"}, shell="mv .env .env~; echo saved > .env")
    assert ".env" in undo(world).json["left"]
    assert (world.read(".env"), world.read(".env~"), world.read("a.txt")) == (
        "saved\n",
        SECRET,
        "old\n",
    )


def test_a_new_file_that_was_ignored_anyway_stays_when_the_run_edits_the_rules(world):
    world.write("media/.gitignore", "*\n")
    run(world, shell="echo made >> .gitignore; echo 1 | tee made media/upload.txt")
    undo(world)
    assert world.read("media/upload.txt") == "1\n" and not (world.project / "made").exists()


def test_nothing_is_put_back_into_a_database_servers_folder(world):
    for name in ("PG_VERSION", "pg_wal/01", "base/dropped"):
        world.write(f"lib/pg/{name}", "1")
    shell = "cd lib/pg; mv pg_wal/01 pg_wal/02; echo commit > pg_wal/02; rm base/dropped"
    assert run(world, write={"a.txt": "new\n"}, shell=shell)["changed_files"] == ["a.txt"]


@pytest.mark.parametrize("shell", ["rm dev.db*", "mkdir lib; mv dev.db* lib"])
def test_an_old_log_is_not_put_beside_a_new_database(world, shell):
    for path in ("dev.db", "dev.db-wal"):
        world.write(path, "old")
    run(world, write={"a.txt": "new\n"}, shell=shell)
    world.write("dev.db", "the user's new one")
    assert set(undo(world).json["left"]) == {"dev.db", "dev.db-wal"}
    assert not (world.project / "dev.db-wal").exists()


def test_a_crowd_of_ignored_files_does_not_cost_a_lone_one_its_copy(world):
    for number in range(21):
        world.write(f"{number}.db", f"{number:2}" * 2**19)
    world.write("backend/.env", SECRET)
    run(world, shell="rm backend/.env")
    undo(world)
    assert world.read("backend/.env") == SECRET


def test_a_move_by_copying_is_a_move(world):
    world.write("backend/uploads/large.jpg", "x" * 2**21)
    before = disk.state(world.project)
    run(world, shell="cp -a backend server; rm -r backend")
    undo(world)
    assert disk.state(world.project) == before


@pytest.mark.slow
def test_copies_of_ignored_files_are_private_and_out_of_every_agents_reach(world):
    sample.python_project(world)
    world.write(".env", SECRET)
    run(world, write={"a.txt": "new\n"})
    (copy,) = [
        file
        for file in world.state_dir.rglob("*")
        if file.is_file() and SECRET.encode() in file.read_bytes()
    ]
    assert (copy.stat().st_mode & 0o777, copy.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    look = f"(git cat-file --batch-all-objects --batch; cat .env) >> {world.base}/seen; true"
    build = sample.step("build", {"calc.py": sample.RIGHT, "lib/h.py": "1\n"}, shell=look)
    fakes = sample.both(world, sample.step("plan"), build, Turn(reply(), shell=look))
    world.ro("pipeline", sample.TASK, "--verify", "true", "--yes").expect()
    seen = (world.base / "seen").read_bytes()
    assert (
        b"def add" in seen
        and b"only-copy" not in seen
        and "only-copy" not in str([fake.calls for fake in fakes])
    )
    undo(world)
    assert not (world.project / "lib").exists()


def test_modes_are_restored_unless_the_user_changed_them_since(world):
    for path in ("a.txt", "backend/app.py"):
        (world.project / path).chmod(0o600)
    world.write(".env", SECRET).chmod(0o600)
    (world.project / "backend").chmod(0o700)
    done = run(world, shell="chmod 666 a.txt .env backend/app.py; chmod 777 backend; git status")
    assert done["changed_files"] == [".env", "a.txt", "backend", "backend/app.py"]
    (world.project / "backend/app.py").chmod(0o640)
    undo(world)
    modes = [(world.project / path).stat().st_mode & 0o777 for path in done["changed_files"]]
    assert modes == [0o600, 0o600, 0o700, 0o640]


def test_a_submodule_that_the_run_moved_is_left_whole(world):
    world.git("clone", "-q", ".", "../library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "sub")
    run(world, write={"a.txt": "new\n"}, shell="git mv sub moved")
    assert (
        set(undo(world).json["left"]) == {"sub", "moved"} and not (world.project / "sub").exists()
    )
    assert world.git("status", "--short", cwd=world.project / "moved") == ""


def test_a_deleted_submodule_comes_back_as_a_checkout(world):
    world.git("clone", "-q", ".", "../library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "sub")
    run(world, shell="rm -r sub")
    undone = undo(world).json
    assert (
        world.git("status", "--short", cwd=world.project / "sub") == ""
        and not undone["not_covered_by_undo"]
    )
    undo(world, undone["id"])
    assert not (world.project / "sub").exists()


def test_a_renamed_project_keeps_its_runs_and_findings_and_no_other_folder_takes_them(world):
    world.write(".env", SECRET)
    run(world, write={"app.py": BUGGY}, shell="rm .env")
    for name in ("codex", "claude"):
        world.fake(name, Turn(reply(finding())))
    world.ro("review").expect(1)
    old, copy = world.project, shutil.copytree(world.project, world.base / "copy", symlinks=True)
    world.project = old.rename(world.base / "renamed")
    shutil.copytree(copy, old, symlinks=True)
    for other in (copy, old):
        assert "no run left to undo" in world.ro("undo", "--yes", cwd=other).expect(2).err
    assert "F1" in world.ro("findings").out
    undo(world)
    assert world.read(".env") == SECRET and not (world.project / "app.py").exists()
    assert (copy / "app.py").exists() and (old / "app.py").exists()


def test_without_a_closing_snapshot_the_opening_one_is_offered(world):
    world.write("a.txt", "uncommitted\n")
    world.write(".env", SECRET)
    notes = f"{world.state_dir}/snapshots/*/notes"
    done = run(
        world,
        shell=(
            f"echo agent | tee a.txt backend/app.py; rm .env; "
            f"n=$(echo {notes}); mv $n $n-; touch $n"
        ),
    )
    world.run("sh", "-ec", f"n=$(echo {notes}); rm $n; mv $n- $n").expect()
    assert sql(world, "SELECT after FROM runs") == [(None,)]
    world.write("backend/app.py", "maybe the user\n")
    assert (
        "backend/app.py" in world.ro("undo", "--all", "--dry-run", "--json").json["changed_files"]
    )
    assert list(undo(world, done["id"]).json["left"]) == ["backend/app.py"]
    assert (world.read("a.txt"), world.read(".env")) == ("uncommitted\n", SECRET)


def test_without_a_closing_snapshot_later_work_stays(world):
    photos = world.write(world.base / "photos/one.jpg", "mine").parent
    run(world, write={"a.txt": "agent\n", "new.py": "1\n"})
    sql(world, "UPDATE runs SET after = NULL")
    world.write("a.txt", "agent\na day of the user's work\n")
    photos.rename(world.project / "photos")
    assert set(undo(world).json["left"]) == {"a.txt", "photos/one.jpg"}
    assert (
        "a day" in world.read("a.txt")
        and world.read("photos/one.jpg")
        and not (world.project / "new.py").exists()
    )


def test_of_two_undos_at_once_one_works_and_can_be_undone(world):
    first = run(world, write={"a.txt": "new\n"})
    both = [world.start("ro", "undo", first["id"], "--yes", "--json") for _ in range(2)]
    results = [json.loads(child.communicate()[0]) for child in both]
    assert sorted(child.returncode for child in both) == [0, 1] and world.read("a.txt") == "old\n"
    undo(world, next(result["id"] for result in results if result["status"] == "succeeded"))
    assert world.read("a.txt") == "new\n"


def killed(world, event, name, *args):
    """Run ro until its first such call on a path that ends so."""
    code = f"""if True:
        import os, sys
        from ro.__main__ import main
        has_name = lambda args: any(str(arg).endswith({name!r}) for arg in args)
        is_it = lambda event, args: event == {event!r} and has_name(args)
        sys.addaudithook(lambda *call: is_it(*call) and os.kill(os.getpid(), 9))
        main({list(args)!r})
    """
    world.run("python", "-c", code, env={"PYTHONPATH": os.getcwd()}).expect(-9)
    assert list(world.project.glob(".ro-restore-*"))


@pytest.mark.parametrize(
    ("event", "name", "is_finished"),
    [("os.rename", "/app.py", False), ("os.remove", "old-0", True)],
)
def test_the_next_command_takes_back_or_finishes_a_killed_undo(world, event, name, is_finished):
    before = disk.state(world.project)
    first = run(world, write={"a.txt": "new\n", "backend/app.py": "x = 2\n"})
    after = disk.state(world.project)
    killed(world, event, name, "undo", "--yes")
    world.project = world.project.rename(world.base / "renamed")
    assert ("finished" if is_finished else "taken back") in world.ro("config").expect().err
    assert disk.state(world.project) == (before if is_finished else after)
    assert world.ro("result", first["id"], "--json").json["undone"] == is_finished
    if not is_finished:
        undo(world)
    assert disk.state(world.project) == before and not os.listdir(world.state_dir / "journals")


def test_an_edit_after_a_killed_undo_stays(world):
    run(world, write={"a.txt": "new\n", "backend/app.py": "x = 2\n"})
    killed(world, "os.rename", "/app.py", "undo", "--yes")
    world.write("a.txt", "the user\n")
    assert "edited since" in world.ro("status").err
    assert world.read("a.txt") == "the user\n" and not list(world.project.glob(".ro-*"))


def test_git_overlooks_what_a_killed_undo_left(world):
    world.write(".env", SECRET)
    run(world, write={".env": "agent\n", "backend/app.py": "x = 2\n"})
    after = disk.state(world.project)
    killed(world, "os.rename", "/app.py", "undo", "--yes")
    assert world.git("add", "--all", "--dry-run") == "add 'backend/app.py'\n"
    world.git("clean", "-fd")
    assert "taken back" in world.ro("status").err and disk.state(world.project) == after


@pytest.mark.slow
def test_a_killed_apply_is_taken_back_and_can_be_repeated(world):
    build = sample.step("build", {"a.txt": "new\n", "backend/app.py": "x = 2\n"})
    sample.both(world, sample.step("plan"), build, Turn(reply()))
    world.ro("pipeline", sample.TASK, "--verify", "true", "--no-apply", "--yes").expect()
    before = disk.state(world.project)
    killed(world, "os.rename", "/app.py", "flow", "apply")
    world.ro("status")
    assert disk.state(world.project) == before
    world.ro("flow", "apply").expect()
    assert world.read("a.txt") == "new\n"


def test_a_run_stored_in_the_first_format_can_be_undone(world):
    """It has snapshots of three fields, no extras and no note of its folder."""
    world.write("a.txt", "uncommitted\n")
    run(world, write={"a.txt": "agent\n", "new": "1"})
    sql(
        world,
        "UPDATE runs SET before = json_remove(before, '$[3]'), after = json_remove(after, '$[3]')",
    )
    for folder in (world.state_dir / "projects", *world.state_dir.glob("snapshots/*/private")):
        shutil.rmtree(folder)
    assert "+agent" in world.ro("result", "--diff").expect().out
    world.project = world.project.rename(world.base / "renamed")
    undo(world)
    assert world.read("a.txt") == "uncommitted\n" and not (world.project / "new").exists()


@pytest.mark.parametrize("move", ["mv -f private/a.txt src/a.txt", "rm -r src; mv private src"])
def test_an_ignored_file_that_was_moved_over_a_tracked_one_is_undone_and_redone(world, move):
    world.commit({".gitignore": "private\n", "src/a.txt": "tracked", "AGENTS.md": ""})
    world.write("private/a.txt", "ignored")
    world.fake("codex", Turn(shell=move))
    world.ro("move it").expect()
    undone = world.ro("undo", "--yes", "--json").expect().json["id"]
    assert (world.read("src/a.txt"), world.read("private/a.txt")) == ("tracked", "ignored")
    redone = world.ro("undo", undone, "--yes", "--json").expect().json["id"]
    assert world.read("src/a.txt") == "ignored" and not (world.project / "private/a.txt").exists()
    world.ro("undo", redone, "--yes").expect()
    assert (world.read("src/a.txt"), world.read("private/a.txt")) == ("tracked", "ignored")
