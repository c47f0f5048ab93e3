"""ro init, and the same on a first task."""

import errno
import os

import pytest

from ro import files
from ro.memory import scaffold
from tests.support import messages_api
from tests.support.fake import Turn

ALL = ["AGENTS.md", "CLAUDE.md", "memory/context.md", "memory/decisions.md"]


def present(folder):
    return [name for name in ALL if (folder / name).exists()]


def test_init_creates_what_is_missing_at_the_root_once(world):
    world.write("AGENTS.md", "mine")
    folder = world.write("src/a.py", "").parent
    assert world.ro("init", "--json", cwd=folder).expect().json["created"] == ALL[1:]
    assert world.ro("init", "--json").expect().json["created"] == []
    assert world.read("AGENTS.md") == "mine" and present(folder) == []
    assert (
        world.ro("memory", "show", "--json").json
        == world.ro("memory", "check", "--json").json
        == []
    )


def test_the_real_claude_still_reads_agents_md(world):
    api = world.claude(messages_api.Text("done"))
    world.write("AGENTS.md", "The canary rule.\n")
    world.ro("init").expect()
    world.run("claude", "-p", "hello").expect()
    assert "The canary rule." in str(api.requests)


@pytest.mark.parametrize("name", ["CLAUDE.md", ".claude/CLAUDE.md"])
def test_an_own_claude_md_is_kept_and_the_user_hears_that_it_hides_agents_md(world, name):
    world.write(name, "mine")
    done = world.ro("init", "--json").expect()
    assert "CLAUDE.md" not in done.json["created"] and world.read(name) == "mine"
    assert f"AGENTS.md` to {name}" in done.err


def test_init_writes_through_no_link_and_not_in_the_home_folder(world):
    (world.project / "AGENTS.md").symlink_to(world.base / "planted.md")
    (world.project / "memory").symlink_to(world.base / "tmp")
    assert "leads out" in world.ro("init").expect(2).err
    (world.project / "memory").unlink()
    world.ro("init").expect()
    assert not (world.base / "planted.md").exists() and not list((world.base / "tmp").iterdir())
    assert (
        "not a project" in world.ro("init", cwd=world.home).expect(2).err
        and present(world.home) == []
    )


@pytest.mark.slow
def test_the_first_task_that_changes_files_creates_them_and_undo_takes_them_back(world):
    world.fake("codex", Turn(when="edit it", shell="echo x >> a.txt"), Turn(when="explain it"))
    for args in ([], ["build"], ["analyze"], ["--dry-run"], ["--access", "read"]):
        world.ro(*args, "explain it").expect()
    assert os.listdir(world.project) == [".git"]
    world.ro("edit it", env={"RO_AUTO_INIT": "false"}).expect()
    world.ro("edit it", cwd=world.home)
    assert present(world.project) == present(world.home) == []

    done = world.ro("edit it", "--json").expect()

    assert ", ".join(ALL) in done.err and done.json["first_files"] == ALL
    assert sorted(done.json["changed_files"]) == sorted([*ALL, "a.txt"])
    assert [world.read(name).encode() for name in ALL] == [
        scaffold.read_template(name) for name in ALL
    ]
    world.ro("undo", "--yes").expect()
    assert sorted(os.listdir(world.project)) == [".git", "a.txt"] and world.read("a.txt") == "x\n"


@pytest.mark.parametrize("name", ["AGENTS.md", "claude.md", "memory/allocator.c"])
def test_a_task_creates_nothing_where_one_of_them_exists(world, name):
    world.fake("codex", Turn(write={"a.txt": "x"}))
    world.commit({name: "mine"})
    world.ro("a task").expect()
    assert world.git("status", "--porcelain") == "?? a.txt\n"


@pytest.mark.parametrize("name", ALL)
def test_a_file_that_the_agent_wrote_stays_and_the_others_join_it(world, name):
    world.fake("codex", Turn(write={name: "the agent's"}))
    assert sorted(world.ro("a task", "--json").expect().json["changed_files"]) == ALL
    assert world.read(name) == "the agent's"


def test_a_shared_copy_does_not_stand_for_the_projects_own_memory(world):
    world.fake("codex", Turn(when="edit it", write={"a.txt": "x"}), Turn())
    other = world.write(world.base / "other/README.md", "Tokens last an hour.\n").parent
    world.ro("explain it", "--share", other).expect()
    assert world.ro("edit it", "--json").expect().json["first_files"] == ALL


def test_a_task_keeps_its_answer_when_the_files_cannot_be_made(world):
    world.fake("codex", Turn("the answer", write={"memory": "a file"}))
    done = world.ro("a task").expect()
    assert (
        done.out == "the answer\n"
        and "is not a folder" in done.err
        and present(world.project) == []
    )


def test_init_leaves_nothing_when_no_byte_can_be_written(world):
    assert "AGENTS.md" in world.run("sh", "-c", "ulimit -f 0; exec ro init").expect(1).err
    assert os.listdir(world.project) == [".git"]


@pytest.mark.parametrize("last", ALL)
def test_a_disk_that_fills_at_any_file_leaves_none(world, monkeypatch, last):
    write = files.write

    def filling(path, data):
        if path == world.project / last:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    monkeypatch.setattr(files, "write", filling)
    with pytest.raises(OSError, match="No space"):
        scaffold.create_missing_files(world.project)
    assert os.listdir(world.project) == [".git"]
