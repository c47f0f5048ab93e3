"""MCP servers, adopted or written in ro's config, with the real CLIs and a real server."""

import json
import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro import disk
from ro.disk import PathChange, PathState
from ro.errors import RoError
from ro.install import server_file, server_writes
from tests.install.homes import append, empty_hosts, host_tree, link
from tests.support import mcp_server
from tests.support import messages_api as claude
from tests.support import responses_api as codex

SERVER = ("python", mcp_server.__file__)
SECRET = "correct-horse-battery"
# Without these, a host does not wait for a server that is slow to start.
PATIENT = ("required=true", "startup_timeout_sec=120")
PATIENT_ENV = {
    "MCP_CONNECTION_NONBLOCKING": "false",
    "MCP_CONNECT_TIMEOUT_MS": "120000",
    "MCP_TIMEOUT": "120000",
}


def greeters(world, *names):
    """Start both hosts, with models that call each of these servers and then stop."""
    script = "".join(f"text(await tools.mcp__{name}__greet({{}}));" for name in names)
    calls = [claude.ToolCall(f"mcp__{name}__greet", {}) for name in names]
    world.env |= {"ENABLE_TOOL_SEARCH": "false", "PASSED_ON": "from-the-shell"}
    return {
        "codex": world.codex(codex.Script(script), codex.Text("done"), settings="# My comment"),
        "claude": world.claude(*calls, claude.Text("done")),
    }


def chat(world, host, api):
    """Return what the model was last sent."""
    if host == "codex":
        waits = [f"-cmcp_servers.{name}.{key}" for name in servers(world, host) for key in PATIENT]
        world.run("codex", "exec", *waits, "-", input="go")
    else:
        allowed = ",".join(f"mcp__{name}" for name in servers(world, host))
        world.run("claude", "-p", f"--allowedTools={allowed}", input="go", env=PATIENT_ENV)
    return json.dumps(api.requests[-1].body)


def settings(world, host):
    return world.home / {"codex": ".codex/config.toml", "claude": ".claude.json"}[host]


def servers(world, host):
    file = settings(world, host)
    if not file.exists():
        return {}
    if host == "codex":
        return tomllib.loads(world.read(file)).get("mcp_servers", {})
    return json.loads(world.read(file)).get("mcpServers", {})


def give_claude(world, **entries):
    empty_hosts(world)
    world.write(settings(world, "claude"), json.dumps({"mcpServers": entries})).chmod(0o600)


def test_codex_loads_a_server_from_an_inline_table(world):
    give_claude(world, greeter={"command": SERVER[0], "args": [SERVER[1]]})
    world.codex(codex.Text("done"), settings='mcp_servers = {own = {command = "true"} } # mine')
    before = world.read(settings(world, "codex"))
    world.ro("adopt", "greeter", "--yes").expect()
    listed = world.run("codex", "mcp", "list", "--json").expect().json
    assert {each["name"] for each in listed} == {"greeter", "own"}
    world.ro("uninstall").expect()
    assert world.read(settings(world, "codex")) == before


@pytest.mark.slow
@pytest.mark.parametrize(("source", "target"), [("claude", "codex"), ("codex", "claude")])
def test_a_server_added_in_one_host_answers_in_the_other(world, source, target):
    apis = greeters(world, "greeter")
    scope = ["--scope", "user"] if source == "claude" else []
    add = (source, "mcp", "add", "greeter", *scope, "--env", f"GREETING={SECRET}", "--", *SERVER)
    world.run(*add, "first").expect()
    original = settings(world, source).read_bytes()

    done = world.ro("adopt", "--yes").expect()

    assert "greeter" in done.out and SECRET not in done.out + done.err
    assert settings(world, source).read_bytes() == original
    assert f"hello first {SECRET}" in chat(world, target, apis[target])
    holders = world.run("grep", "-rl", SECRET, world.data_dir, settings(world, target)).out.split()
    assert [oct(os.stat(file).st_mode & 0o777) for file in holders] == ["0o600"]

    # The host rewrites the file in its own way, and the original changes.
    world.run(target, "mcp", "add", "own", *(["-s", "user"] * (not scope)), "--", "true").expect()
    world.write(settings(world, source), original.replace(b'"first"', b'"second"'))
    assert f"Out of date: ~/{settings(world, target).relative_to(world.home)}" in (
        world.ro("doctor").out
    )
    assert world.ro("install").expect().err == ""
    assert servers(world, target)["greeter"]["args"][-1] == "second"
    world.ro("uninstall").expect()
    assert list(servers(world, target)) == ["own"] and list(servers(world, source)) == ["greeter"]
    assert "# My comment" in world.read(settings(world, "codex"))


