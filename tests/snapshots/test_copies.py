import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings

from ro.errors import Cancelled
from ro.git import merge, revisions
from ro.snapshots import capture, copies, restore, scan
from tests.snapshots import disk


def opened(world, **options):
    return copies.open_copy(world.project, capture.take_snapshot(world.project).tree, **options)


def changed(world, copy):
    return revisions.list_changes(world.project, copy.tree, copy.capture().tree)


def test_work_comes_back_and_keeps_the_index_and_edits_made_meanwhile(world):
    world.commit({"a": "1\n", "staged": "1\n", "mine": "1\n"}, message="history")
    world.write("staged", "2\n")
    world.git("add", "staged")
    world.write("untracked", "1\n")
    of_git = disk.state(world.project / ".git")
    with opened(world) as copy:
        assert disk.state(copy.path) == disk.state(world.project)
        assert world.git("status", "--short", cwd=copy.path) == ""
        assert "history" in world.git("log", "--oneline", cwd=copy.path)
        world.write(copy.path / "a", "2\n")
        assert "-1\n+2\n" in world.git("diff", cwd=copy.path)
        world.git("commit", "-qam", "by the agent", cwd=copy.path)
        for path in ("new/file", "new/__pycache__/x.pyc", ".pytest_cache/v"):
            world.write(copy.path / path, "1\n")
        assert world.git("status", "--short", "-uall", cwd=copy.path) == "?? new/file\n"
        work = copy.capture().tree
    assert not copy.path.parent.exists()
    world.write("mine", "2\n")
    plan = restore.plan_restore(world.project, copy.tree, work)
    assert plan.changes == [("a", "modified"), ("new/file", "added")]
    restore.apply_plan(world.project, plan)
    assert [world.read(name) for name in ("a", "staged", "mine")] == ["2\n"] * 3
    assert disk.state(world.project / ".git") == of_git


@pytest.mark.slow
@settings(max_examples=25)
@given(disk.EDITS, disk.EDITS)
def test_capture_and_reset_keep_the_bytes(world, start, edits):
    disk.edit(
        world.project,
        [*((name, None) for name in os.listdir(world.project) if name != ".git"), *start],
    )
    with opened(world) as copy:
        first = copy.tree
        disk.edit(copy.path, edits)
        state, work = disk.state(copy.path), copy.capture().tree
        copy.reset(first)
        assert disk.state(copy.path) == disk.state(world.project)
        copy.reset(work)
        assert disk.state(copy.path) == state
    restore.apply_plan(world.project, restore.plan_restore(world.project, first, work))
    assert disk.state(world.project) == state


def test_a_file_past_the_limit_is_named_and_not_taken_as_deleted(world, monkeypatch):
    world.commit({"grown": "1"})
    monkeypatch.setattr(scan, "TRACKED", scan.SizeLimits(10, 100))
    with opened(world) as copy:
        world.write(copy.path / "grown", "x" * 11)
        assert copy.capture()[::2] == (copy.tree, ("grown",))


def test_a_new_file_does_not_overwrite_an_ignored_one_of_the_users(world):
    world.commit({".gitignore": ".env\n", ".env": "mine"})
    with opened(world) as copy:
        assert not (copy.path / ".env").exists()
        world.write(copy.path / ".gitignore", "")
        world.write(copy.path / ".env", "theirs")
        assert restore.plan_restore(world.project, copy.tree, copy.capture().tree).conflicts == [
            ".env"
        ]


def test_a_blind_copy_holds_only_what_was_chosen(world):
    world.commit({"solution.py": "the answer", "tests/test_a.py": "1"}, message="the plan")
    with opened(world, only=lambda path: path.startswith("tests/")) as copy:
        assert list(disk.state(copy.path)) == ["tests/test_a.py"]
        everything = world.git("cat-file", "--batch-all-objects", "--batch", cwd=copy.path)
        assert "test_a.py" in everything and not any(
            word in everything for word in ("answer", "plan", "solution")
        )
        world.write(copy.path / "tests/test_b.py", "2")
        assert world.git("status", "--short", cwd=copy.path) == "?? tests/test_b.py\n"
        assert changed(world, copy) == [("tests/test_b.py", "added")]


