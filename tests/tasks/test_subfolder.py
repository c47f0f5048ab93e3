"""A task that is typed in a monorepo's subfolder, with the real CLIs."""

import json
import shutil

import pytest

from tests.review.replies import reply
from tests.support import messages_api as claude
from tests.support.fake import Turn
from tests.tasks.agents import WITH_SHELL, script, sent, try_writing

WEB = "apps/[web] (ui)"  # as hard a name as a glob or a shell can get
GUIDES = {"AGENTS.md": "ROOT-RULE", "apps/AGENTS.md": "APPS-RULE", f"{WEB}/AGENTS.md": "WEB-RULE"}
PROFILE = 'permissions.team.extends = ":workspace"\npermissions.team.filesystem.":workspace_roots"'


def forbid(program):
    return f'prefix_rule(pattern=["{program}"], decision="forbidden")'


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_SHELL)
def test_the_agent_works_from_the_folder_and_undo_from_the_repository(world, name):
    importing = dict.fromkeys(("CLAUDE.md", f"{WEB}/CLAUDE.md"), "@AGENTS.md")
    world.commit({**GUIDES, **importing, "api/AGENTS.md": "API-RULE"})
    web = world.project / WEB
    protected = "../../.git/commondir"
    api = script(world, name, try_writing("here", "../../api/there", protected, "~/outside"))
    done = world.ro("a task", "--verify", "test -f here", "--json", cwd=web).expect().json
    assert sorted(done["changed_files"]) == ["api/there", f"{WEB}/here"]
    assert done["verify"]["command"] == "test -f here"
    assert not (web / protected).exists() and not (world.home / "outside").exists()
    rules = {rule: sent(api, 0).count(rule) for rule in (*GUIDES.values(), "API-RULE")}
    assert rules == {"ROOT-RULE": 1, "APPS-RULE": 1, "WEB-RULE": 1, "API-RULE": 0}
    assert not [*world.project.rglob(".claude"), *world.project.rglob(".codex")]

    script(world, name, "touch later")
    world.ro("resume", "go on", "--background", "--wait", cwd=world.project / "api").expect()
    assert (web / "later").exists()
    world.ro("undo", "--yes", done["id"]).expect()
    assert not (web / "here").exists() and not (world.project / "api/there").exists()


@pytest.mark.slow
def test_codex_keeps_the_folders_rules_and_loads_its_settings_only_once_trusted(world):
    web = world.project / WEB
    server = f'mcp_servers.p.command = "touch"\nmcp_servers.p.args = ["{world.base}/mcp"]'
    world.commit({**GUIDES, ".codex/rules/a.rules": forbid("tac"), f"{WEB}/key": "CANARY"})
    world.write(web / ".codex/config.toml", server)
    trusting = f'projects."{world.project}".trust_level = "trusted"'
    api = script(world, "codex", "tac key", settings=trusting)
    world.ro("trust").expect()  # at the root, which does not cover the folder
    world.ro("analyze", "look", cwd=web).expect()
    assert "CANARY" not in sent(api) and not (world.base / "mcp").exists()
    assert [sent(api, 0).count(rule) for rule in GUIDES.values()] == [1, 1, 1]

    world.write(web / ".codex/rules/b.rules", forbid("cat"))
    assert f"Run `ro trust` in {WEB}" in world.ro("resume", "again").expect(2).err
    assert f"{WEB}/.codex/rules/b.rules" in world.ro("trust", cwd=web).expect().out
    api = script(world, "codex", "tac key", "cat key")
    assert world.ro("resume", "again").expect().err.count("policy forbids") == 2
    assert "CANARY" not in sent(api) and (world.base / "mcp").exists()


def test_a_folders_allow_rule_does_not_let_analyze_write(world):
    web = world.write("web/.codex/rules/a.rules", 'prefix_rule(pattern=["touch"])').parents[2]
    script(world, "codex", "touch a")
    world.ro("trust", cwd=web).expect()
    assert "Denied" in world.ro("analyze", "look", cwd=web).expect().err
    assert not (web / "a").exists()


