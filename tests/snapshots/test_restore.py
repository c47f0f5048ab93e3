import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ro.errors import Cancelled, RoError
from ro.snapshots import capture, journal, restore, scan
from tests.snapshots import disk

LINES = "".join(f"line {number}\n" for number in range(20))


@contextmanager
def running(root):
    """Treat the block as a run. Afterwards, `plan` plans its undo and `undo` carries it out."""
    run = SimpleNamespace(before=capture.take_snapshot(root))
    yield run
    run.after = capture.take_snapshot(root)
    run.changes = capture.list_changes(root, run.before.tree, run.after.tree)
    run.plan = lambda **options: restore.plan_restore(
        root, run.after.tree, run.before.tree, **options
    )
    run.undo = lambda **options: restore.apply_plan(root, run.plan(**options))


@pytest.mark.slow
@settings(max_examples=40)
@given(
    disk.EDITS,
    disk.EDITS,
    disk.EDITS,
    st.sampled_from(["no git", "plain", "autocrlf", "attributes"]),
    st.data(),
)
def test_undo_and_redo_restore_the_bytes(world, any_size, committed, dirty, edits, kind, data):
    root = Path(tempfile.mkdtemp(dir=world.base))
    disk.edit(root, committed)
    if kind != "no git":
        world.git("init", "-q", cwd=root)
        if kind == "autocrlf":
            world.git("config", "core.autocrlf", "true", cwd=root)
        if kind == "attributes":
            world.write(root / ".gitattributes", "* text eol=crlf\n")
        for path in disk.state(root):
            os.utime(
                root / path, (1e9, 1e9), follow_symlinks=False
            )  # old enough for git to trust its index
        world.git("add", "--all", cwd=root)
    disk.edit(root, dirty)
    start, of_git = disk.state(root), disk.state(root / ".git")
    with running(root) as run:
        if start:
            disk.edit(
                root,
                data.draw(
                    st.lists(st.tuples(st.sampled_from(sorted(start)), st.none() | disk.FILES))
                ),
            )
        disk.edit(root, edits)
    end = disk.state(root)
    assert {path for path, _ in run.changes} == {
        path for path in start | end if start.get(path) != end.get(path)
    }
    run.undo()
    assert disk.state(root) == start
    restore.apply_plan(root, restore.plan_restore(root, run.before.tree, run.after.tree))
    assert disk.state(root) == end
    assert disk.state(root / ".git") == of_git


def test_later_edits_stay_even_in_the_same_file(world):
    world.commit({"a": LINES, "b": "b\n"})
    with running(world.project) as run:
        world.write("a", LINES.replace("line 2\n", "the run\n"))
    world.write("a", world.read("a").replace("line 17", "the user")).chmod(0o755)
    world.write("b", "mine\n")
    run.undo()
    assert disk.state(world.project) == {
        "a": (0o755, LINES.replace("line 17", "the user").encode()),
        "b": (0o644, b"mine\n"),
    }


def test_a_collision_changes_nothing_and_names_the_files(world):
    world.commit({"text": "1\n", "binary": b"\0a", "gone": "1\n", "fine": "1\n"})
    with running(world.project) as run:
        disk.edit(
            world.project,
            [
                (name, (0o644, b"\0b" if name == "binary" else b"2\n"))
                for name in ("text", "binary", "fine", "new")
            ],
        )
        (world.project / "gone").unlink()
    for name in ("text", "binary", "gone", "new"):
        world.write(name, "the user\n")
    state = disk.state(world.project)
    with pytest.raises(RoError, match="binary, gone, new, text"):
        run.undo()
    assert disk.state(world.project) == state
    run.undo(paths=["fine"])
    assert world.read("fine") == "1\n"


def test_a_file_that_only_came_into_view_is_not_deleted(world, monkeypatch):
    monkeypatch.setattr(scan, "UNTRACKED", scan.SizeLimits(100, 1000))
    world.commit({".gitignore": ".env\nprivate/\n", ".env": "key", "private/notes": "mine"})
    world.write("data", "x" * 101)
    with running(world.project) as run:
        world.write(".gitignore", "")
        world.write("data", "short")
    assert run.changes == [(".gitignore", "modified")]
    assert b"key" not in b"".join(
        capture.stream_patch(world.project, run.before.tree, run.after.tree)
    )
    assert run.plan().left_alone == [".env", "data", "private/notes"]
    run.undo()
    assert [world.read(name) for name in (".env", "data", "private/notes")] == [
        "key",
        "short",
        "mine",
    ]


def test_a_newly_ignored_file_was_not_deleted(world):
    world.write("log", "one\n")
    with running(world.project) as run:
        world.write(".gitignore", "log\n")
    world.write("log", "one\ntwo\n")
    assert run.changes == [(".gitignore", "added")]
    run.undo()
    assert disk.state(world.project) == {"log": (0o644, b"one\ntwo\n")}


def test_a_deleted_file_that_git_was_forced_to_track_comes_back(world):
    world.commit({"dist/app": "1", "dist/other": "2"})
    world.commit({".gitignore": "dist/\n"})
    world.write("dist/cache", "3")
    with running(world.project) as run:
        world.git("rm", "-q", "dist/app", "dist/other")
    assert run.changes == [("dist/app", "deleted"), ("dist/other", "deleted")]
    run.undo()
    assert world.read("dist/app") == "1"