def test_included_files_are_there_and_never_captured(world):
    ignored = dict.fromkeys(
        [".env", "conf/a.local", "data/keep/x", "data/other", "new/.env", "not-named"], "1"
    )
    world.write(".gitignore", ".env\n*.local\ndata/\nnot-named\n")
    world.commit(
        {
            "conf/tracked": "1",
            ".worktreeinclude": "\ufeff# local\r\n.env\r\nconf/\r\ndata/keep/\r\n",
        }
    )
    for path, text in (ignored | {"new/file": "1"}).items():
        world.write(path, text)
    with opened(world) as copy:
        assert ignored.keys() - disk.state(copy.path).keys() == {"data/other", "not-named"}
        world.write(copy.path / ".env", "2")
        world.write(copy.path / ".gitignore", "")
        assert changed(world, copy) == [(".gitignore", "modified")]
        world.write(copy.path / "data/planted", "1")
        copy.reset(copy.tree)
        assert os.listdir(copy.path / "data") == ["keep"]
    assert world.read(".env") == "1"


def test_what_a_set_up_command_made_survives_a_reset(world):
    world.commit({".gitignore": "built/\n"})
    with opened(world) as copy:
        world.run("sh", "-c", "mkdir built; touch built/x lock", cwd=copy.path).expect()
        copy.adopt()
        assert changed(world, copy) == []
        copy.reset(copy.tree)
        assert sorted(disk.state(copy.path)) == [".gitignore", "built/x", "lock"]


def test_submodules_are_there_without_a_way_into_their_repository(world):
    world.commit({"lib.txt": "1"})
    world.git("clone", "-q", ".", world.base / "lib")
    world.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", world.base / "lib", "deps/lib"
    )
    with opened(world) as copy:
        assert os.listdir(copy.path / "deps/lib") == ["lib.txt"]
        assert copy.capture()[::2] == (copy.tree, ())


def test_node_uses_the_copys_workspaces_and_cannot_harm_the_users_packages(world):
    manifest = {
        "workspaces": ["packages/*"],
        "scripts": {"test": "node -p \"require('a') + require('dep')\""},
    }
    world.write("packages/a/package.json", '{"name": "a", "version": "1.0.0"}')
    world.write("package.json", json.dumps(manifest))
    world.run("npm", "install", "--offline", "--no-audit", "--no-update-notifier").expect()
    world.write("node_modules/dep/index.js", "module.exports = require('absolute')")
    (world.project / "node_modules/absolute").symlink_to(world.project / "packages/a")
    world.commit({".gitignore": "node_modules\n", "packages/a/index.js": "module.exports = 'user'"})
    before = disk.state(world.project)
    with opened(world) as copy:
        world.write(copy.path / "packages/a/index.js", "module.exports = 'copy'")
        done = world.run(
            "npm", "test", "--silent", "--no-update-notifier", cwd=copy.path, env=copy.env
        )
        assert done.expect().out == "copycopy\n"
        world.write(copy.path / "node_modules/dep/index.js", "spoilt")
        assert changed(world, copy) == [("packages/a/index.js", "modified")]
    assert disk.state(world.project) == before