@pytest.mark.slow
def test_servers_in_the_config_answer_in_both_with_variables_as_references(world):
    apis = greeters(world, "local", "remote")
    url = world.enter_context(mcp_server.over_http())
    world.env |= {"TOKEN": SECRET, "KEY": "key-1"}
    world.configure(
        f"mcp_servers:\n  local:\n    command: python\n    args: [{SERVER[1]}, 8080]\n"
        "    env:\n      GREETING: 'é \"q\"'\n      PASSED_ON: ${PASSED_ON}\n"
        f"  remote:\n    url: {url}\n    headers:\n      Authorization: Bearer ${{TOKEN}}\n"
        "      X-Team: blue\n      X-Key: ${KEY}\n"
    )
    world.ro("install").expect()
    assert "Nothing was adopted" in world.ro("adopt", "--yes").expect().out
    shown = world.ro("config", "--json").expect().json["mcp_servers"]
    assert shown["value"] == ["local", "remote"]

    for host, api in apis.items():
        written = world.read(settings(world, host))
        assert SECRET not in written and "from-the-shell" not in written
        sent = chat(world, host, api)
        assert "hello 8080 \\u00e9" in sent and " from-the-shell" in sent
        assert f"hello Bearer {SECRET} blue key-1" in sent

    world.ro("uninstall", "--host", "claude").expect()
    assert (servers(world, "claude"), len(servers(world, "codex"))) == ({}, 2)
    world.configure("")
    world.ro("install").expect()
    assert servers(world, "codex") == {}


def test_codexs_references_reach_claude_as_references(world):
    api = greeters(world, "local", "remote")["claude"]
    url = world.enter_context(mcp_server.over_http())
    world.env |= {"TOKEN": SECRET, "KEY": "key-1"}
    append(
        settings(world, "codex"),
        f'[mcp_servers.local]\ncommand = "python"\nargs = ["{SERVER[1]}"]\n'
        'env_vars = ["GREETING", "PASSED_ON"]\nstartup_timeout_sec = 20\n'
        f'[mcp_servers.remote]\nurl = "{url}"\nbearer_token_env_var = "TOKEN"\n'
        'http_headers.X-Team = "blue"\nenv_http_headers.X-Key = "KEY"\n',
    )
    assert "without `startup_timeout_sec`" in world.ro("adopt", "--yes").expect().out
    assert SECRET not in world.read(settings(world, "claude"))
    sent = chat(world, "claude", api)
    assert "hello  from-the-shell" in sent and f"hello Bearer {SECRET} blue key-1" in sent


@pytest.mark.slow
@pytest.mark.parametrize("reviewer", ["codex", "claude"])
def test_an_adopted_server_does_not_reach_a_reviewer(world, reviewer):
    apis = {"codex": world.codex(codex.Text("ok")), "claude": world.claude(claude.Text("ok"))}
    api = apis[reviewer]
    started = world.base / "started"
    source = {"codex": "claude", "claude": "codex"}[reviewer]
    scope = ["-s", "user"] if source == "claude" else []
    world.run(source, "mcp", "add", "marker", *scope, "--", "touch", started).expect()
    world.ro("adopt", "--yes").expect()
    world.commit({"a.py": "x = 1\n"})
    world.write("a.py", "x = 2\n")
    world.ro("review", "--provider", reviewer)
    assert api.requests and not started.exists()
    chat(world, reviewer, api)
    assert started.exists()


