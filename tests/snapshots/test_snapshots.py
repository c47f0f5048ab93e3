import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ro import git
from ro.errors import RoError
from ro.git import revisions
from ro.snapshots import capture, gc, restore, scan
from tests.snapshots import disk

DAY = 24 * 3600
SET_UPS = {
    "no commits": "git update-ref -d HEAD",
    "no index": "rm -rf .git; git init -q",
    "no git": "rm -rf .git",
    "linked worktree": "mv ../project ../main; git -C ../main worktree add -q ../project",
    "mid-merge": """git switch -qc side; echo s > a; echo s > far/b; git commit -qam s
        git switch -q main; echo m > a; git rm -q far/b; git commit -qam m; ! git merge side""",
    "sparse": """git sparse-checkout init --cone; git config --worktree index.sparse true
        git sparse-checkout set near""",
    "split index": "git config core.splitIndex true; git update-index --split-index",
    "index 4": """git config feature.manyFiles true
        git update-index --index-version 4 --untracked-cache""",
    "assume-unchanged": "git update-index --assume-unchanged a near/c; echo hidden > a",
    "skip-worktree": "git update-index --skip-worktree a near/c; echo hidden > a",
    "intent to add": "touch empty; git add -N empty",
    "SHA-256": "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm x",
    "own settings": """git config --global diff.noprefix true; git config --global color.ui always
        git config --global diff.external false; git config core.fsmonitor 'touch ran'
        git config core.ignoreStat true; echo '* -diff' > .git/info/attributes
        printf '#!/bin/sh\\ntouch ran' > .git/hooks/post-index-change
        chmod +x .git/hooks/post-index-change""",
}


def contents(root, tree):
    with revisions.open_reader(root) as read:
        return {path: read(tree, path) for path in revisions.list_files(root, tree)}


def on_disk(root):
    return {path: data for path, (_, data) in disk.state(root).items()}


def age(world, seconds):
    for path in world.state_dir.rglob("*"):
        os.utime(path, (path.stat().st_mtime - seconds,) * 2)


@pytest.mark.parametrize("set_up", SET_UPS)
def test_any_repository_is_recorded_exactly_and_left_alone(world, any_size, set_up):
    root = world.project
    world.commit({"a": "1\n", "far/b": "1\n", "near/c": "1\n"})
    world.run("sh", "-ec", SET_UPS[set_up]).expect()
    of_git = [disk.state(folder) for folder in (root / ".git", world.base / "main/.git")]
    start, before = on_disk(root), capture.take_snapshot(root)
    assert contents(root, before.tree) == start
    world.write("a", "2\n")
    world.write("new/d", "2\n")
    (root / "near/c").unlink()
    after = capture.take_snapshot(root)
    gc.pin_trees(root, "run", before.tree, after.tree)
    assert capture.list_changes(root, before.tree, after.tree) == [
        ("a", "modified"),
        ("near/c", "deleted"),
        ("new/d", "added"),
    ]
    assert b"".join(capture.stream_patch(root, before.tree, after.tree, ["new"])).endswith(
        b"b/new/d\n@@ -0,0 +1 @@\n+2\n"
    )
    assert disk.read_from_tree(root, capture.working_tree(root).tree, "new/d") == b"2\n"
    restore.apply_plan(root, restore.plan_restore(root, after.tree, before.tree))
    assert on_disk(root) == start
    assert [disk.state(folder) for folder in (root / ".git", world.base / "main/.git")] == of_git


def test_a_hooks_variables_do_not_lead_git_astray(world, monkeypatch):
    world.commit({"a": "1"})
    expected = capture.Snapshot(*world.git("rev-parse", "HEAD^{tree}", "HEAD").split(), ())
    for name in (
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_WORK_TREE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_LITERAL_PATHSPECS",
    ):
        monkeypatch.setenv(name, "/nowhere")
    assert capture.take_snapshot(world.project) == expected