# The shape of the import hook that setuptools writes for an editable install.
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {"app": %r}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("style", ["pth", "finder"])
@pytest.mark.parametrize("place", ["project/.venv", "elsewhere"])
def test_an_editable_install_imports_the_copys_code(world, monkeypatch, style, place):
    monkeypatch.setenv("RO_STATE_DIR", str(world.base / "Application Support"))
    venv = world.base / place
    world.run(sys.executable, "-m", "venv", "--without-pip", venv).expect()
    packages = next(venv.glob("lib/*/site-packages"))
    world.write(packages / "dep.py", "name = 'dep'")
    if style == "pth":
        world.write(packages / "app.pth", f"{world.project}/src\n")
    else:
        world.write(packages / "app.pth", "import __editable___app_finder\n")
        world.write(packages / "__editable___app_finder.py", FINDER % f"{world.project}/src/app")
    script = f"#!{venv}/bin/python\nimport app, dep, sys\nprint(app.name, dep.name, sys.prefix)\n"
    world.write(venv / "bin/check", script).chmod(0o755)
    world.commit({"src/app/__init__.py": "name = 'user'", ".gitignore": ".venv\n"})
    monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
    with opened(world) as copy:
        world.write(copy.path / "src/app/__init__.py", "name = 'copy'")
        prefix = venv if place == "elsewhere" else copy.path / ".venv"
        done = world.run(
            "sh", "-c", "check", cwd=copy.path, env={"PATH": os.environ["PATH"]} | copy.env
        )
        assert (done.out, done.err) == (f"copy dep {prefix}\n", "")
        if place != "elsewhere":
            assert world.run(".venv/bin/check", cwd=copy.path).out == done.out
        assert changed(world, copy) == [("src/app/__init__.py", "modified")]
    assert world.run(venv / "bin/check").out.startswith("user dep")


@pytest.mark.parametrize("ending", [ValueError, Cancelled])
def test_a_copy_is_removed_however_the_work_ends(world, ending):
    with pytest.raises(ending), opened(world) as copy:
        world.write(copy.path / "locked/file", "1").parent.chmod(0o500)
        raise ending
    assert os.listdir(world.state_dir / "copies") == []


def test_a_copy_left_by_a_kill_is_swept_and_live_ones_are_not(world):
    world.commit({"a": "1"})
    code = """if True:
        import os, pathlib
        from ro.snapshots import capture, copies
        root = pathlib.Path.cwd()
        with copies.open_copy(root, capture.take_snapshot(root).tree):
            os.kill(os.getpid(), 9)
    """
    world.run("python", "-c", code, env={"PYTHONPATH": os.getcwd()}).expect(-9)
    assert len(os.listdir(world.state_dir / "copies")) == 1

    def work(number):
        with opened(world) as copy:
            world.write(copy.path / str(number), "1")
            return changed(world, copy)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(12))) == [[(str(number), "added")] for number in range(12)]
    assert os.listdir(world.state_dir / "copies") == []


def test_merging_trees(world):
    lines = "".join(f"{number}\n" for number in range(9))
    world.commit({"both": lines, "clash": "0\n", "gone": "0\n", "swap": "0\n"})
    sides = {
        "one": {
            "both": "a\n" + lines,
            "clash": "1\n",
            "gone": None,
            "kind": "1\n",
            "swap/x": "1\n",
            "same": "s\n",
        },
        "two": {
            "both": lines + "z\n",
            "clash": "2\n",
            "gone": "2\n",
            "kind/x": "2\n",
            "swap": None,
            "same": "s\n",
        },
    }
    with opened(world) as copy:
        base, work = copy.tree, []
        for edits in sides.values():
            disk.edit(
                copy.path, [(path, text and (0o644, text.encode())) for path, text in edits.items()]
            )
            work.append(copy.capture().tree)
            copy.reset(base)
        merged = merge.merge_trees(world.project, base, *work, labels=("one", "two"))
        assert merged.conflicts == ["clash", "gone", "kind/x"]
        copy.reset(merged.tree)
        assert {path: data.decode() for path, (_, data) in disk.state(copy.path).items()} == {
            "both": f"a\n{lines}z\n",
            "clash": "<<<<<<< one\n1\n=======\n2\n>>>>>>> two\n",
            "gone": "2\n",
            "kind": "1\n",
            "swap/x": "1\n",
            "same": "s\n",
        }