def test_filtered_files_come_back_as_they_were_on_disk(world, any_size):
    world.git("config", "filter.rot.clean", "tr a-z n-za-m")
    world.git("config", "filter.rot.smudge", "false")
    os.utime(world.write("sub/a.rot", "plain"), (1e9, 1e9))
    world.commit({"sub/.gitattributes": "*.rot filter=rot\n"})
    with running(world.project) as run:
        (world.project / "sub/a.rot").unlink()
    run.undo()
    assert world.read("sub/a.rot") == "plain"


def test_private_files_stay_private(world):
    world.write("tracked", "1").chmod(0o600)
    world.commit({"later": "1"})
    for name in ("deleted", "opened"):
        world.write(name, "1").chmod(0o600)
    with running(world.project) as run:
        (world.project / "deleted").unlink()
        (world.project / "tracked").unlink()
        world.write("opened", "2").chmod(0o666)
        world.write("later", "2")
    (world.project / "later").chmod(0o600)
    capture.take_snapshot(world.project)
    run.undo()
    assert disk.state(world.project) == dict.fromkeys(
        ["tracked", "later", "deleted", "opened"], (0o600, b"1")
    )


def test_modes_come_back_where_git_overlooks_them(world, any_size):
    world.git("config", "core.fileMode", "false")
    world.commit({"a": "1", "b": "1"})
    (world.project / "a").chmod(0o744)
    with running(world.project) as run:
        (world.project / "a").chmod(0o644)
        (world.project / "b").chmod(0o755)
    run.undo()
    assert disk.state(world.project) == {"a": (0o744, b"1"), "b": (0o644, b"1")}


def test_nothing_is_written_or_removed_through_a_link(world):
    world.commit({"dir/old": "1"})
    with running(world.project) as run:
        (world.project / "dir/old").unlink()
        world.write("dir/new", "2")
    (world.project / "dir").rename(world.base / "elsewhere")
    (world.project / "dir").symlink_to(world.base / "elsewhere")
    assert run.plan().conflicts == ["dir/old"]
    run.undo(paths=["dir/new"])
    assert os.listdir(world.base / "elsewhere") == ["new"]


def test_a_folder_gives_way_to_a_file_only_when_nothing_of_the_users_is_in_it(world):
    world.commit({"thing": "file", ".gitignore": "*.db\n"})
    with running(world.project) as run:
        disk.edit(
            world.project, [("thing/a.py", (0o644, b"")), ("thing/__pycache__/a.pyc", (0o644, b""))]
        )
    mine = world.write("thing/mine.db", "data")
    assert run.plan().conflicts == ["thing"]
    mine.unlink()
    run.undo()
    assert world.read("thing") == "file"


def test_folders_that_the_run_made_go_and_empty_ones_from_before_stay(world):
    (world.project / "uploads/empty").mkdir(parents=True)
    with running(world.project) as run:
        world.write("uploads/empty/a", "1")
        world.write("made/deep/b", "1")
    run.undo()
    assert sorted(os.listdir(world.project)) == [".git", "uploads"]
    assert os.listdir(world.project / "uploads/empty") == []


def test_hard_links_to_one_file_are_both_restored(world):
    world.commit({"a": "1"})
    os.link(world.project / "a", world.project / "b")
    with running(world.project) as run:
        world.write("a", "2")
    run.undo()
    assert (world.read("a"), world.read("b")) == ("1", "1")


def test_an_edit_between_the_plan_and_the_answer_is_not_overwritten(world):
    world.commit({"a": "1", "b": "1"})
    with running(world.project) as run:
        world.write("a", "2")
        world.write("b", "2")
    plan = run.plan()
    world.write("b", "the user")
    with pytest.raises(RoError, match="b changed in the meantime"):
        restore.apply_plan(world.project, plan)
    assert disk.state(world.project) == {"a": (0o644, b"2"), "b": (0o644, b"the user")}


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), Cancelled()])
@pytest.mark.parametrize("after_the_move", [False, True])
def test_a_fault_at_any_step_leaves_everything_as_it_was(world, monkeypatch, fault, after_the_move):
    world.commit({"a": "1", "dir/b": "1", "swap": "1"})
    with running(world.project) as run:
        disk.edit(
            world.project,
            [("a", (0o755, b"2")), ("dir", None), ("swap/c", (0o644, b"2")), ("n", ("link", b"a"))],
        )
    state, names, move = disk.state(world.project), sorted(world.project.rglob("*")), os.rename
    for failing in range(5):
        calls = iter(range(99))

        def faulty(*paths, calls=calls, failing=failing):
            is_failing = next(calls) == failing
            if after_the_move or not is_failing:
                move(*paths)
            if is_failing:
                raise fault

        monkeypatch.setattr(os, "rename", faulty)
        with pytest.raises((RoError, Cancelled)):
            run.undo()
        assert (disk.state(world.project), sorted(world.project.rglob("*"))) == (state, names)


def test_originals_are_kept_and_named_when_the_way_back_fails_too(world, monkeypatch):
    world.commit({"a": "1", "b": "1"})
    with running(world.project) as run:
        world.write("a", "2")
        world.write("b", "2")
    move = os.rename
    moves = [move]

    def only_once(*paths):
        if not moves:
            raise OSError(5, "Input/output error")
        moves.pop()(*paths)

    monkeypatch.setattr(os, "rename", only_once)
    with pytest.raises(RoError, match=r"originals are in .*\.ro-restore-"):
        run.undo()
    assert [path.read_text() for path in world.project.glob(".ro-restore-*/old-*")] == ["2", "2"]
    monkeypatch.setattr(os, "rename", move)
    assert len(list(journal.recover(lambda run, is_done: None))) == 1
    assert disk.state(world.project) == {"a": (0o644, b"2"), "b": (0o644, b"2")}