def test_git_missing_or_failing_is_a_clear_error(world, monkeypatch):
    for attempt in (git.run, lambda *args: list(git.stream(*args))):
        with pytest.raises(RoError, match=r"^git cat-file failed: Not a valid object name nope$"):
            attempt(world.project, "cat-file", "-p", "nope")
    monkeypatch.setenv("PATH", str(world.bin))
    with pytest.raises(RoError, match="git is not installed"):
        capture.take_snapshot(world.project)


def test_an_edit_of_the_same_size_in_the_same_instant_is_seen(world, any_size):
    world.commit({"tracked": "0"})
    for text in "123":
        for name in ("tracked", "untracked"):
            world.write(name, text)
        assert set(contents(world.project, capture.take_snapshot(world.project).tree).values()) == {
            text.encode()
        }
        world.git("add", "tracked")


@pytest.mark.parametrize("in_git", [True, False])
def test_nothing_ignored_is_copied(world, in_git):
    if not in_git:
        world.run("rm", "-rf", ".git").expect()
    world.write(world.home / ".config/git/ignore", "*.mine\n")
    hidden = [
        "a.mine",
        ".env",
        "sub/local/x",
        "sub/__pycache__/x",
        "node_modules/x",
        "env/pyvenv.cfg",
    ]
    for path in hidden:
        world.write(path, "hidden")
    world.write(".gitignore", "\ufeff.env\r\n")
    world.write("sub/.gitignore", "local/\n")
    taken = capture.take_snapshot(world.project)
    assert revisions.list_files(world.project, taken.tree) == [".gitignore", "sub/.gitignore"]
    assert taken.skipped == ("env", "node_modules")
    shadow = next((world.state_dir / "snapshots").iterdir())
    assert "hidden" not in world.git(
        "--git-dir", shadow, "cat-file", "--batch-all-objects", "--batch"
    )


def test_what_is_not_covered_is_named(world, any_size, monkeypatch):
    monkeypatch.setattr(scan, "UNTRACKED", scan.SizeLimits(file_bytes=10, total_bytes=15))
    world.commit({"tracked": "1"})
    world.write("nested/.git", "gitdir: nowhere")
    for path, size in {"a": 10, "big": 11, "over-the-total": 6, "small": 5, "tracked": 99}.items():
        world.write(path, "x" * size)
    taken = capture.take_snapshot(world.project)
    assert taken.skipped == ("big", "nested", "over-the-total")
    assert revisions.list_files(world.project, taken.tree) == ["a", "small", "tracked"]


def test_a_huge_home_folder_is_covered_from_the_top_without_our_own_state(world, monkeypatch):
    monkeypatch.setattr(scan, "MAX_UNTRACKED_ENTRIES", 30)
    os.mkfifo(world.home / "pipe")
    for path in ("notes/today", *(f"archive/{number}" for number in range(40))):
        world.write(world.home / path, "1")
    taken = capture.take_snapshot(world.home)
    assert taken.skipped == (".local", "archive", "pipe")
    assert "notes/today" in revisions.list_files(world.home, taken.tree)
    assert capture.take_snapshot(world.home) == taken


def test_kept_trees_survive_a_rewritten_history_and_our_clean_up(world, any_size):
    world.commit({"dir/a": "first", "b": "first"})
    kept = capture.take_snapshot(world.project).tree
    gc.pin_trees(world.project, "run", kept)
    world.write("b", "never kept")
    lost = capture.take_snapshot(world.project).tree
    age(world, 2 * DAY)
    script = "git rm -qrf .; git commit -q --amend --allow-empty -m x"
    script += "; git reflog expire --expire=now --all"
    world.run("sh", "-ec", f"{script}; git gc -q --prune=now").expect()
    gc.prune_snapshots(30 * DAY, 2**30)
    assert contents(world.project, kept) == {"dir/a": b"first", "b": b"first"}
    for attempt in (
        capture.list_changes,
        restore.plan_restore,
        lambda *args: list(capture.stream_patch(*args)),
    ):
        with pytest.raises(RoError, match="snapshot is gone"):
            attempt(world.project, lost, kept)
    assert contents(world.project, capture.take_snapshot(world.project).tree) == {}


