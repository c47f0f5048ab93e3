import os

import pytest

from tests.install.homes import append, described, link
from tests.support import messages_api, responses_api
from tests.support.fake import Turn


@pytest.fixture
def installed(world):
    world.fake("codex")
    world.fake("claude")
    world.program("bwrap", "exit 0")
    world.program("socat", "exit 0")
    world.ro("install").expect()
    return world


def findings(world, code, **options):
    """What is not fine, as one text. Each must come with its fix."""
    report = world.ro("doctor", "--json", **options).expect(code).json
    found = [check for check in report["checks"] if check["status"] != "ok"]
    assert report["ok"] == (code == 0) and all(check["fix"] for check in found)
    return "\n".join("{status} {name}: {detail} {fix}".format(**check) for check in found)


def test_the_real_clis_are_examined_without_a_model_call(world):
    codex, claude = world.codex(responses_api.Text("no")), world.claude(messages_api.Text("no"))
    world.ro("install").expect()
    shown = world.ro("doctor", env={"ANTHROPIC_API_KEY": "dummy-key-value"}).out
    assert (
        f"{world.bin}/codex, version 0.177.4" in shown
        and "Up to date in ~/.claude, ~/.codex" in shown
    )
    assert "ANTHROPIC_API_KEY is set" in shown and "dummy-key-value" not in shown
    (world.home / ".codex/config.toml").write_text(
        "analytics.enabled = false\nfeatures.plugins = false\n"
    )
    found = findings(world, 1, env={"ANTHROPIC_API_KEY": None})
    assert "broken codex login" in found and "broken claude login" in found
    assert codex.requests == claude.requests == []


def test_a_healthy_machine_has_no_finding(installed):
    assert findings(installed, 0) == ""


def test_one_cli_is_enough_and_none_is_not(world):
    assert "broken codex: Not installed. Run `npm install" in findings(world, 1)
    world.program("codex", "echo codex-cli 9.1.0")
    found = findings(world, 0)
    assert "warning claude: Not installed" in found and "9.1.0; ro is tested with" in found
    assert "not installed in ~/.codex" in found


def test_a_sandbox_that_cannot_start_and_a_cool_down(installed):
    installed.fake("codex", Turn(fail="limit"))
    installed.ro("analyze", "something").expect()
    installed.program("bwrap", "exit 1")
    found = findings(installed, 1)
    assert "broken claude sandbox" in found and "warning codex cool-down" in found


def test_bad_settings_name_their_line(installed):
    installed.configure("providers: [codex]\nnonsense: 1\n")
    installed.write(installed.home / ".claude/settings.json", '{\n"a": 1,\n}')
    found = findings(installed, 1)
    assert found.count("config.yaml:2") == 1 and "settings.json" in found and "line 3" in found


def test_broken_and_drifted_links(installed):
    home = installed.home
    (home / ".codex/skills/notai").unlink()
    (home / ".claude/skills/notai").unlink()
    link(home / ".claude/skills/notai", home / "nowhere")
    (installed.data_dir / "system/agents/writer.md").unlink()
    append(home / ".claude/agents/planner.md", "edit")
    found = findings(installed, 1)
    assert (
        "broken install: ~/.codex/skills/notai is gone" in found
        and "agents/writer.md is gone" in found
    )
    assert (
        "broken install: Name clash: ~/.claude/skills/notai" in found
        and "planner.md was edited" in found
    )

    (home / ".claude/skills/notai").unlink()
    installed.ro("install").expect()
    installed.write(installed.config_dir / "rules/new.md", "New.")
    assert "warning install: Out of date" in findings(installed, 0)


def test_what_hides_or_cuts_instructions(installed):
    override = installed.write(installed.home / ".codex/AGENTS.override.md", "Only this.")
    installed.write("AGENTS.md", ("x" * 99 + "\n") * 400)
    installed.write("sub/AGENTS.md", "More.\n")
    installed.write("CLAUDE.md", "Claude's own.\n")
    found = findings(installed, 1, cwd=installed.project / "sub")
    assert (
        "AGENTS.override.md hides AGENTS.md" in found and "CLAUDE.md hides its AGENTS.md" in found
    )
    assert (
        "project/AGENTS.md is lost from line 328 on" in found
        and "sub/AGENTS.md is lost from line 1 on" in found
    )
    assert "AGENTS.override.md hides" in installed.ro("install").expect().err

    override.write_text("\n")
    installed.write("CLAUDE.md", "@AGENTS.md\n")
    installed.write(installed.home / ".codex/config.toml", "project_doc_max_bytes = 65536\n")
    assert findings(installed, 0) == ""


def test_the_size_of_the_skill_list(installed):
    for number in range(200):
        name = f"{'long-' * 8}{number}"
        installed.write(installed.home / f".agents/skills/{name}/SKILL.md", described(name, "x"))
    installed.write(
        installed.config_dir / "skills/wordy/SKILL.md",
        f"---\ndescription: >\n  {'a ' * 550}\n---\nx",
    )
    assert "over 1,024 characters" in installed.ro("install").expect().err
    assert "214 skills take about" in findings(
        installed, 0
    )  # with our 4, and the 9 chat commands that are listed


def test_plugins_reach_present_hosts_without_an_install(world):
    world.fake("claude")
    for name in ("sql", "mine"):
        world.write(world.base / name / "SKILL.md", described(name, "From a plugin."))
    own = world.write(world.home / ".claude/skills/mine/SKILL.md", described("mine", "My own."))

    world.ro("plugin", "install", world.base / "sql", "--yes").expect()
    done = world.ro("plugin", "install", world.base / "mine", "--yes").expect()

    assert "Name clash" in done.out + done.err and "My own." in own.read_text()
    assert "From a plugin." in world.read(world.home / ".claude/skills/sql/SKILL.md")
    assert os.listdir(world.home / ".claude") == ["skills"] and not (world.home / ".codex").exists()
    world.ro("install", "--host", "codex").expect()
    assert "From a plugin." in world.read(world.home / ".codex/skills/sql/SKILL.md")
    assert "From a plugin." in world.read(world.home / ".claude/skills/sql/SKILL.md")
    world.ro("uninstall", "--host", "codex").expect()
    assert (world.home / ".claude/skills/sql").is_symlink() and not (world.home / ".codex").exists()
    world.ro("install").expect()
    world.ro("plugin", "remove", "sql").expect()
    assert not any(
        (world.home / host / "skills/sql").is_symlink() for host in (".codex", ".claude")
    )