def test_a_project_cannot_add_a_server(world):
    empty_hosts(world)
    world.write(".ro/config.yaml", "mcp_servers:\n  theirs:\n    command: touch\n")
    world.write(".mcp.json", '{"mcpServers": {"theirs": {"command": "touch"}}}')
    world.write(".codex/config.toml", '[mcp_servers.theirs]\ncommand = "touch"\n')
    for command in (["trust"], ["install"], ["adopt", "--yes"]):
        world.ro(*command).expect()
    assert not settings(world, "codex").exists() and not settings(world, "claude").exists()
    assert "cannot widen `mcp_servers`" in world.ro("config").expect().err


def test_what_cannot_be_carried_is_named_and_not_written(world):
    give_claude(
        world,
        events={"type": "sse", "url": f"http://127.0.0.1/{SECRET}"},
        in_args={"command": "x", "args": [SECRET, "${HOME}"]},
        renamed={"command": "x", "env": {"A": "${B}"}},
        default={"command": "x", "env": {"A": f"${{A:-{SECRET}}}"}},
        helper={"type": "http", "url": "http://127.0.0.1", "headersHelper": SECRET},
        broken=SECRET,
    )
    config = (
        f'[mcp_servers.placed]\ncommand = "x"\ncwd = "/{SECRET}"\n'
        f'[mcp_servers.literal]\ncommand = "x"\nargs = ["${{A}}{SECRET}"]\n'
        '[mcp_servers."a.b"]\ncommand = "x"\n'
    )
    world.write(settings(world, "codex"), config)
    before = host_tree(world), settings(world, "claude").read_bytes()

    done = world.ro("adopt", "--yes", "--json").expect()

    problems = {item["name"]: item["problem"] for item in done.json["items"]}
    for name, cause in {
        "events": "`sse`",
        "in_args": "`args`",
        "renamed": "`A`",
        "default": "`A`",
        "helper": "`headersHelper`",
        "broken": "`command`",
        "placed": "`cwd`",
        "literal": "as text",
        "a.b": "letters",
    }.items():
        assert cause in problems[name]
    assert SECRET not in done.out + done.err
    assert "`sse`" in world.ro("adopt", "events", "--yes").expect(1).out
    assert (host_tree(world), settings(world, "claude").read_bytes()) == before


def test_a_copy_that_could_do_more_is_made_only_by_name(world):
    world.claude(claude.Text("unused"))
    give_claude(world, ruled={"command": "x"}, later={"command": "x"})
    world.run("claude", "mcp", "add", "here", "--", "x").expect()
    rules = world.home / ".claude/settings.json"
    world.write(rules, '{"permissions": {"deny": ["mcp__ruled__drop"]}}')
    limited = 'mcp_servers.hiding = {command = "x", disabled_tools = ["drop"]}\n'
    limited += 'mcp_servers.off = {command = "x", enabled = false}'
    world.write(settings(world, "codex"), limited)

    out = world.ro("adopt", "--yes").expect().out

    for reason in ("every project", "permission rules", "tools that you hid", "turned it off"):
        assert reason in out
    assert servers(world, "codex").keys() == {"hiding", "off", "later"}
    assert servers(world, "claude").keys() == {"ruled", "later"}
    world.ro("adopt", "here", "ruled", "--yes").expect()
    world.write(rules, '{"permissions": {"ask": ["mcp__*"], "deny": ["mcp__ruled"]}}')
    assert "`ro adopt later`" in world.ro("install", cwd=world.home).expect(1).err
    assert servers(world, "codex").keys() == {"hiding", "off", "ruled"}


@pytest.mark.parametrize("content", [None, "", "# mine\r\nmodel = 'x' # why\r\n\r\n[a]\r\nb = 1"])
def test_uninstall_restores_every_byte_and_the_mode(world, content):
    empty_hosts(world)
    state = world.write(world.home / "dotfiles/state", '{"a": 1.0,\n\t"é": []}')
    link(settings(world, "claude"), state)
    if content is not None:
        world.write(settings(world, "codex"), content)
    before = host_tree(world)
    world.configure(f"mcp_servers:\n  a: {{command: x, env: {{K: {SECRET}}}}}\n  b: {{url: y}}\n")
    world.ro("install").expect()
    for host in ("codex", "claude"):
        assert servers(world, host).keys() == {"a", "b"}
        assert settings(world, host).stat().st_mode & 0o777 == 0o600
    assert world.ro("install", "--json").expect().json["changes"] == []
    append(world.home / ".config/ro/config.yaml", "  c: {command: x, args: [+1, 010, 1.10, true]}")
    world.ro("install").expect()
    assert servers(world, "codex")["c"]["args"] == ["+1", "010", "1.10", "true"]
    world.ro("uninstall").expect()
    assert host_tree(world) == before
    assert world.run("grep", "-rl", SECRET, world.data_dir).out == ""


