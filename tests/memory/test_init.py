"""ro init, and the same on a first task."""

import pytest

from tests.support import messages_api

ALL = ["AGENTS.md", "CLAUDE.md", "memory/context.md", "memory/decisions.md"]


def present(folder):
    return [name for name in ALL if (folder / name).exists()]


def test_init_creates_what_is_missing_at_the_root_once(world):
    world.write("AGENTS.md", "mine")
    folder = world.write("src/a.py", "").parent
    assert world.ro("init", "--json", cwd=folder).expect().json["created"] == ALL[1:]
    assert world.ro("init", "--json").expect().json["created"] == []
    assert world.read("AGENTS.md") == "mine" and present(folder) == []
    assert world.ro("memory", "show", "--json").json == world.ro("memory", "check", "--json").json == []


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
    assert "not a project" in world.ro("init", cwd=world.home).expect(2).err and present(world.home) == []


def test_the_first_task_that_may_write_creates_them_and_says_so(world):
    world.fake("codex")
    for args in (["analyze"], ["--dry-run"], ["--access", "read"]):
        world.ro(*args, "a task").expect()
    world.ro("a task", env={"RO_AUTO_INIT": "false"}).expect()
    world.ro("a task", cwd=world.home)
    assert present(world.project) == present(world.home) == []
    assert ", ".join(ALL) in world.ro("a task").expect().err and present(world.project) == ALL


@pytest.mark.parametrize("name", ["AGENTS.md", "claude.md", "memory/allocator.c"])
def test_a_task_creates_nothing_where_one_of_them_exists(world, name):
    world.fake("codex")
    world.commit({name: "mine"})
    world.ro("a task").expect()
    assert world.git("status", "--porcelain") == ""
