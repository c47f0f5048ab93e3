"""Submodules, and clones inside a project."""

import subprocess

import pytest

from ro.git import nested, revisions
from ro.snapshots import capture, copies, gc, restore
from tests.snapshots import disk

LIBRARY = """git init -q ../lib; cd ../lib; echo 1 > a.py; echo 1 > b.py; echo '*.log' > .gitignore
git add .; git commit -qm one; cd ../project"""
ADD = "git -c protocol.file.allow=always submodule -q"
KINDS = {
    "submodule": f"{ADD} add ../lib deps/lib; git commit -qm lib",
    "pointer without .gitmodules": """git clone -q ../lib deps/lib
        git add deps/lib; git commit -qm lib""",
    "clone": "git clone -q ../lib deps/lib",
    "clone in a clone": """git init -q deps; git -C deps commit -q --allow-empty -m x
        git clone -q ../lib deps/lib""",
    "submodule in a submodule": f"""git init -q ../deps
        (cd ../deps; {ADD} add ../lib lib; git commit -qm lib)
        {ADD} add ../deps deps; {ADD} update --init --recursive; git commit -qm deps""",
}
EDITS = "cd deps/lib; echo 2 > a.py; rm b.py; echo 1 > c.py; echo 1 > ignored.log"
CHANGES = [("deps/lib/a.py", "modified"), ("deps/lib/b.py", "deleted"), ("deps/lib/c.py", "added")]


def sh(world, script):
    world.run("sh", "-ec", script).expect()


def set_up(world, kind):
    world.commit({"app.py": "1\n"})
    sh(world, f"{LIBRARY}; {KINDS[kind]}")
    return world.project


def compared(root, old, new=None):
    """The changes and what was skipped, from a commit to a tree or to the working tree."""
    old_tree, now = revisions.resolve_tree(root, old), capture.working_tree(root)
    sides = revisions.align_trees(root, old_tree, new or now.tree, is_working_tree=not new)
    return revisions.list_changes(root, sides.old, sides.new), now.skipped + sides.skipped


@pytest.mark.parametrize("kind", KINDS)
def test_edits_inside_are_listed_reviewed_and_undone(world, any_size, kind):
    root = set_up(world, kind)
    start, of_git = disk.state(root), disk.state(root / ".git")
    assert compared(root, "HEAD") == compared(root, "HEAD", revisions.staged_tree(root)) == ([], ())
    before = capture.take_snapshot(root)
    sh(world, EDITS)
    after = capture.take_snapshot(root)
    assert (capture.list_changes(root, before.tree, after.tree), after.skipped) == (CHANGES, ())
    assert compared(root, "HEAD") == (CHANGES, ())
    restore.apply_plan(root, restore.plan_restore(root, after.tree, before.tree))
    assert disk.state(root, skip=(".git", "ignored.log")) == start
    assert disk.state(root / ".git") == of_git


@pytest.mark.parametrize("kind", ["submodule", "pointer without .gitmodules"])
def test_a_moved_pointer_shows_the_files_that_differ(world, kind):
    root = set_up(world, kind)
    sh(world, f"{EDITS}; git add .; git commit -qm two")
    assert compared(root, "HEAD") == (CHANGES, ())
    assert compared(root, "HEAD", revisions.staged_tree(root)) == ([], ())
    world.git("add", "deps/lib")
    assert compared(root, "HEAD", revisions.staged_tree(root)) == (CHANGES, ())
    world.git("commit", "-qm", "moved")
    assert compared(root, "HEAD~", revisions.resolve_tree(root, "HEAD")) == (CHANGES, ())


def test_a_new_submodule_brings_its_files(world):
    root = set_up(world, "submodule")
    assert ("deps/lib/a.py", "added") in compared(root, "HEAD~")[0]


def test_a_commit_that_is_not_at_hand_is_named(world):
    root = set_up(world, "submodule")
    sh(
        world,
        f"git update-index --cacheinfo 160000,{'1' * 40},deps/lib; "
        "git commit -qm lost; echo 2 > deps/lib/a.py",
    )
    assert compared(root, "HEAD") == (CHANGES[:1], ("deps/lib",))
    assert compared(root, "HEAD~", revisions.resolve_tree(root, "HEAD")) == ([], ("deps/lib",))


def test_a_submodule_that_is_not_checked_out_is_no_change_until_its_pointer_moves(world):
    set_up(world, "submodule")
    clone = world.base / "clone"
    world.git("clone", "-q", ".", clone)
    assert compared(clone, "HEAD") == ([], ())
    world.git("update-index", "--cacheinfo", f"160000,{'1' * 40},deps/lib", cwd=clone)
    assert compared(clone, "HEAD") == ([("deps/lib", "modified")], ("deps/lib",))


def test_a_deleted_clone_comes_back(world, any_size):
    root = set_up(world, "clone")
    start, before = disk.state(root), capture.take_snapshot(root).tree
    gc.pin_trees(root, "run", before)
    sh(world, "rm -rf deps")
    restore.apply_plan(root, restore.plan_restore(root, capture.take_snapshot(root).tree, before))
    assert disk.state(root) == start


UNREADABLE = {
    "damaged": "git clone -q ../lib inner; echo rubbish > inner/.git/index",
    "another hash": "git init -q --object-format=sha256 inner",
    "linked worktree": "git worktree add -q inner",
    "work tree elsewhere": 'git clone -q ../lib inner; git -C inner config core.worktree "$PWD"',
    "own filter": """git clone -q ../lib inner; cd inner; echo '* filter=x' > .gitattributes
        git config filter.x.clean 'touch ../ran; cat'; echo 2 > a.py""",
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_a_repository_that_cannot_be_read_is_named(world, kind):
    world.commit({"app.py": "1\n"})
    sh(world, f"{LIBRARY}; {UNREADABLE[kind]}")
    assert capture.take_snapshot(world.project).skipped == ("inner",)
    assert compared(world.project, "HEAD") == ([], ("inner",))
    assert not (world.project / "ran").exists()


def test_repositories_past_the_limit_are_named(world, monkeypatch):
    monkeypatch.setattr(nested, "MAX_REPOSITORIES", 1)
    sh(world, "git init -q a; git init -q b; touch a/x b/x")
    taken = capture.take_snapshot(world.project)
    assert (revisions.list_files(world.project, taken.tree), taken.skipped) == (["a/x"], ("b",))


@pytest.mark.parametrize("kind", ["submodule", "clone"])
def test_work_on_them_in_a_copy_comes_back(world, kind):
    root = set_up(world, kind)
    with copies.open_copy(root, capture.take_snapshot(root).tree) as copy:
        world.run(
            "sh", "-ec", f"git init -q made; echo 1 > made/m.py; {EDITS}", cwd=copy.path
        ).expect()
        plan = restore.plan_restore(root, copy.tree, copy.capture().tree)
    assert plan.changes == [*CHANGES, ("made/m.py", "added")]


def test_a_project_without_any_starts_no_git_for_them(world, monkeypatch):
    world.commit({"app.py": "1\n"})
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda argv, **options: commands.extend(argv) or start(argv, **options)
    )
    capture.working_tree(world.project)
    revisions.resolve_tree(world.project, "HEAD")
    revisions.staged_tree(world.project)
    assert "write-tree" in commands and not {"ls-tree", "--stage", "--show-toplevel"} & set(
        commands
    )
