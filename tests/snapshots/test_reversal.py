"""Undo over generated projects and runs: ignore rules, moves, modes, and a kill at any point."""

import errno
import itertools
import os
import signal
import stat
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ro.git import revisions
from ro.snapshots import checkpoints, journal, restore, undo_plan, user_index
from tests.snapshots import disk

NAMES = st.sampled_from(["a", "b", "c.x", "sp ace"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
RULES = st.lists(
    st.sampled_from(["a", "/b", "*.x", "a/b", "b/", "!c.x", "sp ace/*"]), max_size=3
).map("\n".join)
FILES = st.tuples(st.sampled_from([0o644, 0o755, 0o600, 0o666]), disk.CONTENTS) | st.just(
    ("link", b"no")
)
CONTENTS = st.lists(st.tuples(PATHS, FILES), min_size=2, max_size=8)
RUN_NUMBERS = itertools.count()
CHANGING_CALLS = {
    "os.rename",
    "os.link",
    "os.mkdir",
    "os.rmdir",
    "os.remove",
    "os.chmod",
    "os.truncate",
    "open",
}


def folders(root):
    found = (Path(folder) for folder, _, _ in os.walk(root) if ".git" not in Path(folder).parts)
    return {
        str(path.relative_to(root)): stat.S_IMODE(path.stat().st_mode)
        for path in found
        if path != root
    }


def act(root, data):
    """One thing that an agent does."""
    existing = sorted({*disk.state(root), *folders(root)} - {".gitignore"})
    kind = data.draw(
        st.sampled_from(["write", "ignore", *["move", "move", "remove", "chmod"] * bool(existing)])
    )
    if kind == "ignore":
        (root / ".gitignore").write_text(data.draw(RULES))
        return
    if kind == "write":
        path = data.draw(PATHS)
        disk.edit(root, [(path, data.draw(FILES))])
        return
    path = data.draw(st.sampled_from(existing))
    if kind == "remove":
        disk.edit(root, [(path, None)])
    elif kind == "chmod" and not (root / path).is_symlink():
        (root / path).chmod(
            data.draw(st.sampled_from([0o700, 0o777] + [0o600, 0o664] * (root / path).is_file()))
        )
    elif kind == "move":
        target = data.draw(PATHS)
        (root / path).rename(root.with_suffix(".moving"))
        disk.edit(root, [(target, (0o644, b"")), (target, None)])
        root.with_suffix(".moving").rename(root / target)


def killed_at(count, work):
    """Do the work in a process that is killed at this call to the file system.

    Return whether it got that far.
    """
    if not (child := os.fork()):
        calls = itertools.count()
        sys.addaudithook(
            lambda event, _: (
                event in CHANGING_CALLS and next(calls) == count and os.kill(os.getpid(), 9)
            )
        )
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


def plan(root, opening, closing):
    planned = undo_plan.plan_undo(
        root, closing.snapshot.tree, opening.tree, closing.extras, closing.changed
    )
    assert not planned.left
    return planned


def recover():
    list(journal.recover(lambda run, is_done: None))


@pytest.mark.slow
@settings(max_examples=50, phases=["generate"])
@given(CONTENTS, RULES, st.booleans(), st.data())
def test_undo_restores_ignored_files_moves_and_modes_through_any_kill(
    world, contents, rules, is_in_git, data
):
    root, run = Path(tempfile.mkdtemp(dir=world.base)), f"run-{next(RUN_NUMBERS)}"
    disk.edit(root, [*contents, (".gitignore", (0o644, rules.encode()))])
    if is_in_git:
        world.run("sh", "-ec", "git init -q; git add --all", cwd=root).expect()
    start, start_folders = disk.state(root), folders(root)
    opening = checkpoints.take_opening(root, run)
    for _ in range(data.draw(st.integers(1, 4))):
        act(root, data)
    end, end_folders = disk.state(root), folders(root)
    # Undo leaves ignored files that a command wrote, so all that is written here counts as
    # the edit tools' work.
    closing = checkpoints.take_closing(
        root, run, opening, {path for path in end if end[path] != start.get(path)}
    )
    covered = set(revisions.list_files(root, opening.tree))
    assert set(revisions.list_files(root, closing.snapshot.tree)).isdisjoint(start.keys() - covered)
    assert not closing.snapshot.lost

    def undo():
        restore.apply_plan(root, plan(root, opening, closing).plan)

    planned = plan(root, opening, closing)
    reopening = checkpoints.take_opening(root, f"{run}-undo", planned.hidden, planned.edited)
    if killed_at(data.draw(st.integers(0, 60)), undo):
        assert start.keys() & end.keys() <= disk.state(root).keys()
        killed_at(data.draw(st.integers(0, 25)), recover)
        recover()
        assert not list(root.glob(".ro-*"))
        if (disk.state(root), folders(root)) == (end, end_folders):
            undo()
    assert disk.state(root) == start
    now = folders(root)
    assert {path: now.get(path) for path in start_folders} == start_folders
    written = {change.path for change in planned.plan.changes} - (
        set(planned.hidden) - set(planned.edited)
    )
    restore.apply_plan(
        root,
        plan(
            root, reopening, checkpoints.take_closing(root, f"{run}-undo", reopening, written)
        ).plan,
    )
    assert disk.state(root) == end


@pytest.mark.parametrize("is_large", [False, True])
def test_the_modes_of_files_that_git_calls_unchanged_come_back(world, monkeypatch, is_large):
    monkeypatch.setattr(user_index, "MAX_FILES_CHECKED_SINGLY", 0)
    monkeypatch.setattr(checkpoints, "MAX_SMALL_INDEX_BYTES", 0 if is_large else 2**20)
    root = world.project
    for name in ("dir/opened", "dir/deleted"):
        os.utime(world.write(name, "1"), (1e9, 1e9))
        (root / name).chmod(0o600)
    (root / "dir").chmod(0o700)
    world.commit()
    start, opening = disk.state(root), checkpoints.take_opening(root, "run")
    checkpoints.complete_opening(root, "run", opening)
    time.sleep(1.01)  # git may compare change times by the second
    world.run(
        "sh", "-ec", "chmod 777 dir; chmod 666 dir/opened; rm dir/deleted; git status"
    ).expect()
    restore.apply_plan(
        root, plan(root, opening, checkpoints.take_closing(root, "run", opening, ())).plan
    )
    assert (disk.state(root), folders(root)) == (start, {"dir": 0o700})


@pytest.mark.parametrize("count", range(0, 72, 6))
def test_undo_survives_a_kill_in_a_folder_from_another_file_system(world, monkeypatch, count):
    root, rename = world.project, os.rename

    def rename_within_one_folder(source, target):
        if (
            os.path.dirname(source) != os.path.dirname(target)
            and world.state_dir not in Path(target).parents
        ):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)

    def no_link(*paths, **options):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    world.commit({".gitignore": ".env\n", "disk/a": "1", "disk/.env": "1"})
    start, opening = disk.state(root), checkpoints.take_opening(root, "run")
    world.run("sh", "-ec", "cd disk; echo 2 > a; echo 2 > new; mv .env moved").expect()
    end, closing = disk.state(root), checkpoints.take_closing(root, "run", opening, ())
    monkeypatch.setattr(os, "rename", rename_within_one_folder)
    monkeypatch.setattr(os, "link", no_link)
    killed_at(count, lambda: restore.apply_plan(root, plan(root, opening, closing).plan))
    assert (root / "disk/a").exists()
    recover()
    assert disk.state(root) in (start, end)
