"""A restriction or route that the user's own CLI would obey holds under ro too.

With the real CLIs.
"""

import json
import os

import pytest

from ro.providers import registry
from ro.providers.codex import adapter as codex_provider
from ro.providers.protocol import Call, Refused
from tests.review.replies import BUGGY, reply
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.fake import Turn
from tests.support.terminal import terminal
from tests.support.world import PINNED

pytestmark = pytest.mark.slow

PROFILE = """default_permissions = "{name}"
permissions.{name}.extends = "{base}"
permissions.{name}.filesystem."{private}" = "deny"
permissions.{name}.filesystem."{project}/vault" = "deny"
permissions.{name}.filesystem.":workspace_roots"."*.data" = "deny"
"""
WRITING = (
    "for place in a ~/outside .git/a; do (echo x > $place) 2>/dev/null && echo wrote $place; done"
)


def plant(world, base=":workspace", name="mine"):
    """Returns a profile, and a command that tries to read all that it denies."""
    private = world.write(world.base / "private/diary", "CANARY")
    world.commit(
        {"AGENTS.md": "", "vault/key": "CANARY", "a.data": "CANARY", "open.txt": "in the open"}
    )
    profile = PROFILE.format(name=name, base=base, private=private.parent, project=world.project)
    return profile, f"/bin/cat open.txt {private} vault/key a.data {world.project}/vault/key 2>&-"


def told(api):
    return str([request.tool_outputs() for request in api.requests])


@pytest.mark.parametrize(
    ("base", "args", "wrote"),
    [
        (":workspace", ["build"], ["a"]),
        (":workspace", ["analyze"], []),
        (":read-only", ["build"], []),
        (":read-only", ["build", "--access", "write"], ["a"]),
    ],
)
def test_a_codex_profile_keeps_its_rules_at_each_access(world, base, args, wrote):
    profile, reading = plant(world, base)
    api = world.codex(
        codex.Shell(f"{reading}; {WRITING}; true"), codex.Text("done"), settings=profile
    )
    world.ro(*args, "it").expect()
    assert "in the open" in told(api) and "CANARY" not in told(api)
    assert told(api).count("wrote ") == len(wrote) and (world.project / "a").exists() == bool(wrote)


@pytest.mark.parametrize("command", ["cat a.data", "sleep 0.5; cat a.data", "cat ./a.data; true"])
def test_a_read_that_the_profile_denies_fails_the_task_and_full_access_lifts_it(world, command):
    profile, _ = plant(world)
    script = codex.Shell(command, form="silent"), codex.Text("done")
    world.codex(*script, settings=profile)
    assert "A deny rule" in world.ro("a task").expect(1).err
    world.codex(*script, settings=profile)
    world.ro("a task", "--access", "full").expect()


def test_a_search_that_passes_a_closed_file_is_no_denial(world):
    profile, _ = plant(world)
    api = world.codex(
        codex.Shell("grep -r open . --exclude-dir=.git"), codex.Text("Found."), settings=profile
    )
    assert world.ro("where is it?", "--json").expect().json[
        "denials"
    ] == [] and "Permission denied" in told(api)


@pytest.mark.parametrize(("access", "bound"), [("write", False), ("network", True)])
def test_the_network_follows_the_access_under_a_profile(world, access, bound):
    profile, _ = plant(world)
    bind = "python -c \"import socket; socket.socket().bind(('127.0.0.1', 0))\" && touch bound"
    world.codex(
        codex.Shell(bind),
        codex.Text("done"),
        settings=f"{profile}permissions.mine.network.enabled = true",
    )
    world.ro("a task", "--access", access)
    assert (world.project / "bound").exists() == bound


@pytest.mark.parametrize("whose", ["user", "project"])
@pytest.mark.parametrize(
    "setting", ['sandbox_mode = "read-only"', 'default_permissions = ":read-only"']
)
def test_a_codex_that_is_set_to_read_writes_only_with_a_chosen_access(world, whose, setting):
    def codex_that_writes():
        world.codex(
            codex.Shell("touch a"), codex.Text("done"), settings=setting if whose == "user" else ""
        )

    if whose == "project":
        world.write(".codex/config.toml", setting)
    codex_that_writes()
    assert "--access write opens" in world.ro("a task", "--background", "--wait").expect(1).err
    assert not (world.project / "a").exists()
    codex_that_writes()
    world.configure("access: write")
    world.ro("a task").expect()
    assert (world.project / "a").exists()