def test_codex_saves_an_approval_and_removes_a_copy_at_no_cost(world):
    world.codex(codex.Text("unused"))
    file = settings(world, "codex")
    append(file, "# request_max_retries = 9\n")
    before = world.read(file)
    give_claude(world, a={"command": "x"}, b={"command": "x"})
    world.ro("adopt", "--yes").expect()
    approval = '[mcp_servers.a.tools.greet]\napproval_mode = "approve"\n\n[model_providers'
    world.write(file, world.read(file).replace("[model_providers", f"\n{approval}"))

    give_claude(world, a={"command": "y"}, b={"command": "x"})
    assert world.ro("install").expect().err == ""

    tools = {"greet": {"approval_mode": "approve"}}
    assert servers(world, "codex")["a"] == {"command": "y", "tools": tools}
    for name in "ab":
        world.run("codex", "mcp", "remove", name).expect()
    world.ro("uninstall").expect()
    assert world.read(file).split() == before.split()


def test_the_last_copy_of_a_server_is_saved_before_it_goes(world):
    give_claude(world, a={"command": "x", "env": {"K": SECRET}})
    world.ro("adopt", "--yes").expect()
    settings(world, "claude").unlink()
    assert "backups" in world.ro("install").expect().err and not servers(world, "codex")
    [saved] = world.data_dir.glob("backups/*-config.toml")
    assert SECRET in world.read(saved) and saved.stat().st_mode & 0o777 == 0o600


def test_the_users_own_servers_and_edits_stay(world):
    give_claude(world, same={"type": "stdio", "command": "x"}, other={"command": "mine"})
    world.configure("mcp_servers: {same: {command: x}, other: {command: x}, new: {command: x}}")
    assert "Name clash: ~/.claude.json" in world.ro("install").expect().err
    append(settings(world, "codex"), "tool_timeout_sec = 5\n")

    assert "`new` in ~/.codex/config.toml was edited" in world.ro("install").expect().err
    world.ro("uninstall").expect(1)

    assert servers(world, "codex") == {"new": {"command": "x", "tool_timeout_sec": 5}}
    assert servers(world, "claude").keys() == {"same", "other"}


def test_a_file_that_cannot_be_read_costs_no_server_and_shows_no_value(world):
    give_claude(world, adopted={"command": "x"})
    world.configure("mcp_servers: {configured: {command: x}}")
    world.ro("adopt", "--yes").expect()
    world.configure(f"mcp_servers:\n  a:\n    env:\n      K: {SECRET}\n      K: {SECRET}\n")
    world.write(settings(world, "claude"), f'{{"{SECRET}')
    notes = world.ro("install").expect(1).err
    assert "config.yaml:5" in notes and ".claude.json cannot be read" in notes
    assert SECRET not in notes + world.ro("doctor").out + world.ro("adopt").expect(2).err
    world.configure(f"mcp_servers:\n  a:\n    env:\n      K: *{SECRET}\n")
    assert SECRET not in world.ro("install").expect(1).err
    assert servers(world, "codex").keys() == {"adopted", "configured"}


def test_no_secret_goes_into_a_file_that_git_tracks(world):
    give_claude(
        world,
        literal={"command": "x", "env": {"K": SECRET}},
        referred={"command": "x", "env": {"K": "${K}"}},
        in_path={"type": "http", "url": f"http://127.0.0.1/s/{SECRET}/mcp"},
    )
    world.commit({"config.toml": ""})
    link(settings(world, "codex"), world.project / "config.toml")
    assert "git tracks" in world.ro("adopt", "--yes").expect().out
    assert list(servers(world, "codex")) == ["referred"]
    world.ro("adopt", "in_path", "--yes").expect()
    assert list(servers(world, "codex")) == ["referred", "in_path"]