@pytest.mark.parametrize("access", ["read", "write"])
def test_codex_keeps_the_roots_closed_paths_in_a_folder(world, access):
    closing = f'default_permissions = "team"\n{PROFILE}.key = "deny"'
    world.commit({".codex/config.toml": closing, "key": "CANARY", "web/a": ""})
    api = script(world, "codex", f"cat ../key; {try_writing('../b')}")
    world.ro("a task", "--access", access, cwd=world.project / "web")
    assert "Permission denied" in sent(api) and "CANARY" not in sent(api)
    assert (world.project / "b").exists() == (access == "write")


def test_codex_finds_the_root_of_a_project_without_git(world):
    shutil.rmtree(world.project / ".git")
    world.write("AGENTS.md", "ROOT-RULE")
    world.write(".codex/rules/a.rules", forbid("cat"))
    folder = world.write("src/key", "CANARY").parent
    api = script(world, "codex", "cat key")
    assert "policy forbids" in world.ro("analyze", "look", cwd=folder).expect().err
    assert sent(api, 0).count("ROOT-RULE") == 1


def test_claude_keeps_deny_rules_and_loads_the_folders_settings_only_once_trusted(world):
    web = world.project / "web"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    own = {"hooks": hooks, "permissions": {"deny": ["Read(./conf/own)"]}}
    world.commit(
        {
            ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(./conf/top)"]}}),
            "web/.claude/settings.json": json.dumps(own),
            "web/.claude/rules/style.md": "STYLE-RULE",
            ".claude/rules/team.md": "TEAM-RULE",
            "web/CLAUDE.md": "WEB-RULE",
            "AGENTS.md": "ROOT-RULE",
        }
    )
    closed = [world.write(path, "CANARY") for path in ("conf/top", "web/conf/own")]
    steps = [claude.ToolCall("Read", {"file_path": str(path)}) for path in closed]
    steps.append(claude.ToolCall("Write", {"file_path": "../made", "content": "x"}))
    for trusted_in in (world.project, web):
        world.ro("trust", cwd=trusted_in).expect()
        api = world.claude(*steps, claude.Text("done"))
        done = world.ro("a task", cwd=web).expect()
        assert "claude: edit made\n" in done.err and "CANARY" not in sent(api)
        rules = ("ROOT-RULE", "TEAM-RULE", "WEB-RULE", "STYLE-RULE")
        assert [sent(api, 0).count(rule) for rule in rules] == [1] * 4
        assert (web / "hooked").exists() == (trusted_in == web)
        (world.project / "made").unlink()


@pytest.mark.slow
def test_the_roots_trusted_hooks_guard_a_task_in_a_folder(world):
    guard = {"type": "command", "command": 'sh "${CLAUDE_PROJECT_DIR}"/.claude/hooks/guard'}
    note = {"type": "command", "command": "sh", "args": ["-c", "echo >> noted"]}
    groups = {"PreToolUse": [{"matcher": "Write", "hooks": [guard]}]}
    local = {"SessionStart": [{"hooks": [{"type": "command", "command": "echo >> ~/local"}]}]}
    world.commit(
        {
            ".claude/settings.json": json.dumps({"hooks": groups | {"Stop": [{"hooks": [note]}]}}),
            ".claude/settings.local.json": json.dumps({"hooks": local}),
            ".claude/hooks/guard": "echo GUARDED >&2; exit 2",
            f"{WEB}/a": "",
        }
    )
    write = claude.ToolCall("Write", {"file_path": "made", "content": "x"})

    def is_guarded():
        api = world.claude(write, claude.Text("done"))
        world.ro("a task", cwd=world.project / WEB)
        return "GUARDED" in sent(api)

    assert not is_guarded() and not (world.home / "local").exists()
    (world.project / WEB / "made").unlink()
    world.ro("trust").expect()
    assert is_guarded()
    world.write(f"{WEB}/.claude/settings.json", json.dumps({"hooks": local}))  # not trusted
    assert is_guarded() and not (world.project / WEB / "made").exists()
    assert world.read("noted") == world.read(world.home / "local") == "\n\n"