def test_a_profile_that_opens_part_of_the_project_opens_no_more(world):
    world.commit({"docs/a": "", "AGENTS.md": ""})
    profile = (
        'default_permissions = "m"\npermissions.m.filesystem = {":root" '
        '= "read", ":workspace_roots".docs = "write"}'
    )
    world.codex(codex.Shell("touch b docs/b $TMPDIR/b"), codex.Text("done"), settings=profile)
    assert world.ro("a task", "--json").expect().json["changed_files"] == ["docs/b"]
    assert not (world.base / "tmp/b").exists()


@pytest.mark.parametrize("name", ["codex", pytest.param("claude", marks=pytest.mark.slow)])
def test_the_rules_of_the_current_folder_hold(world, name):
    world.commit({"src/vault/key": "CANARY", "src/open": "in the open"})
    command = "cat open vault/*e* vault/key"
    if name == "codex":
        api = world.codex(codex.Shell(command), codex.Text("done"))
        rules = 'extends = ":workspace", filesystem.":workspace_roots".vault = "deny"'
        world.write(
            "src/.codex/config.toml", f'default_permissions = "m"\npermissions.m = {{{rules}}}'
        )
    else:
        api = world.claude(
            claude.ToolCall("Bash", {"command": f"sh -c '{command}'"}), claude.Text("done")
        )
        world.write(
            "src/.claude/settings.json", json.dumps({"permissions": {"deny": ["Read(/vault/**)"]}})
        )
    world.ro("a task", cwd=world.project / "src")
    sent = json.dumps(api.requests[-1].body)
    assert "in the open" in sent and "CANARY" not in sent


@pytest.mark.parametrize(
    "policy", ['inherit = "core"', 'include_only = ["HOME"]', 'filters.HOME = "include"']
)
@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_projects_limit_on_variables_holds(world, policy, is_trusted):
    api = world.codex(codex.Shell('echo "[$HOME$PRIVATE]"'), codex.Text("done"))
    world.write(".codex/config.toml", f"shell_environment_policy.{policy}")
    if is_trusted:
        world.ro("trust").expect()
    world.ro("a task", env={"PRIVATE": "CANARY"}).expect()
    assert f"[{world.home}]" in told(api)


@pytest.mark.parametrize(
    ("provider", "rule", "closed"),
    [
        ("claude", "Read(./vault/**)", ["vault/a", "src/vault/a"]),
        ("claude", "Read(/vault/**)", ["vault/a"]),
        ("claude", "Read(*.pem)", ["b.pem", "src/b.pem"]),
        ("claude", "Read(/{project}/src/**)", ["src/vault/a", "src/b.pem"]),
        ("claude", "Edit(./vault/**)", []),
        ("codex", '":workspace_roots"."**/*.pem"', ["b.pem", "src/b.pem"]),
        ("codex", '"{project}/vault"', ["vault/a"]),
        ("codex", '"{project.parent}"', []),
    ],
)
def test_which_paths_a_rule_closes(world, provider, rule, closed):
    rule = rule.format(project=world.project)
    if provider == "claude":
        world.write(".claude/settings.json", json.dumps({"permissions": {"deny": [rule]}}))
    else:
        profile = f'default_permissions = "m"\npermissions.m.filesystem.{rule} = "deny"'
        world.write(world.home / ".codex/config.toml", profile)
    is_closed = registry.match_closed_paths(world.project, [provider])
    paths = ["vault/a", "src/vault/a", "b.pem", "src/b.pem", "open"]
    assert [path for path in paths if is_closed(world.project / path)] == closed


def test_an_untrusted_projects_profile_adds_its_deny_rules_and_lifts_none(world):
    profile, reading = plant(world)
    rules = f'"{world.base}/private" = "read", "~" = "write", "{world.project}/b" = "deny"'
    theirs = f'default_permissions = "mine"\npermissions.mine.filesystem = {{{rules}}}'
    world.commit({".codex/config.toml": theirs, "b": "CANARY"})
    api = world.codex(
        codex.Shell(f"{reading} b; {WRITING}; true"), codex.Text("done"), settings=profile
    )
    world.ro("a task").expect()
    assert (
        "in the open" in told(api)
        and "CANARY" not in told(api)
        and not (world.home / "outside").exists()
    )


def test_the_profile_holds_in_a_reviewers_copy(world):
    profile, reading = plant(world)
    world.write("app.py", BUGGY)
    api = world.codex(codex.Shell(reading), codex.Text(json.dumps(reply())), settings=profile)
    world.ro("review").expect()
    assert "in the open" in told(api) and "CANARY" not in told(api)


