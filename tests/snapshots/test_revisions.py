import os
import sys

import pytest

from ro.errors import RoError
from ro.git import revisions
from ro.review import base_branch
from ro.snapshots import capture, gc, review_views
from tests.snapshots import disk


def against_head(root, tree):
    return revisions.list_changes(root, revisions.resolve_tree(root, "HEAD"), tree)


def test_an_autocrlf_checkout_differs_only_where_it_was_edited(world):
    world.git("config", "core.autocrlf", "true")
    world.git("config", "core.fileMode", "false")
    world.commit({"a": "1\r\n2\r\n", "b": "1\r\n"})
    world.write("a", "1\r\n3\r\n")
    world.write("b", "1\r\n").chmod(0o755)
    world.write("new", "n\r\n")
    of_git = disk.state(world.project / ".git")
    tree = capture.working_tree(world.project).tree
    assert against_head(world.project, tree) == [("a", "modified"), ("new", "added")]
    patch = revisions.stream_diff(
        world.project, revisions.resolve_tree(world.project, "HEAD"), tree, "--patch", paths=["a"]
    )
    assert b"".join(patch).endswith(b"@@\n 1\n-2\n+3\n")
    assert disk.state(world.project / ".git") == of_git


def test_the_working_tree_is_what_git_would_stage(world):
    assert capture.working_tree(world.project).tree == revisions.resolve_tree(world.project, None)
    world.commit({"file": "1", "dir/a": "1", "gone": "1", ".gitignore": "*.log\n"})
    disk.edit(
        world.project, [(path, (0o755, b"2")) for path in ("file/x", "dir", "x.log", "caf\udce9\n")]
    )
    (world.project / "gone").unlink()
    tree = capture.working_tree(world.project).tree
    world.git("add", "--all")
    assert tree == world.git("write-tree").strip() == revisions.staged_tree(world.project)


def test_a_file_that_stopped_being_ignored_is_reviewed(world):
    world.commit({".gitignore": "gen\n", "gen": "1"})
    capture.take_snapshot(world.project)
    world.write(".gitignore", "")
    capture.take_snapshot(world.project)
    assert ("gen", "added") in against_head(world.project, capture.working_tree(world.project).tree)


def test_in_a_hook_the_staged_tree_is_that_of_the_commit_in_hand(world):
    world.commit({"a": "1"})
    world.write("a", "2")
    code = "import pathlib; from ro.git import revisions; "
    code += "print(revisions.staged_tree(pathlib.Path.cwd()))"
    script = f"#!/bin/sh\nPYTHONPATH={os.getcwd()} {sys.executable} -c '{code}' > ../seen\n"
    world.write(".git/hooks/pre-commit", script).chmod(0o755)
    world.git("commit", "-qam", "all")
    assert world.read("../seen") == world.git("rev-parse", "HEAD^{tree}")


def test_a_repository_that_git_refuses_is_not_reviewed_as_a_plain_folder(world):
    world.write(".git/config", "[broken")
    world.write("a", "1")
    assert revisions.list_files(world.project, capture.take_snapshot(world.project).tree) == [
        "a"
    ]  # so undo still works
    for attempt in (
        capture.working_tree,
        revisions.staged_tree,
        lambda root: revisions.resolve_tree(root, "HEAD"),
    ):
        with pytest.raises(RoError, match="bad config"):
            attempt(world.project)


def test_read(world):
    world.commit({"dir/new\nline": b"\xff\r\n"})
    tree = revisions.resolve_tree(world.project, "main")
    paths = ("dir/new\nline", "dir", "missing", "dir/new\nline/x", "../x", "")
    assert [disk.read_from_tree(world.project, tree, path) for path in paths] == [
        b"\xff\r\n",
        *[None] * 5,
    ]
    assert revisions.list_files(world.project, tree) == ["dir/new\nline"]


def test_branches_and_bases(world):
    root = world.project
    assert (base_branch.find_default_base(root), revisions.find_commit(root, "HEAD")) == (
        None,
        None,
    )
    world.commit(message="first")
    first = revisions.find_commit(root, ":/first")
    world.git("switch", "-qc", "feature/x")
    world.commit()
    assert (base_branch.find_default_base(root), revisions.current_branch(root)) == (
        "main",
        "feature/x",
    )
    assert revisions.merge_base(root, "main") == first
    world.git("update-ref", "refs/remotes/origin/develop", first)
    world.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    assert base_branch.find_default_base(root) == "origin/develop"
    world.git("switch", "-q", "--orphan", "other")
    world.commit()
    assert revisions.merge_base(root, "main") is None
    for name in ("nope", "--all", "", "main..other", "main^{tree}"):
        with pytest.raises(RoError, match="no commit or branch"):
            revisions.resolve_tree(root, name)


def test_a_partial_clone_fetches_what_a_diff_needs(world):
    world.commit({"a": "1\n", "far/b": "far\n"})
    world.commit({"a": "2\n"})
    world.git("config", "uploadpack.allowFilter", "true")
    clone = world.base / "clone"
    world.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{world.project}", clone)
    old, new = revisions.resolve_tree(clone, "HEAD~"), capture.working_tree(clone).tree
    assert b"".join(revisions.stream_diff(clone, old, new, "--patch")).endswith(b"-1\n+2\n")
    with review_views.open_view(clone, new) as view:
        assert list(disk.state(view)) == ["a"]
    gc.pin_trees(clone, "run", capture.take_snapshot(clone).tree, new)


def test_a_view_has_no_excluded_file_no_history_and_no_way_out(world):
    links = {
        "inside": b"src/a",
        "up": b"../x",
        "absolute": os.fsencode(world.project / "key"),
        "self": b".",
    }
    disk.edit(
        world.project,
        [(name, ("link", target)) for name, target in (links | {"chain": b"self/.."}).items()],
    )
    world.commit({"src/a": "1\r\n", "key": "secret", ".gitattributes": "* eol=lf ident\n"})
    tree = capture.take_snapshot(world.project).tree
    with review_views.open_view(world.project, tree, lambda path: path == "key") as view:
        assert sorted(disk.state(view)) == [".gitattributes", "inside", "self", "src/a"]
        assert (view / "inside").read_bytes() == b"1\r\n"
        assert world.run(
            "git", "cat-file", "-p", world.git("rev-parse", "HEAD:key").strip(), cwd=view
        ).code
        assert world.git("grep", "-l", "1", cwd=view) == "src/a\n"


def test_a_view_is_reused_and_mended_but_never_shared(world):
    world.commit({"same": "1", "edited": "1", "spoilt": "1", "secret": "1"})
    first = capture.working_tree(world.project).tree
    with review_views.open_view(world.project, first) as view:
        untouched = (view / "same").stat().st_ctime_ns
        world.write(view / "spoilt", "rubbish")
        world.write(view / "stray/file", "rubbish")
        world.write(view.parent / ".index.lock", "")
        with review_views.open_view(world.project, first) as other:
            assert other != view
    world.write("edited", "2")
    with review_views.open_view(
        world.project, capture.working_tree(world.project).tree, "secret".__eq__
    ) as again:
        assert again == view and (view / "same").stat().st_ctime_ns == untouched
        assert disk.state(view) == disk.state(world.project, skip=(".git", "secret"))
        gc.prune_snapshots(0, 0)
        assert view.exists() and not other.exists()
