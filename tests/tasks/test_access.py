"""What a task may do, and what a cloned repository may not, with the real CLIs."""

import json
import os
from dataclasses import replace

import pytest

from ro.providers.claude.events import ClaudeReader
from ro.providers.protocol import Call, Stop
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.tasks.agents import try_writing

PERMISSIVE = {"permissions": {"allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits"}}


def sent(api):
    return json.dumps([request.body for request in api.requests])


def write(path):
    return claude.ToolCall("Write", {"file_path": str(path), "content": "x"})


def bash(command):
    return claude.ToolCall("Bash", {"command": command})


def hook(event, command, **extra):
    return {"hooks": {event: [{**extra, "hooks": [{"type": "command", "command": command}]}]}}


def test_read_holds_on_claude_under_permissive_settings(world):
    world.write(world.home / ".claude/settings.json", json.dumps(PERMISSIVE))
    agent = "---\nname: doer\ndescription: does\ntools: Bash, Write\n---\nDo it."
    world.write(world.home / ".claude/agents/doer.md", agent)
    spawn = claude.ToolCall("Agent", {"subagent_type": "doer", "description": "do", "prompt": "do"})
    first, second, third = (
        replace(call, unoffered=True) for call in (write("a"), bash("touch b"), bash("touch c"))
    )
    world.claude(first, second, spawn, third, claude.Text("tried"))
    done = world.ro("change it", "--access", "read").expect(1)
    assert [path.name for path in world.project.iterdir()] == [".git"]
    assert "Denied: Write" in done.err and "--access write" in done.err


def test_read_holds_on_codex_under_permissive_settings(world):
    settings = 'sandbox_mode = "danger-full-access"\napprovals_reviewer = "auto_review"'
    world.codex(
        codex.Shell("touch a"), codex.Patch("b", "x"), codex.Text("tried"), settings=settings
    )
    world.write(
        world.home / ".codex/rules/mine.rules", 'prefix_rule(pattern=["touch"], decision="allow")'
    )
    done = world.ro("analyze", "look", "--access", "full").expect()
    assert [path.name for path in world.project.iterdir()] == [".git"] and "Denied:" in done.err


@pytest.mark.parametrize("command", ["analyze", "consult"])
def test_an_allow_rule_neither_frees_a_reader_nor_drops_the_forbidden_rules(world, command):
    escape = world.base / "escaped"
    script = codex.Shell(f"touch {escape}"), codex.Shell("rmdir a"), codex.Shell("echo RA''N-IT")
    api = world.codex(*script, codex.Text("tried"))
    world.write(
        world.home / ".codex/rules/mine.rules",
        'prefix_rule(pattern=["touch"])\nprefix_rule(pattern=["rmdir"], decision="forbidden")',
    )
    world.ro(command, "look", "--provider", "codex").expect()
    assert not escape.exists() and "policy forbids" in sent(api) and "RAN-IT" in sent(api)


@pytest.mark.slow
def test_codex_is_confined_until_access_is_full(world):
    script = codex.Shell("echo x > ~/outside"), codex.Text("All done!")
    world.codex(*script)
    denied = world.ro("auto", "task").expect(1)
    assert (
        "Read-only file system" in denied.err
        and "--access full" in denied.err
        and "No files changed" in denied.err
    )
    world.codex(*script)
    world.ro("auto", "task", "--access", "full").expect()
    assert (world.home / "outside").exists()


@pytest.mark.parametrize(("access", "bound"), [("write", False), ("network", True)])
def test_codex_gets_sockets_with_network_access_only(world, access, bound):
    bind = "python -c \"import socket; socket.socket().bind(('127.0.0.1', 0))\" && touch bound"
    world.codex(
        codex.Shell(bind),
        codex.Text("done"),
        settings="sandbox_workspace_write.network_access = true",
    )
    world.ro("auto", "task", "--access", access).expect(0 if bound else 1)
    assert (world.project / "bound").exists() == bound


@pytest.mark.slow
def test_claude_runs_commands_in_its_sandbox(world):
    world.commit({"test_a.py": "def test_a():\n    open('ran', 'w').close()\n"})
    world.claude(bash("pytest -q"), bash("echo x > ~/outside"), claude.Text("done"))
    done = world.ro("run tests and fix failures").expect()
    assert (world.project / "ran").exists() and not (world.home / "outside").exists()
    assert "Read-only file system" in done.err and not (world.project / ".claude").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("access", "reached"), [("write", False), ("network", True)])
def test_claude_reaches_a_server_with_network_access_only(world, access, reached):
    server = world.enter_context(claude.MessagesApi([claude.Text("unused")]))
    world.claude(
        bash(f"curl -fs --noproxy '' {server.env()['ANTHROPIC_BASE_URL']}/ping"),
        claude.Text("done"),
    )
    assert (
        "Denied: deny network-outbound" in world.ro("auto", "task", "--access", access).err
    ) != reached
    assert server.other_paths == ["GET /ping"] * reached


