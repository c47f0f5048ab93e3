import json
import re
import tomllib
from pathlib import Path

import pytest

from ro import files
from tests.install.homes import (
    AGENTS,
    HOOKS,
    MAIN_AGENTS,
    RULE,
    SKILLS,
    append,
    codex_os,
    described,
    empty_hosts,
    host_tree,
    link,
    live_in,
    tree,
)
from tests.support.world import REPO


def test_a_lived_in_home_keeps_its_bytes_links_and_modes(world):
    live_in(world)
    start, agents = host_tree(world), world.home / ".codex/AGENTS.md"
    original = agents.read_bytes()

    world.ro("install").expect()

    assert agents.read_bytes().startswith(original) and RULE in agents.read_text()
    assert not re.search(rb"(?<!\r)\n", agents.read_bytes())
    assert agents.stat().st_mode & 0o777 == 0o600
    assert (world.home / ".claude/CLAUDE.md").is_symlink() and RULE in world.read(
        world.home / "dotfiles/claude.md"
    )

    world.write(world.config_dir / "rules/tabs.md", "Indent with tabs.")
    world.ro("install").expect()
    assert "Indent with tabs." in agents.read_text()
    copies = sorted(copy.read_bytes() for copy in (world.data_dir / "backups").iterdir())
    assert copies == [b"Claude, answer in sonnets.\n", HOOKS.encode(), original]

    said = world.ro("uninstall").expect().err
    assert host_tree(world) == start
    assert "~/.config/ro" in said and (world.config_dir / "rules/tabs.md").exists()
    assert [path.name for path in world.data_dir.iterdir()] == ["backups"]


def test_again_changes_nothing_and_a_dry_run_writes_nothing(world):
    live_in(world)
    start = tree(world.home)
    preview = world.ro("install", "--dry-run", "--json").expect().json
    assert tree(world.home) == start
    assert world.ro("install", "--json").expect().json["changes"] == preview["changes"] != []

    stamps = {path: path.lstat().st_mtime_ns for path in tree(world.home)}
    assert world.ro("install", "--json").expect().json["changes"] == []
    world.ro("uninstall", "--dry-run").expect()
    assert {path: path.lstat().st_mtime_ns for path in tree(world.home)} == stamps


def test_only_hosts_that_are_present_are_written(world):
    assert "npm install -g @openai/codex" in world.ro("install").expect(3).err
    world.fake("claude")
    world.ro("install").expect()
    assert (world.home / ".claude/CLAUDE.md").is_symlink() and not (world.home / ".codex").exists()
    world.ro("uninstall").expect()
    assert not (world.home / ".claude").exists()
    assert "No host `cursor`" in world.ro("install", "--host", "cursor").expect(2).err


def test_hosts_come_and_go_one_at_a_time_and_follow_their_variables(world):
    moved = {"CODEX_HOME": world.base / "co dex", "CLAUDE_CONFIG_DIR": world.base / "clåude"}
    world.ro("install", "--host", "codex", env=moved).expect()
    assert not moved["CLAUDE_CONFIG_DIR"].exists()
    world.ro("install", "--host", "claude", env=moved).expect()
    world.ro("uninstall", "--host", "codex", env=moved).expect()
    assert not moved["CODEX_HOME"].exists() and RULE in world.read(
        moved["CLAUDE_CONFIG_DIR"] / "CLAUDE.md"
    )
    world.ro("uninstall").expect()
    assert not moved["CLAUDE_CONFIG_DIR"].exists() and not (world.home / ".claude").exists()


def test_what_is_always_loaded_is_small_and_names_real_paths(world):
    empty_hosts(world)
    world.ro("install").expect()
    text = world.read(world.home / ".codex/AGENTS.md")
    assert len(text.encode()) < 4000
    assert "the project's rules, come first" in text
    assert re.findall(r"(?i)[^.]*\b(?:commit|push)\b[^.]*", text) == [
        " Commit, push or publish only when the user or the project asks for it"
    ]
    folder = Path(re.search("`(~/[^`]+)`", text)[1]).expanduser()
    named = set(
        re.findall(r"`([\w-]+\.md)`", text + "".join(file.read_text() for file in folder.iterdir()))
    )
    assert len(named) > 7 and all(
        (folder / name).is_file() for name in named - {"AGENTS.md", "CLAUDE.md"}
    )
    assert (world.home / ".codex/system/contexts").resolve() == folder


@pytest.mark.parametrize("lived_in", [True, False])
def test_text_added_later_survives_update_and_uninstall(world, lived_in):
    (live_in if lived_in else empty_hosts)(world)
    file = world.home / ".claude/CLAUDE.md"
    original = file.read_text() if lived_in else ""
    world.ro("install").expect()
    append(file, "- remember the milk\n")
    file.chmod(0o600)
    world.write(world.config_dir / "rules/tabs.md", "Indent with tabs.")
    world.ro("install").expect()
    assert "Indent with tabs." in file.read_text() and "remember the milk" in file.read_text()
    world.ro("uninstall").expect()
    assert (
        file.read_text() == f"{original}- remember the milk\n"
        and file.stat().st_mode & 0o777 == 0o600
    )
    assert not (world.data_dir / "system").exists()