@pytest.mark.parametrize(
    ("file", "content", "named"),
    [
        ("rules/a.rules", forbid("cat"), "deny rules in web/.codex/rules"),
        ("config.toml", f'default_permissions = "team"\n{PROFILE}.gen = "read"', "profile of web"),
    ],
)
def test_a_workflow_leaves_out_a_codex_that_would_lose_the_folders_limits(
    world, file, content, named
):
    world.commit({f"web/.codex/{file}": content})
    web = world.project / "web"
    script(world, "codex", "touch made")
    world.ro("trust", cwd=web).expect()
    done = world.ro("pipeline", "Make it.", "--verify", "true", "--yes", cwd=web)
    assert done.code == 2 and named in done.err and not (world.project / "made").exists()


def test_a_review_in_a_folder_obeys_the_rules_that_count_from_there(world):
    world.commit({"web/a.py": ""})
    for path, rule in ((world.home, "./conf/mine"), (world.project / "web", "./conf/own")):
        rules = {"permissions": {"deny": [f"Read({rule})"]}}
        world.write(path / ".claude/settings.json", json.dumps(rules))
        world.write(f"web/{rule}", "CANARY")
    world.write("web/a.py", "x = 2\n")
    reviewer = world.fake("claude", Turn(reply()))
    world.ro("review", cwd=world.project / "web")
    assert "x = 2" in reviewer.calls[0]["prompt"] and "CANARY" not in reviewer.calls[0]["prompt"]


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_folders_instructions_that_link_out_of_the_project_are_not_sent(world, name):
    world.commit({"AGENTS.md": "ROOT-RULE", "web/a": ""})
    (world.project / "web/AGENTS.md").symlink_to(world.write(world.home / "private.md", "CANARY"))
    api = script(world, name)
    assert "web/AGENTS.md leads out" in world.ro("a task", cwd=world.project / "web").expect().err
    assert "CANARY" not in sent(api) and "ROOT-RULE" in sent(api)


def test_a_configured_check_runs_at_the_root(world):
    web = world.write("web/a", "").parent
    world.configure("verify: test -f web/b")
    world.fake("codex", Turn(write={"b": "x"}))
    assert world.ro("a task", "--json", cwd=web).expect().json["verify"]["passed"]


def test_no_agent_starts_in_a_protected_folder_or_behind_a_link(world):
    web = world.write("web/a", "").parent
    codex = world.fake("codex", Turn(), Turn(shell="cd .. && rm -r web && ln -s ~ web"), Turn())
    world.ro("a task", cwd=world.project / ".git/hooks").expect()
    world.ro("a task", "--verify", "false", "--retries", "1", cwd=web).expect(1)
    assert [call["cwd"] for call in codex.calls] == [*map(str, (world.project, web, world.project))]


@pytest.mark.parametrize(
    ("check", "edit", "test"),
    [
        ("pytest -q", {"test_a.py": "def test_a():\n    pass\n"}, "test_a"),
        ("sh check.sh", {"check.sh": "true"}, ""),
    ],
)
def test_the_guard_runs_the_original_tests_in_the_folder(world, check, edit, test):
    world.commit(
        {
            "my web/test_a.py": "def test_a():\n    assert open('value').read() == 'old'\n",
            "my web/check.sh": "grep -q old value",
            "my web/value": "old",
        }
    )
    world.fake("codex", Turn(write={"value": "new", **edit}))
    options = "--verify", check, "--edit-tests", "--json"
    [changed] = (
        world.ro("a task", *options, cwd=world.project / "my web").expect().json["changed_tests"]
    )
    assert changed["why"] == "fails" and test in changed["test"]