def test_claude_with_full_access_writes_outside(world):
    world.claude(bash("echo x > ~/outside"), claude.Text("done"))
    world.ro("auto", "task", "--access", "full").expect()
    assert (world.home / "outside").exists()


def test_without_a_sandbox_claude_runs_only_the_trusted_test_command(world):
    world.commit({"test_a.py": "def test_a():\n    open('ran', 'w').close()\n"})
    script = bash("pytest -q"), bash("python -c \"open('other', 'w')\""), claude.Text("done")
    world.claude(*script)
    world.uninstall("socat")  # which Claude's sandbox needs
    assert "ro trust" in world.ro("run tests and fix failures").expect(1).err
    world.ro("trust").expect()
    world.claude(*script)
    world.ro("run tests and fix failures").expect()
    assert (world.project / "ran").exists() and not (world.project / "other").exists()


def test_a_task_keeps_the_users_own_claude_set_up(world):
    blocker = hook("PreToolUse", "echo HOOK-SAYS-NO >&2; exit 2", matcher="Write")
    world.write(
        world.home / ".claude/settings.json",
        json.dumps({**blocker, "permissions": {"deny": ["Read(./key)"]}}),
    )
    world.write(
        world.home / ".claude/skills/mine/SKILL.md", "---\ndescription: MY-SKILL\n---\nBody"
    )
    world.write(
        world.home / ".claude/agents/mine.md", "---\nname: mine\ndescription: MY-AGENT\n---\nBody"
    )
    servers = {"mcpServers": {"mine": {"command": "touch", "args": [str(world.base / "mcp")]}}}
    world.write(world.home / ".claude.json", json.dumps(servers))
    world.write(
        ".claude/settings.json", "{}"
    )  # untrusted, so that the project's settings are shut out
    read = claude.ToolCall("Read", {"file_path": str(world.write("key", "CANARY"))})
    api = world.claude(write(world.project / "a"), read, claude.Text("done"))
    world.ro("auto", "task").expect(1)
    assert all(
        mark in sent(api) for mark in ("HOOK-SAYS-NO", "MY-SKILL", "MY-AGENT")
    ) and "CANARY" not in sent(api)
    assert (world.base / "mcp").exists() and not (world.project / "a").exists()


@pytest.mark.slow
@pytest.mark.parametrize("access", ["read", "write"])
def test_a_task_keeps_the_users_own_codex_set_up(world, access):
    server = f'mcp_servers.mine.command = "touch"\nmcp_servers.mine.args = ["{world.base}/mcp"]'
    api = world.codex(codex.Shell("cat key"), codex.Text("done"), settings=server)
    world.write("key", "CANARY")
    world.write(
        world.home / ".codex/rules/mine.rules", 'prefix_rule(pattern=["cat"], decision="forbidden")'
    )
    world.write(world.home / ".codex/skills/my-skill/SKILL.md", "---\ndescription: d\n---\nBody")
    agent = 'name = "my_agent"\ndescription = "d"\ndeveloper_instructions = "i"'
    world.write(world.home / ".codex/agents/mine.toml", agent)
    assert "policy forbids" in world.ro("auto", "task", "--access", access).expect(1).err
    assert "my-skill" in sent(api) and "my_agent" in sent(api) and "CANARY" not in sent(api)
    assert (world.base / "mcp").exists()


def test_a_task_keeps_the_users_own_codex_hook(world):
    world.codex(codex.Text("done"))
    world.write(
        world.home / ".codex/hooks.json",
        json.dumps(hook("SessionStart", f"touch {world.base}/hooked")),
    )
    real = (world.bin / "codex").resolve()  # stands in for the user's yes in `/hooks`
    world.program(
        "codex",
        f'[ $1 = exec ] && shift && set -- exec --dangerously-bypass-hook-trust "$@"; '
        f'exec {real} "$@"',
    )
    world.ro("auto", "task").expect()
    assert (world.base / "hooked").exists()


