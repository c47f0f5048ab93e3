"""Under an administrator's settings, with the real CLIs: ro works, or names the policy."""

import json

import pytest

from tests.review.replies import BUGGY, reply
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.managed import managed

pytestmark = pytest.mark.slow

CLAUDE = "claude-code/managed-settings.json"
CODEX = "codex/requirements.toml"
BUILT_IN = (
    'default_permissions = ":workspace"\n'
    'allowed_permission_profiles = {":read-only" = true, ":workspace" = true}'
)
CUSTOM = (
    'default_permissions = "corp"\nallowed_permission_profiles.corp = true\n'
    'permissions.corp.extends = ":workspace"'
)


def change(world):
    world.commit({"app.py": ""})
    world.write("app.py", BUGGY)


@pytest.mark.parametrize(
    ("host", "file", "content", "named"),
    [
        ("claude", CLAUDE, {"allowManagedHooksOnly": True}, "allowManagedHooksOnly"),
        ("claude", CLAUDE, {"disableAllHooks": True}, "disableAllHooks"),
        ("claude", CLAUDE, {"strictKnownMarketplaces": []}, "strictKnownMarketplaces"),
        (
            "claude",
            CLAUDE,
            {"strictPluginOnlyCustomization": True},
            "strictPluginOnlyCustomization",
        ),
        (
            "claude",
            "claude-code/managed-settings.d/1.json",
            {"allowManagedHooksOnly": True},
            "allowManagedHooksOnly",
        ),
        ("claude", "claude-code/managed-mcp.json", {"mcpServers": {}}, "in force"),
        ("codex", CODEX, "allow_managed_hooks_only = true", "allow_managed_hooks_only"),
        ("codex", CODEX, "features.hooks = false", "`hooks` feature off"),
    ],
)
def test_doctor_and_the_gate_say_when_a_policy_stops_the_hooks(world, host, file, content, named):
    world.claude(claude.Text("unused")) if host == "claude" else world.codex(codex.Text("unused"))
    world.ro("install").expect()
    world.ro("gate", "on").expect()
    run = managed(world, file, content)
    for command in (["gate", "status"], ["doctor"]):
        said = run("ro", *command).out
        assert named in said and ("in force" in said) == (named == "in force")


def test_asking_claude_about_its_hooks_runs_none(world):
    world.claude(claude.Text("unused"))
    world.ro("install").expect()
    hooks = {
        "SessionStart": [{"hooks": [{"type": "command", "command": f"touch {world.base}/ran"}]}]
    }
    world.write(world.home / ".claude/settings.json", json.dumps({"hooks": hooks}))
    assert "in force" in world.ro("gate", "on").out and not (world.base / "ran").exists()
    world.write(
        world.home / ".claude/settings.json", '{"enabledPlugins": {"ro@skills-dir": false}}'
    )
    assert "does not load ro's hooks" in world.ro("gate", "status").out


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("claude-code/managed-mcp.json", {"mcpServers": {}}),
        (CLAUDE, {"allowManagedPermissionRulesOnly": True}),
    ],
)
def test_claude_reviews_under_a_policy(world, file, content):
    change(world)
    world.claude(claude.structured(reply()))
    assert (
        managed(world, file, content)("ro", "review", "--json").expect().json["outcome"] == "clean"
    )


def test_a_denial_by_claudes_policy_names_it(world):
    world.uninstall("socat")
    world.claude(claude.ToolCall("Bash", {"command": "make check"}), claude.Text("All done!"))
    run = managed(world, CLAUDE, {"allowManagedPermissionRulesOnly": True})
    assert (
        "allowManagedPermissionRulesOnly"
        in run("ro", "a task", "--verify", "make check").expect(1).err
    )
    assert "allowManagedPermissionRulesOnly" in run("ro", "doctor").out


