"""The table of hosts: a new entry is enough, and the table stays light."""

import pytest

from ro import hosts, paths
from ro.hosts.base import EventKind, Host
from tests.install.homes import RULE, empty_hosts, tree

RO_WITH_A_THIRD_HOST = """
import sys
from ro import hosts
from ro.__main__ import main
from ro.hosts.base import Host

class ThirdHost(Host):
    name = "third"
    title = "Third Chat"
    instructions = "THIRD.md"

hosts.HOSTS += (ThirdHost(),)
sys.exit(main())
"""
PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** End Patch"


class ThirdHost(Host):
    name = "third"
    title = "Third Chat"
    session_variable = "THIRD_SESSION"


def ro(world, *args):
    return world.run("python", "-Pc", RO_WITH_A_THIRD_HOST, *args)


def test_a_host_without_a_provider_is_installed_checked_and_removed(world):
    empty_hosts(world)
    world.fake("codex")
    home = world.home / ".third"
    assert "Third Chat" not in ro(world, "install", "--dry-run").expect().out
    world.program("third", "exit 0")
    assert "Installed for Claude Code and Codex and Third Chat" in ro(world, "install").expect().out
    assert RULE in world.read(home / "THIRD.md")
    assert (home / "agents/writer.md").is_file() and (home / "skills/notai/SKILL.md").is_file()

    ro(world, "gate", "on").expect()
    checks = ro(world, "doctor", "--json").json["checks"]
    found = {(check["name"], check["status"]): check["detail"] for check in checks}
    assert found["install", "ok"] == "Up to date in ~/.claude, ~/.codex, ~/.third."
    assert "cannot ask Third Chat" in found["third gate", "warning"]

    ro(world, "uninstall", "--host", "third").expect()
    assert tree(home) == {} and RULE in world.read(world.home / ".codex/AGENTS.md")


def test_each_event_goes_to_the_host_that_sent_it(world, monkeypatch):
    monkeypatch.setattr(hosts, "HOSTS", (*hosts.HOSTS, ThirdHost()))
    monkeypatch.setenv("THIRD_SESSION", "t")
    events = ({"session_id": "t"}, {"session_id": "c"}, {"session_id": "x", "turn_id": "1"})
    assert [hosts.host_of_event(event).name for event in events] == ["third", "claude", "codex"]
    assert hosts.current_session() == (hosts.find_host("third"), "t")


@pytest.mark.parametrize(
    ("name", "given", "edited"),
    [
        ("claude", {"file_path": "a.py"}, ["a.py"]),
        ("claude", {"notebook_path": "a.ipynb"}, ["a.ipynb"]),
        ("codex", {"command": PATCH}, ["a.py", "b.py"]),
        ("codex", "no object", []),
    ],
)
def test_an_edit_names_its_files(name, given, edited):
    host = hosts.find_host(name)
    event = {"hook_event_name": "PostToolUse", "tool_input": given}
    assert host.event_kind(event) == EventKind.EDIT and host.edited_files(event) == edited


@pytest.mark.parametrize("moved", ["", "/elsewhere", "relative"])
def test_hosts_and_providers_agree_on_the_home_folders(world, monkeypatch, moved):
    monkeypatch.setenv("CODEX_HOME", moved)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", moved)
    assert hosts.find_host("codex").home() == paths.codex_home()
    assert hosts.find_host("claude").home() == paths.claude_home()


def test_the_table_imports_nothing_heavy(world):
    code = "import sys; old = {*sys.modules}; import ro.hosts; print(*{*sys.modules} - old)"
    loaded = set(world.run("python", "-Pc", code).expect().out.split())
    assert "ro.hosts.codex" in loaded
    assert not loaded & {"typing", "pathlib", "ro.paths", "ro.config", "ro.providers"}