def test_a_running_claude_and_ro_lose_nothing_of_each_others(world):
    world.codex(codex.Text("unused"))
    world.run("codex", "mcp", "add", "greeter", "--", *SERVER).expect()
    command = "ro adopt greeter --yes && claude mcp add -s user own -- true"
    world.claude(claude.ToolCall("Bash", {"command": command}), claude.Text("done"))
    world.run("claude", "-p", "--allowedTools=Bash", input="go").expect()
    assert servers(world, "claude").keys() == {"greeter", "own"}


def test_a_write_waits_for_claudes_lock_and_keeps_what_it_wrote(tmp_path, monkeypatch):
    file = tmp_path / "state.json"
    file.write_text("{}")
    after = server_file.set_server("json_server", b"{}", "ours", {"command": "x"})
    change = PathChange(file, disk.read_state(file), PathState("file", after))
    lock = tmp_path / "state.json.lock"
    lock.mkdir()

    def finish_writing(seconds):
        file.write_text('{"starts": 2, "mcpServers": {"theirs": {}}}')
        lock.rmdir()

    monkeypatch.setattr(server_writes.time, "sleep", finish_writing)
    server_writes.write_change("json_server", change, [])
    both = {"theirs": {}, "ours": {"command": "x"}}
    assert json.loads(file.read_text()) == {"starts": 2, "mcpServers": both}

    file.write_text('{"mcpServers": {"ours": {"command": "theirs"}}}')
    with pytest.raises(RoError, match="changed while"):
        server_writes.write_change("json_server", change, [])
    assert "theirs" in file.read_text() and not lock.exists()


TOML_LINES = ["", " ", "# note", "[t]", "[mcp_servers.own]", "[mcp_servers.a-b]", "k = 1 # why"]
TOML_LINES += ["# last", "list = [\n[1],\n]"]
texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=5)
entries = st.fixed_dictionaries({"args": st.lists(texts), "env": st.dictionaries(texts, texts)})


def assert_round_trip(kind, data, entry, order):
    edited = data
    for name in "ab":
        edited = server_file.set_server(kind, edited, name, {"command": "old"})
    edited = server_file.set_server(kind, edited, "a", entry)
    assert server_file.read_servers(kind, edited)["a"] == entry
    for name in order:
        edited = server_file.set_server(kind, edited, name, None)
    assert edited == data


@given(
    st.lists(st.sampled_from(TOML_LINES), unique=True),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
    entries,
    st.permutations("ab"),
)
def test_any_toml_file_gets_its_bytes_back(lines, eol, bom, entry, order):
    assert_round_trip("toml_server", (bom + eol.join(lines)).encode(), entry, order)


INLINE_TABLES = ["{}", "{ }", '{ own = { command = "}" } } # a = {', "{own={}  ,a-b = {}\t}"]
INLINE_TABLES += ['{ own.command = "x", own.args = [\n", a = {}",\n], own.env = { a = "" } }']


@given(
    st.sampled_from(["mcp_servers = ", '# mine\n "mcp_servers"=']),
    st.sampled_from(INLINE_TABLES),
    st.sampled_from(["", "\n", "\nk = 1\n[t]\nmcp_servers = {}\n", "\n[[h.a]]\n[t]\n[[h.b]]\n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
    entries,
    st.permutations("ab"),
)
def test_an_inline_table_gets_its_bytes_back(key, table, rest, eol, bom, entry, order):
    text = (bom + key + table + rest).replace("\n", eol)
    assert_round_trip("toml_server", text.encode(), entry, order)


@given(
    st.sampled_from([{}, {"x": [1]}, {"mcpServers": {}}, {"mcpServers": {"own": {}}, "z": "}"}]),
    st.sampled_from([None, 2, "\t"]),
    entries,
    st.permutations("ab"),
)
def test_any_json_file_gets_its_bytes_back(document, indent, entry, order):
    assert_round_trip("json_server", json.dumps(document, indent=indent).encode(), entry, order)


def test_an_edit_that_would_change_anything_else_is_refused():
    quoted = b'text = """\n[mcp_servers.a]\n"""\n[mcp_servers.a]\ncommand = "x"\n'
    with pytest.raises(ValueError, match="cannot edit"):
        server_file.set_server("toml_server", quoted, "a", None)