def test_pruning_takes_the_oldest_of_all_projects_first(world):
    taken = []
    for number in range(4):
        root = world.base / f"project-{number % 2}"
        world.write(root / "data", random.Random(number).randbytes(100_000))
        taken.append((root, capture.take_snapshot(root).tree))
        gc.pin_trees(root, f"run-{number}", taken[-1][1])
        age(world, 2 * DAY)

    def left():
        found = []
        for root, tree in taken:
            try:
                found.append(len(disk.read_from_tree(root, tree, "data")) == 100_000)
            except RoError:
                found.append(False)
        return found

    gc.prune_snapshots(7 * DAY, 2**30)
    assert left() == [False, True, True, True]
    gc.prune_snapshots(7 * DAY, 250_000)
    assert left() == [False, False, True, True]
    gc.prune_snapshots(7 * DAY, 1)
    assert left() == [False, False, False, True]
    gc.prune_snapshots(0, 2**30)
    assert os.listdir(world.state_dir / "snapshots") == []


def test_pruning_spares_the_snapshot_of_a_run_in_progress(world):
    for number in range(3):
        world.write("a", f"old {number}")
        gc.pin_trees(world.project, f"run-{number}", capture.take_snapshot(world.project).tree)
    age(world, 2 * DAY)
    world.write("a", "in progress")
    tree = capture.take_snapshot(world.project).tree
    for number in range(3, 5):
        world.write("a", f"new {number}")
        gc.pin_trees(world.project, f"run-{number}", capture.take_snapshot(world.project).tree)
    gc.prune_snapshots(7 * DAY, 1)
    assert contents(world.project, tree) == {"a": b"in progress"}


def test_parallel_and_killed_snapshots_block_none(world):
    world.commit({f"dir{number % 5}/{number}": str(number) for number in range(50)})
    code = """if True:
        import itertools, pathlib
        from ro.snapshots import capture, gc
        print(flush=True)
        for number in itertools.count():
            pathlib.Path(".git/index").touch()
            root = pathlib.Path.cwd()
            gc.pin_trees(root, "run", capture.take_snapshot(root).tree)
    """
    chance = random.Random(1)
    for number in range(6):
        world.write("new", str(number))
        with world.start("python", "-c", code, env={"PYTHONPATH": os.getcwd()}) as process:
            process.stdout.readline()
            time.sleep(chance.uniform(0, 0.04))
            process.kill()
        assert process.returncode == -9
        with ThreadPoolExecutor(4) as pool:
            (taken,) = set(pool.map(capture.take_snapshot, [world.project] * 4))
        gc.pin_trees(world.project, "run", taken.tree)
        assert contents(world.project, taken.tree) == on_disk(world.project)


def test_a_run_that_deletes_the_repository_can_be_undone(world, any_size):
    world.commit({"dir/a": "1"})
    world.git("update-ref", "refs/remotes/origin/main", "HEAD")
    before = capture.take_snapshot(world.project).tree
    gc.pin_trees(world.project, "run", before)
    world.run("rm", "-rf", ".git", "dir").expect()
    restore.apply_plan(
        world.project,
        restore.plan_restore(world.project, capture.take_snapshot(world.project).tree, before),
    )
    assert on_disk(world.project) == {"dir/a": b"1"}


def test_a_large_committed_file_is_covered_without_being_read(world, monkeypatch):
    monkeypatch.setattr(scan, "TRACKED", scan.SizeLimits(10, 10))
    world.commit({"large": "x" * 2**20})
    assert capture.take_snapshot(world.project)[::2] == (
        world.git("rev-parse", "HEAD^{tree}").strip(),
        (),
    )


def test_a_shadow_damaged_by_a_power_cut_heals(world):
    world.write("a", "1")
    capture.take_snapshot(world.project)
    for pattern in ("objects/??/*", "staged*", "notes/*"):
        for path in world.state_dir.glob(f"snapshots/*/{pattern}"):
            path.write_bytes(b"")
    assert contents(world.project, capture.take_snapshot(world.project).tree) == {"a": b"1"}