def test_edits_to_ours_are_reported_and_kept(world):
    live_in(world)
    world.ro("install").expect()
    skill, agent = (
        world.home / ".claude/skills/notai/SKILL.md",
        world.home / ".claude/agents/writer.md",
    )
    block, added = world.home / "dotfiles/claude.md", world.home / ".codex/agents/ro/mine.toml"
    append(skill, "my edit\n")
    append(agent, "my edit\n")
    block.write_text(block.read_text().replace(RULE, "my edit"))
    added.write_text("# my edit\n")
    for name in ("skills/notai/SKILL.md", "agents/writer.md", "rules/workflow.md"):
        world.write(world.config_dir / name, "An update.")

    assert world.ro("install").expect().err.count("was edited") == 3
    world.ro("uninstall").expect(1)

    assert all("my edit" in file.read_text() for file in (skill, agent, block, added))
    assert not agent.is_symlink() and not (world.home / ".codex/system").is_symlink()
    skill.unlink()
    block.write_text("Mine alone.")
    world.ro("uninstall").expect()
    assert not skill.parent.is_symlink()


def test_a_name_clash_is_reported_and_lifts_when_it_is_gone(world):
    live_in(world)
    agent = world.write(world.home / ".claude/agents/reviewer.md", "no front matter")
    skill = world.write(world.home / ".claude/skills/notai/SKILL.md", described("notai", "Mine."))
    assert world.ro("install").expect().err.count("Name clash") == 2
    assert agent.read_text() == "no front matter" and "Mine." in skill.read_text()
    agent.unlink()
    world.ro("install").expect()
    assert "As the reviewer" in agent.read_text()


def test_own_content_replaces_ours_by_name_and_leaves_when_deleted(world):
    empty_hosts(world)
    body = 'Say "hi" \\ to 世界 🙂\n\x7f\n\'\'\'"""'
    header = (
        "name: reviewer\ndescription: >\n  Two\n\n  lines\neffort: high\ndisallowedTools: Edit\n"
    )
    own = [
        world.write(world.config_dir / "agents/strict.md", f"---\n{header}---\n{body}"),
        world.write(world.config_dir / "rules/workflow.md", ""),
        world.write(world.config_dir / "rules/ts.md", "---\npaths: ['*.ts']\n---\nNo `any`."),
        world.write(world.config_dir / "skills/ship/SKILL.md", "Run scripts/go."),
    ]
    world.write(world.config_dir / "skills/ship/scripts/go", "#!/bin/sh\necho shipped\n").chmod(
        0o755
    )
    world.write(world.config_dir / "rules/notes.txt", "not Markdown")

    assert "rules/notes.txt is not installed" in world.ro("install").expect().err

    assert tomllib.loads(world.read(world.home / ".codex/agents/ro/reviewer.toml")) == {
        "name": "reviewer",
        "description": "Two lines",
        "developer_instructions": body,
        "model_reasoning_effort": "high",
    }
    assert 'lines"\neffort: high\ndisallowedTools: Edit\n---' in world.read(
        world.home / ".claude/agents/reviewer.md"
    )
    rules = world.read(world.home / ".codex/AGENTS.md")
    assert RULE not in rules and "match `*.ts`.\nNo `any`." in rules
    assert world.run(world.home / ".codex/skills/ship/scripts/go").out == "shipped\n"

    for file in own:
        file.unlink()
    world.ro("install").expect()
    assert (
        RULE in world.read(world.home / ".codex/AGENTS.md")
        and not (world.home / ".codex/skills/ship").is_symlink()
    )
    assert (world.config_dir / "skills/ship/scripts/go").exists()


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (".codex/AGENTS.md", "mine".encode("utf-16"), "UTF-8"),
        (".local/share/ro/install.json", "{", "damaged"),
        (".local/share/ro/install.json", json.dumps({"version": 99}), "Upgrade ro"),
    ],
    ids=range(3),
)
def test_bad_input_names_its_cause_and_changes_nothing(world, path, content, cause):
    live_in(world)
    world.write(world.home / path, content)
    start = host_tree(world)
    error = world.ro("install").expect(2).err
    assert cause in error and Path(path).name in error
    assert host_tree(world) == start


def test_a_read_only_file_stops_the_whole_install(world):
    live_in(world)
    (world.home / "dotfiles/claude.md").chmod(0o444)
    start = host_tree(world)
    assert "claude.md is read-only" in world.ro("install").expect(2).err
    assert host_tree(world) == start and not (world.data_dir / "system").exists()


def test_a_lost_record_is_rebuilt(world):
    empty_hosts(world)
    world.ro("install").expect()
    (world.data_dir / "install.json").unlink()
    assert world.ro("install", "--json").expect().json["notes"] == []
    world.ro("uninstall").expect()
    assert not [path for path in host_tree(world) if not path.is_dir() or path.is_symlink()]


