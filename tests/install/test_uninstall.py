import os

import pytest

from tests.install.homes import RULE, described, empty_hosts, host_tree, live_in, tree


def plugin_links(world):
    return {
        host: sorted(link.name for link in (world.home / f".{host}/skills").glob("*-helper"))
        for host in ("claude", "codex")
    }


def test_plugins_that_an_uninstall_took_out_stay_out(world):
    empty_hosts(world)
    world.ro("plugin", "install", "sql-helper").expect()
    world.ro("plugin", "install", "api-designer").expect()
    world.ro("uninstall").expect()
    start = host_tree(world)
    world.ro("plugin", "remove", "api-designer").expect()
    world.ro("plugin", "update", "--yes").expect()
    assert host_tree(world) == start

    world.ro("plugin", "install", "debug-helper").expect()
    assert plugin_links(world) == {"claude": ["debug-helper"], "codex": ["debug-helper"]}
    world.ro("install", "--host", "codex").expect()
    assert plugin_links(world) == {
        "claude": ["debug-helper"],
        "codex": ["debug-helper", "sql-helper"],
    }
    world.ro("uninstall", "--host", "codex").expect()
    assert plugin_links(world) == {"claude": ["debug-helper"], "codex": []}
    world.ro("plugin", "install", "sql-helper").expect()
    assert plugin_links(world)["claude"] == ["debug-helper", "sql-helper"]


@pytest.mark.parametrize("damaged", [".local/share/ro/plugins.json", ".config/ro/agents/a.md"])
def test_a_damaged_file_shows_in_doctor_and_does_not_stop_an_uninstall(world, damaged):
    def complaints():
        checks = world.ro("doctor", "--json").expect(1).json["checks"]
        return [check["status"] for check in checks if damaged in check["detail"]]

    live_in(world)
    codex, file = tree(world.home / ".codex"), world.write(world.home / damaged, b"{\0\xff")
    assert complaints() == ["broken"]
    file.unlink()
    world.ro("plugin", "install", "sql-helper").expect()
    world.ro("install").expect()
    file.write_bytes(b"{\0\xff")
    assert complaints() == ["broken"]

    world.ro("uninstall", "--host", "codex").expect()
    assert (
        tree(world.home / ".codex") == codex
        and (world.home / ".claude/skills/sql-helper/SKILL.md").is_file()
    )
    world.ro("uninstall").expect()


def test_one_host_leaves_without_a_word_or_a_change_for_the_other(world):
    live_in(world)
    world.write(world.home / ".claude/agents/reviewer.md", described("reviewer", "Mine."))
    assert "except as noted" in world.ro("install").expect().out
    world.write(world.config_dir / "rules/new.md", "Not installed yet.")
    claude = tree(world.home / ".claude", world.home / "dotfiles")
    done = world.ro("uninstall", "--host", "codex").expect()
    assert "clash" not in done.err and "ro install" not in done.err
    assert tree(world.home / ".claude", world.home / "dotfiles") == claude
    assert all(map(os.path.exists, claude))


def test_a_host_that_imported_the_block_gets_its_own(world):
    world.write(world.home / ".codex/AGENTS.md", "Mine.\n")
    claude = world.write(world.home / ".claude/CLAUDE.md", "@~/.codex/AGENTS.md\n")
    world.ro("install").expect()
    assert RULE not in claude.read_text()
    world.ro("uninstall", "--host", "codex").expect()
    assert RULE in claude.read_text() and world.read(world.home / ".codex/AGENTS.md") == "Mine.\n"


@pytest.mark.parametrize("options", [(), ("--host", "claude")])
@pytest.mark.parametrize("set_up", [live_in, empty_hosts])
def test_a_block_that_stays_is_a_failure_until_it_is_gone(world, set_up, options):
    set_up(world)
    world.ro("install").expect()
    file = world.home / ".claude/CLAUDE.md"
    file.write_text(damaged := file.read_text().replace("<!-- ro:end -->\n", ""))
    done = world.ro("uninstall", *options).expect(1)
    assert (
        "Not fully uninstalled" in done.out
        and "Delete it by hand" in done.err
        and file.read_text() == damaged
    )
    assert world.ro("uninstall", *options, "--json").expect(1).json["ok"] is False
    file.write_text("Mine.\n")
    world.ro("uninstall", *options).expect()


def test_hooks_that_stay_are_a_failure(world):
    live_in(world)
    world.ro("install").expect()
    (world.home / ".codex/hooks.json").chmod(0o444)
    assert "still in ~/.codex/hooks.json" in world.ro("uninstall").expect(1).out


def test_the_block_leaves_a_file_that_an_editor_saved_over_our_link(world):
    empty_hosts(world)
    world.ro("install").expect()
    file = world.home / ".claude/CLAUDE.md"
    world.write(world.home / "draft", f"Mine.\n{file.read_text()}").replace(file)
    world.ro("uninstall").expect()
    assert file.read_text() == "Mine.\n"


def test_without_its_record_it_does_not_claim_that_nothing_is_there(world):
    empty_hosts(world)
    world.ro("install").expect()
    (world.data_dir / "install.json").unlink()
    assert "Run `ro install` to rebuild it" in world.ro("uninstall").expect(2).err