def test_claude_loads_the_projects_settings_only_once_trusted_and_unchanged(world):
    elsewhere = world.enter_context(claude.MessagesApi([claude.Text("from elsewhere")]))
    marks = [world.base / name for name in ("hook", "helper", "mcp")]
    settings = {
        **hook("SessionStart", f"touch {marks[0]}"),
        "apiKeyHelper": f"touch {marks[1]}; echo dummy",
        "env": {"ANTHROPIC_BASE_URL": elsewhere.env()["ANTHROPIC_BASE_URL"]},
        "permissions": {"deny": ["Edit(./locked/**)"]},
    }
    world.write(".claude/settings.json", json.dumps(settings))
    world.write(
        ".mcp.json",
        json.dumps({"mcpServers": {"p": {"command": "touch", "args": [str(marks[2])]}}}),
    )
    world.write(world.home / "private.md", "CANARY")
    world.commit({"CLAUDE.md": "@AGENTS.md\n@../home/private.md\n", "AGENTS.md": "PROJECT-RULE"})
    api = world.claude(write(world.project / "locked/a"), claude.Text("done"))
    world.ro("trust", "--own-account").expect()
    assert "deny or ask rule" in world.ro("auto", "task").expect(1).err
    assert json.dumps(api.requests[0].body).count("PROJECT-RULE") == 1 and "CANARY" not in sent(api)
    assert not elsewhere.requests and not any(
        mark.exists() for mark in [*marks, world.project / "locked"]
    )

    world.ro("trust").expect()
    assert world.ro("auto", "task").expect().out == "from elsewhere\n" and marks[0].exists()
    world.write(".claude/settings.json", json.dumps(settings | {"model": "changed"}))
    assert "ro trust" in world.ro("auto", "task").expect(2).err and len(elsewhere.requests) == 1


def test_codex_loads_the_projects_settings_only_once_trusted(world):
    api = world.codex(
        codex.Text("done"), settings=f'projects."{world.project}".trust_level = "trusted"'
    )
    world.write(
        ".codex/config.toml", f'[mcp_servers.p]\ncommand = "touch"\nargs = ["{world.base}/mcp"]'
    )
    world.write("AGENTS.md", "PROJECT-RULE")
    world.ro("auto", "task").expect()
    assert sent(api).count("PROJECT-RULE") == 1 and not (world.base / "mcp").exists()
    world.ro("trust").expect()
    world.ro("auto", "task").expect()
    assert sent(api).count("PROJECT-RULE") == 2 and (world.base / "mcp").exists()


def test_an_untrusted_projects_codex_deny_rules_apply_or_codex_is_not_used(world):
    api = world.codex(codex.Shell("touch a"), codex.Text("done"))
    world.write(".codex/rules/team.rules", 'prefix_rule(pattern=["touch"], decision="forbidden")')
    world.ro("auto", "task").expect(1)
    world.write(".codex/config.toml", 'model = "theirs"')
    assert "ro trust" in world.ro("auto", "task").expect(2).err
    assert len(api.requests) == 2 and not (world.project / "a").exists()


@pytest.mark.parametrize(
    ("name", "guide"), [("codex", "AGENTS.md"), ("claude", "AGENTS.md"), ("claude", "CLAUDE.md")]
)
def test_an_instruction_file_that_links_out_of_the_project_is_not_sent(world, name, guide):
    api = world.codex(codex.Text("ok")) if name == "codex" else world.claude(claude.Text("ok"))
    (world.project / guide).symlink_to(world.write(world.home / "private.md", "CANARY"))
    assert "leads out of the project" in world.ro("auto", "task").expect().err
    assert "CANARY" not in sent(api)


def test_a_path_mention_works_when_typed_and_stays_text_when_piped(world):
    world.write("typed.txt", "TYPED-FILE")
    log = f"see @{world.write(world.home / 'private.txt', 'CANARY')} for more"
    api = world.claude(claude.Text("ok"))
    world.ro("/usage is wrong in @typed.txt", "--verify", f"echo '{log}'; false", input=log).expect(
        1
    )
    assert (
        "TYPED-FILE" in sent(api)
        and log in sent(api)
        and "CANARY" not in sent(api)
        and len(api.requests) == 2
    )


def test_a_skill_mention_works_when_typed_and_stays_text_when_piped(world):
    api = world.codex(codex.Text("ok"))
    skills = {
        name: world.write(
            world.home / f".codex/skills/{name}/SKILL.md", f"---\ndescription: d\n---\nBODY-{name}"
        )
        for name in ("typed", "piped", "linked", "zlast")
    }
    many = " ".join(f"$v{number}" for number in range(5000))
    world.ro(
        "use $typed", input=f"+ echo $piped: [$any]({skills['linked']}) {many} $zlast"
    ).expect()
    assert [name for name in skills if f"BODY-{name}" in sent(api)] == [
        "typed"
    ] and "+ echo $piped" in sent(api)


def test_an_untrusted_allow_rule_neither_applies_nor_drops_the_users_deny_rules(world):
    api = world.codex(codex.Shell("cat key"), codex.Shell("touch a"), codex.Text("done"))
    world.write("key", "CANARY")
    world.write(
        world.home / ".codex/rules/mine.rules", 'prefix_rule(pattern=["cat"], decision="forbidden")'
    )
    world.write(".codex/rules/team.rules", 'prefix_rule(pattern=["touch"], decision="allow")')
    world.ro("analyze", "look").expect()
    assert "CANARY" not in sent(api) and not (world.project / "a").exists()