def test_hosts_that_share_a_skills_folder_with_the_config(world):
    live_in(world)
    link(world.config_dir / "skills", world.home / ".claude/skills")
    start = host_tree(world)
    world.ro("install").expect()
    assert world.ro("install", "--json").expect().json["changes"] == []
    world.ro("uninstall").expect()
    assert host_tree(world) == start


def test_several_at_once(world):
    live_in(world)
    start = host_tree(world)
    children = [world.start("ro", command) for command in ["install", "uninstall"] * 3]
    assert [child.communicate() and child.returncode for child in children] == [0] * 6
    world.ro("uninstall").expect()
    assert host_tree(world) == start


@pytest.mark.parametrize("options", [(), ("--host", "codex")])
def test_taking_over_from_codex_os(world, options):
    clone = codex_os(world)
    world.write(world.home / ".codex/AGENTS.md.bak.20260101", "from before Codex-OS")
    link(world.home / ".local/bin/codex", world.home / ".local/bin/codex")
    start, untouched = host_tree(world), tree(clone)

    done = world.ro("install", *options).expect()
    notes = done.err

    assert tree(clone) == untouched
    assert "remove" not in done.out and done.out.count("~/.codex/AGENTS.md") == 1
    assert "AGENTS.md.bak.20260101" in notes and "~/.local/bin/codex is a broken link" in notes
    assert all(
        RULE in world.read(world.home / name) for name in (".codex/AGENTS.md", ".claude/CLAUDE.md")
    )
    assert "As the reviewer" in world.read(world.home / ".claude/agents/reviewer.md")
    assert "the clone's homemade" in world.read(world.home / ".claude/agents/homemade.md")
    for name in ("ro", "ro-claude"):
        assert (
            world.run(world.home / ".local/bin" / name, "--version").expect().out.startswith("ro ")
        )
    assert world.ro("install", "--json").expect().json["changes"] == []
    world.ro("uninstall").expect()
    assert host_tree(world) == start


def test_taking_over_when_the_clone_is_gone(world):
    codex_os(world).rename(world.home / "elsewhere")
    world.ro("install").expect()
    assert (
        RULE in world.read(world.home / ".claude/CLAUDE.md")
        and not (world.home / "codex-os").exists()
    )


def test_the_folder_that_codex_os_makes_when_run_uninstalled(world):
    world.write(world.home / ".codex/system/plugins/sql/SKILL.md", described("sql", "Use indexes."))
    start = host_tree(world)
    world.ro("install").expect()
    assert (world.home / ".codex/system/contexts/autoload.md").is_file()
    world.ro("uninstall").expect()
    assert host_tree(world) == start


def test_every_agent_and_skill_is_named_to_the_model_and_in_the_manual():
    assert sorted(AGENTS) == sorted(file.stem for file in (REPO / "agents").glob("*.md"))
    assert sorted(SKILLS) == sorted(
        file.parent.name for file in (REPO / "skills").glob("*/SKILL.md")
    )
    orchestrator, manual = (
        (REPO / name).read_text() for name in ("contexts/orchestrator.md", "docs/install.md")
    )
    assert [
        name for name in (*AGENTS, *SKILLS) if f"`{name}`" not in orchestrator or name not in manual
    ] == []


def test_our_own_content_is_exported_whole(world):
    exported = world.ro("export", "--json").expect().json
    assert exported["summarised"] == [] and len(exported["text"]) < 8000
    assert sorted(re.findall(r"## (?:Role|Skill): (\w+)", exported["text"])) == sorted(
        (*MAIN_AGENTS, *SKILLS)
    )


def test_export_fits_and_says_what_it_shortened(world):
    world.write(world.config_dir / "agents/dba.md", described("dba", "Tune the 🙂 queries. " * 40))
    done = world.ro("export").expect()
    assert len(done.out.encode("utf-16-le")) <= 2 * 8000
    assert RULE in done.out and "Tune the" in done.out and "Never invent a detail" in done.out
    for name in MAIN_AGENTS:
        assert f"## Role: {name}" in done.out and (f"As the {name}" in done.out) != (
            name in done.err
        )
    world.write(world.config_dir / "rules/long.md", "word " * 2000)
    assert "8,000 fit" in world.ro("export").expect(2).err


def test_only_the_drafts_of_an_ended_process_are_removed(world):
    world.fake("codex")
    pins = world.data_dir / "plugins.json"
    in_use = world.write(files.draft_beside(pins), "")
    code = f"import pathlib, ro.files; ro.files.draft_beside(pathlib.Path('{pins}')).touch()"
    world.run("python", "-c", code).expect()
    assert len(list(world.data_dir.glob(files.DRAFTS))) == 2
    world.ro("install").expect()
    assert list(world.data_dir.glob(files.DRAFTS)) == [in_use]