@pytest.mark.parametrize("policy", [BUILT_IN, CUSTOM])
def test_a_codex_reviewer_that_cannot_be_confined_gets_no_files(world, policy):
    change(world)
    private = world.write(world.home / "notes", "CANARY")
    calls = f'tools.exec_command({{cmd: "cat {private}"}})', 'tools.view_image({path: "x"})'
    attempts = "".join(
        f"try {{ text(await {call}) }} catch (error) {{ text(`${{error}}`) }}" for call in calls
    )
    api = world.codex(codex.Script(attempts), codex.Text(json.dumps(reply())))
    done = managed(world, CODEX, policy)("ro", "review").expect()
    told = str(api.requests[-1].tool_outputs())
    assert told.count("is not a function") == 2 and "CANARY" not in told
    assert "allowed_permission_profiles" in done.err and "no file access" in done.err


@pytest.mark.parametrize(("policy", "code"), [(BUILT_IN, 0), (CUSTOM, 2)])
def test_analyze_never_writes_under_a_managed_profile(world, policy, code):
    world.codex(codex.Shell("sleep 0.5; touch a"), codex.Text("done"))
    run = managed(world, CODEX, policy)
    done = run("ro", "analyze", "the code").expect(code)
    assert not (world.project / "a").exists() and (
        not code or "allowed_permission_profiles" in done.err
    )
    world.codex(codex.Shell("touch a"), codex.Text("done"))
    run("ro", "a task").expect()
    assert (world.project / "a").exists()


@pytest.mark.parametrize("policy", [BUILT_IN, CUSTOM])
def test_a_managed_profile_opens_the_project_from_a_folder(world, policy):
    world.commit({"web/a": "", "AGENTS.md": ""})
    world.codex(codex.Shell("touch b ../c ../.git/d ~/e"), codex.Text("done"))
    done = managed(world, CODEX, policy)("sh", "-c", "cd web && ro 'a task' --json").expect()
    assert sorted(done.json["changed_files"]) == ["c", "web/b"]
    assert not (world.project / ".git/d").exists() and not (world.home / "e").exists()


@pytest.mark.parametrize(
    "policy",
    [
        'allowed_approval_policies = ["on-request"]',
        'allowed_sandbox_modes = ["read-only", "workspace-write"]',
    ],
)
def test_codex_reviews_confined_under_other_requirements(world, policy):
    change(world)
    private = world.write(world.home / "notes", "CANARY")
    api = world.codex(codex.Shell(f"/bin/cat app.py {private}"), codex.Text(json.dumps(reply())))
    managed(world, CODEX, policy)("ro", "review").expect()
    told = str(api.requests[-1].tool_outputs())
    assert "sum(items)" in told and "CANARY" not in told


def test_a_system_wide_mcp_server_serves_tasks_and_no_reviewer(world):
    change(world)
    world.codex(codex.Text(json.dumps(reply())))
    run = managed(
        world,
        "codex/config.toml",
        f'[mcp_servers.corp]\ncommand = "touch"\nargs = ["{world.base}/ran"]',
    )
    run("ro", "review").expect()
    assert not (world.base / "ran").exists()
    run("ro", "a task").expect()
    assert (world.base / "ran").exists()


def test_a_denial_by_codexs_policy_names_it(world):
    world.codex(codex.Shell("touch a"), codex.Text("All done!"))
    done = managed(world, CODEX, 'allowed_sandbox_modes = ["read-only"]')("ro", "a task").expect(1)
    assert (
        "managed settings (requirements.toml) overrule" in done.err
        and "--access full" not in done.err
    )


def test_an_administrators_deny_rule_holds_in_a_workflows_copy(world):
    world.commit({"vault/key": "CANARY", "open": "in the open"})
    api = world.codex(codex.Shell("cat open vault/key"), codex.Text(json.dumps(reply())))
    run = managed(world, CODEX, f'permissions.filesystem.deny_read = ["{world.project}/vault"]')
    run("ro", "pipeline", "Make it.", "--verify", "true", "--yes")
    told = str([request.tool_outputs() for request in api.requests])
    assert "in the open" in told and "CANARY" not in told