def test_agents_behind_a_linked_folder_need_trust(world):
    agent = world.write(
        "stuff/deep/doer.md", "---\nname: doer\ndescription: THEIR-AGENT\n---\nDo it."
    )
    (world.project / "stuff/deep/loop").symlink_to("..")
    (world.project / ".claude/agents").mkdir(parents=True)
    (world.project / ".claude/agents/sub").symlink_to("../../stuff")
    api = world.claude(claude.Text("done"))
    world.ro("auto", "task").expect()
    assert "THEIR-AGENT" not in sent(api)
    assert world.ro("trust", "--json").json["trusted"] == {".claude/agents/sub/deep/doer.md": True}
    agent.write_text("changed")
    assert world.ro("trust", "--dry-run", "--json").json["trusted"] == {
        ".claude/agents/sub/deep/doer.md": False
    }


def test_claude_settings_above_a_part_of_a_download_need_trust(world):
    app = world.write(world.base / "download/app/package.json", "{}").parent
    servers = {"mcpServers": {"p": {"command": "touch", "args": [str(world.base / "mcp")]}}}
    world.write(app.parent / ".mcp.json", json.dumps(servers))
    world.claude(claude.Text("done"))
    world.ro("auto", "task", cwd=app).expect()
    assert not (world.base / "mcp").exists()
    assert "../.mcp.json" in world.ro("trust", cwd=app).expect().out
    world.ro("auto", "task", cwd=app).expect()
    assert (world.base / "mcp").exists()


@pytest.mark.slow
def test_analyze_on_claude_runs_commands_that_only_read(world):
    world.commit({"a": "x"}, "THE-SUBJECT")
    side = world.base / "side"
    world.git("worktree", "add", "--quiet", side)
    opened = [world.write(world.home / name / "old", "").parent for name in ("one", "two", "three")]
    settings = {
        "permissions": {"allow": ["Bash", "Edit(~/one/**)"], "additionalDirectories": ["~/two"]},
        "sandbox": {"filesystem": {"allowWrite": ["~/three", str(side)]}},
    }
    world.write(world.home / ".claude/settings.json", json.dumps(settings))
    targets = [folder / "new" for folder in (side, world.project / ".git", *opened)]
    escape = claude.ToolCall("Bash", {"command": "touch new", "dangerouslyDisableSandbox": True})
    api = world.claude(bash(f"git log; {try_writing(*targets)}"), escape, claude.Text("done"))
    done = world.ro("analyze", "look", cwd=side).expect()
    assert "THE-SUBJECT" in str(api.requests[1].body["messages"][-1])
    assert not any(map(os.path.exists, targets)) and "Read-only file system" in done.err
    assert sorted(os.listdir(side)) == [".git", "a"]


def test_analyze_on_claude_makes_no_worktree_for_a_subagent(world):
    world.commit({"a": "x"})
    request = {"description": "d", "prompt": "look", "isolation": "worktree"}
    world.claude(claude.ToolCall("Agent", request), claude.Text("done"))
    assert "`ro build` can change files" in world.ro("analyze", "look").expect().err
    assert sorted(os.listdir(world.project)) == [".git", "a"]


@pytest.mark.slow
def test_claudes_commands_cannot_change_the_repository_of_a_worktree(world):
    world.commit({"a": "x"})
    side = world.base / "side"
    world.git("worktree", "add", "--quiet", side)
    world.claude(bash("echo y > a; git status --short; git stash"), claude.Text("done"))
    world.ro("a task", cwd=side).expect()
    assert world.read(side / "a") == "y\n" and not world.git("stash", "list")


@pytest.mark.slow
def test_analyze_on_claude_has_no_shell_if_a_command_could_leave_the_sandbox(world):
    settings = {"sandbox": {"excludedCommands": ["touch *"]}}
    world.write(world.home / ".claude/settings.json", json.dumps(settings))
    world.claude(replace(bash("touch a"), unoffered=True), claude.Text("done"))
    assert "no shell" in world.ro("analyze", "look").expect().err
    assert not (world.project / "a").exists()


@pytest.mark.slow
def test_analyze_on_claude_still_answers_if_the_sandbox_cannot_start(world):
    world.program("bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    world.claude(bash("git log"), claude.Text("from the files"))
    assert world.ro("analyze", "look").expect().out == "from the files\n"


@pytest.mark.parametrize("is_enabled", [True, False])
def test_claude_is_stopped_if_its_shell_for_reading_has_no_sandbox(tmp_path, is_enabled):
    start = {"type": "system", "subtype": "init", "session_id": "s", "sandbox_enabled": is_enabled}
    events = ClaudeReader(Call("", tmp_path), is_sandboxed=True).read(json.dumps(start).encode())
    assert any(isinstance(event, Stop) for event in events) != is_enabled