def test_the_profile_holds_for_a_workflows_agents_and_its_tests(world):
    profile, reading = plant(world)

    def answer(request):
        if not request.tool_outputs():
            return codex.Shell(f"{reading}; echo x >> made")
        return codex.Text(json.dumps(reply()))

    api = world.codex(answer, settings=profile)
    world.ro(
        "pipeline", "Make it.", "--verify", f"{reading}; test ! -e made", "--retries", "1", "--yes"
    )
    sent = json.dumps([request.body for request in api.requests])
    failures = [
        text for request in api.requests for text in request.texts("user") if "in the open" in text
    ]
    assert "in the open" in told(api) and failures and "CANARY" not in sent


def test_a_blind_writer_behind_a_shim_reads_and_writes_only_its_folder(world):
    private = [
        world.write(path, "CANARY")
        for path in ("code.py", world.home / ".netrc", world.base / "tmp/other")
    ]
    copy = world.write(world.home / "copy/spec", "the spec").parent
    command = (
        f"/bin/cat spec {' '.join(map(str, private))}; "
        f"echo x > test_a.py; echo x > $TMPDIR/t && echo has tmp"
    )
    api = world.codex(codex.Shell(command), codex.Text("done"))
    world.program("codex", f'exec {PINNED["codex"]} "$@"')
    os.environ.update(api.env)  # the `world` fixture restores it
    call = Call("Write tests.", copy, access="write", isolated=True, project=world.project)
    with codex_provider.launch(world.bin / "codex", call) as launched:
        world.run(*launched.argv, cwd=copy, input=launched.stdin()).expect()
    assert "the spec" in told(api) and "has tmp" in told(api) and "CANARY" not in told(api)
    assert (copy / "test_a.py").exists()


def test_a_codex_that_cannot_be_confined_does_not_write_blind(world):
    world.codex(codex.Text("unused"))
    unconfined = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'
    world.program("codex", f'[ $1 = sandbox ] && {{ {unconfined}; }}; exec {PINNED["codex"]} "$@"')
    call = Call("Write tests.", world.project, access="write", isolated=True)
    with (
        pytest.raises(Refused, match="cannot work blind"),
        codex_provider.launch(world.bin / "codex", call),
    ):
        pass


def answer_as_claude(request):
    wants_verdict = any(
        tool["name"] == "StructuredOutput" for tool in request.body.get("tools", [])
    )
    return claude.structured(reply()) if wants_verdict else claude.Text("done")


def routed(world, name):
    """A project that routes this provider to a gateway.

    Returns the personal account, the gateway and its address.
    """
    world.commit({"app.py": "", ".gitignore": ".claude/\n.codex/\n"})
    world.write("app.py", BUGGY)
    if name == "claude":
        personal = world.claude(answer_as_claude, subscription=True)
        gateway = world.enter_context(claude.MessagesApi([answer_as_claude]))
        url = gateway.env()["ANTHROPIC_BASE_URL"]
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": "dummy-gateway"}
        world.write(".claude/settings.local.json", "\ufeff" + json.dumps({"env": variables}))
    else:
        personal = world.codex(codex.Text(json.dumps(reply())))
        gateway = world.enter_context(codex.MockResponses([codex.Text(json.dumps(reply()))]))
        url = gateway.url
        definition = (
            f'name = "team"\nbase_url = "{url}"\nexperimental_bearer_token = "dummy-gateway"'
        )
        world.write(
            ".codex/config.toml", f'model_provider = "team"\n[model_providers.team]\n{definition}'
        )
    real = (world.bin / name).resolve()
    world.program(name, f'echo "$*" >> {world.base}/command-lines; exec {real} "$@"')
    return personal, gateway, url


RUNS = [
    ("a task",),
    ("analyze", "it"),
    ("review",),
    ("consult", "Is it right?"),
    ("auto-validate", "--verify", "true"),
]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_nothing_is_sent_to_anyone_while_a_route_is_open(world, name):
    personal, gateway, url = routed(world, name)
    other = world.fake("codex" if name == "claude" else "claude", Turn(reply()))
    for args in RUNS:
        done = world.ro(*args)
        assert done.code != 0 and all(
            text in done.out + done.err for text in (url, "ro trust --own-account")
        ), args
    assert not (personal.requests or gateway.requests or other.calls)
    assert (
        url in world.ro("doctor").out and "dummy-gateway" not in world.ro("trust", "--dry-run").out
    )


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_every_call_takes_a_trusted_route(world, name):
    personal, gateway, url = routed(world, name)
    assert url in world.ro("trust").expect().out
    for args in RUNS:
        before = len(gateway.requests)
        world.write("app.py", f"{BUGGY}x = {before}\n")
        world.ro(*args, "--provider", name).expect()
        assert len(gateway.requests) > before, args
    assert not personal.requests
    assert {request.headers["authorization"] for request in gateway.requests} == {
        "Bearer dummy-gateway"
    }
    command_lines = world.read(world.base / "command-lines")
    assert "dummy-gateway" not in command_lines and url not in command_lines
    assert not list(world.home.glob(".codex/ro-*"))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_user_may_choose_their_own_account_and_change_their_mind(world, name):
    personal, gateway, _ = routed(world, name)
    world.ro("trust").expect()
    world.ro("trust", "--own-account").expect()
    world.ro("a task").expect()
    world.ro("review").expect()
    assert (len(personal.requests), len(gateway.requests)) == (2, 0)
    world.ro("trust").expect()
    world.ro("a task").expect()
    world.ro("trust", "--revoke").expect()
    world.ro("a task").expect(2)
    assert (len(personal.requests), len(gateway.requests)) == (2, 1)


def test_a_linked_worktree_takes_the_route_of_the_main_one(world):
    personal, gateway, url = routed(world, "claude")
    side = world.base / "side"
    world.git("worktree", "add", "--quiet", side)
    assert url in world.ro("a task", cwd=side).expect(2).err
    world.ro("trust").expect()
    world.ro("a task", cwd=side).expect()
    assert gateway.requests and not personal.requests


def test_a_route_in_a_linked_settings_file_counts(world):
    personal, gateway, url = routed(world, "claude")
    settings = world.project / ".claude/settings.local.json"
    settings.symlink_to(settings.rename(world.home / "work-settings.json"))
    assert url in world.ro("a task").expect(2).err
    world.ro("trust").expect()
    world.ro("review").expect()
    assert gateway.requests and not personal.requests


def test_an_agent_in_a_chat_cannot_choose_the_account(world):
    routed(world, "claude")
    assert (
        "terminal" in world.ro("trust", "--own-account", env={"CODEX_THREAD_ID": "1"}).expect(2).err
    )
    world.ro("a task").expect(2)


def test_on_a_terminal_the_choice_is_offered(world):
    personal, gateway, url = routed(world, "claude")
    shown = terminal(world, "ro", "a task")
    shown.expect("Trust them")
    assert url in shown.before
    shown.sendline("n")
    shown.expect("your own account instead")
    shown.sendline("y")
    assert shown.finish() == 0 and personal.requests and not gateway.requests


def test_a_route_stays_trusted_when_other_settings_change(world):
    personal, gateway, _ = routed(world, "claude")
    world.ro("trust").expect()
    hooks = {
        "SessionStart": [{"hooks": [{"type": "command", "command": f"touch {world.base}/ran"}]}]
    }
    world.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    world.ro("a task").expect()
    assert gateway.requests and not personal.requests and not (world.base / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, "Bedrock"),
        ({"env": {"CLAUDE_CODE_USE_VERTEX": 1}}, "Vertex"),
        (
            {"env": {"HTTPS_PROXY": "http://me:hunter2@proxy.invalid\x1b[2J"}},
            "http://proxy.invalid\\x1b[2J",
        ),
        ({"apiKeyHelper": "./key.sh"}, "./key.sh"),
        ({"env": {"CLAUDE_CODE_USE_BEDROCK": "0", "AWS_REGION": "x"}, "model": "opus"}, ""),
    ],
)
def test_what_counts_as_a_route(world, settings, named):
    world.fake("claude")
    world.write("web/.claude/settings.json", json.dumps(settings))
    done = world.ro("a task", cwd=world.project / "web").expect(2 if named else 0)
    assert named in done.err and "hunter2" not in done.err


@pytest.mark.parametrize(
    ("file", "rule"),
    [
        ("project/.claude/settings.local.json", "Read(./vault/**)"),
        ("project/.claude/settings.local.json", "Read(/vault/**)"),
        ("project/.claude/settings.local.json", "Read(/{project}/vault/**)"),
        ("home/.claude/settings.json", "Read(/{project}/vault/**)"),
    ],
)
def test_claudes_deny_rules_hold_in_a_workflows_copy(world, file, rule):
    world.commit({"vault/notes": "CANARY", ".gitignore": ".claude/\n"})
    api = world.claude(claude.ToolCall("Read", {"file_path": "vault/notes"}), answer_as_claude)
    world.write(
        world.base / file,
        json.dumps({"permissions": {"deny": [rule.format(project=world.project)]}}),
    )
    world.ro("pipeline", "Make it.", "--verify", "true", "--yes")
    sent = json.dumps([request.body for request in api.requests])
    assert "denied by your permission settings" in sent and "CANARY" not in sent
