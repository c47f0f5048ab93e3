"""History, scope, resuming, and the store itself."""

import json
import os
import stat

import pytest

from tests.support.fake import Turn
from tests.support.responses_api import Shell, Text
from tests.support.state import outcomes, sql


def titles(world, *args, **options):
    return [run["title"] for run in world.ro("history", "--json", *args, **options).expect().json]


@pytest.mark.slow
def test_history_searches_filters_and_adds_up(world):
    world.fake("codex", Turn(when="cache", answer="Evicted the 缓存键."), Turn(fail="context"))
    world.fake("claude", Turn(when="login"), Turn(fail="context"))
    for task in ("fix the caches", 'mend "login" OR NOT', "a hopeless task"):
        world.ro(task)
    assert titles(world, "cache") == titles(world, "缓存") == ["fix the caches"]
    assert titles(world, "--provider", "codex") == ["a hopeless task", "fix the caches"]
    assert titles(world, '"login', "NOT") == ['mend "login" OR NOT'] and titles(world, "?") == []
    assert titles(world, "--status", "failed") == ["a hopeless task"]
    totals = world.ro("history", "--totals", "--json").json
    assert (
        totals["codex"]["input_tokens"],
        totals["codex"]["cost_usd"],
        totals["claude"]["cost_usd"],
    ) == (
        100,
        None,
        0.01,
    )
    assert "claude  1,000 tokens in, 50 out | $0.01" in world.ro("history").out


def test_projects_and_chats_see_their_own_runs(world):
    world.fake("codex")
    (other := world.base / "other").mkdir()
    one, two = {"CLAUDE_CODE_SESSION_ID": "one"}, {"CODEX_THREAD_ID": "two"}
    world.ro("in one", env=one)
    world.ro("in two", env=two)
    world.ro("auto", "elsewhere", cwd=other)
    assert (
        titles(world, env=one) == ["in one"]
        and world.ro("result", "--json", env=one).json["title"] == "in one"
    )
    assert titles(world) == ["in two", "in one"] and len(titles(world, "--all")) == 3
    assert len(world.ro("status", "--all", "--json").json) == 3
    assert (
        "no run in this chat" in world.ro("result", env={"CODEX_THREAD_ID": "three"}).expect(2).err
    )


def test_an_id_must_name_one_run(world):
    world.fake("codex")
    world.ro("auto", "first")
    world.ro("auto", "second")
    sql(world, "UPDATE runs SET id = 'abc' || number")
    assert "several runs" in world.ro("result", "abc").expect(2).err
    assert "No run has the id" in world.ro("result", "%").expect(2).err
    assert world.ro("result", "ABC1", "--json").json["title"] == "first"


def test_the_history_of_codex_os_is_shown_and_left_alone(world):
    entry = {
        "timestamp": "2026-03-01T10:00:00+00:00",
        "prompt": "old task\n\nmode",
        "status": "no_improvement",
    }
    text = "\ufeff" + json.dumps({"entries": [entry, entry | {"status": "dry_run"}]})
    world.write(".ro_history.json", text)
    world.fake("codex")
    world.ro("new task")
    assert titles(world) == ["new task", "old task"] and titles(
        world, "old", "--status", "failed"
    ) == ["old task"]
    assert world.read(".ro_history.json") == text
    world.write(".ro_history.json", text[:40])
    assert "could not be read" in world.ro("history").expect().err


def test_resume_goes_by_the_recorded_conversation(world):
    codex = world.fake("codex")
    first = world.ro("auto", "first", "--json").json["id"]
    world.ro("auto", "second")
    assert "nothing left to do" in world.ro("resume").expect(2).err
    world.ro("resume", first[:6], "more").expect()
    world.ro("resume", "add", "a", "test").expect()
    sessions = [call["session"] for call in codex.calls]
    assert sessions[0] == sessions[2] == sessions[3] != sessions[1] and codex.calls[3][
        "prompt"
    ].endswith("add a test")


def test_resume_hands_over_when_the_provider_is_out(world):
    world.fake("codex", Turn(write={"a.py": "x"}, answer="Added a."), Turn(fail="limit"))
    claude = world.fake("claude")
    world.ro("add a").expect()
    assert outcomes(world.ro("resume", "now b", "--json")) == [("codex", "limit"), ("claude", "ok")]
    assert all(
        text in claude.calls[0]["prompt"] for text in ("add a", "Added a.", "- a.py", "now b")
    )


def test_resume_without_words_finishes_a_run_that_was_cut_short(world):
    codex = world.fake("codex", Turn(write={"a": "x"}, fail="limit"), Turn())
    world.ro("the first task").expect(3)
    assert world.ro("resume", "--json").expect().json["title"] == "the first task"
    assert (
        codex.calls[1]["session"] == codex.calls[0]["session"]
        and "cut short" in codex.calls[1]["prompt"]
    )


def test_what_is_stored_is_private_and_masked(world):
    secret = "ghp_" + "a1B2" * 9
    codex = world.fake("codex", Turn(answer=f"use {secret}", shell=f": {secret}"))
    world.commit({"AGENTS.md": ""})
    assert secret in world.ro(f"rotate {secret}", input=secret).expect().out
    world.ro(f"rotate {secret}", "--background", "--wait").expect()
    assert (
        all(secret in call["prompt"] for call in codex.calls)
        and world.git("status", "--short", "--ignored") == ""
    )
    assert not [
        path
        for path in world.state_dir.rglob("*")
        if path.is_file() and secret[4:].encode() in path.read_bytes()
    ]
    assert [
        stat.S_IMODE(path.stat().st_mode)
        for path in (world.state_dir, world.state_dir / "store.db")
    ] == [
        0o700,
        0o600,
    ]


def test_a_newer_store_is_refused_and_a_damaged_one_is_set_aside(world):
    world.ro("history").expect()
    sql(world, "PRAGMA user_version = 99")
    assert "Upgrade ro" in world.ro("history").expect(2).err
    world.write(world.state_dir / "store.db", "garbage" * 1000)
    assert "damaged" in world.ro("history").expect(1).err
    assert [path.read_text()[:7] for path in world.state_dir.glob("store.db.damaged-*[0-9]")] == [
        "garbage"
    ]
    world.ro("history").expect()


def test_old_logs_are_removed_and_their_records_stay(world):
    world.fake("codex")
    old = world.ro("auto", "old", "--json").json["id"]
    for path in (world.state_dir / "last-upkeep", world.state_dir / f"logs/{old}.log"):
        os.utime(path, (0, 0))
    new = world.ro("auto", "new", "--json").json["id"]
    assert (
        os.listdir(world.state_dir / "logs") == [f"{new}.log"]
        and world.ro("result", old).expect().out == "done\n"
    )


def test_a_follow_up_that_never_reached_the_conversation_is_retold(world):
    codex = world.fake("codex")
    world.fake("claude", Turn(fail="login"))
    world.ro("auto", "first").expect()
    world.ro("resume", "rename the module", "--provider", "claude").expect(3)
    world.ro("resume", "--provider", "codex").expect()
    assert (
        codex.calls[1]["session"] == codex.calls[0]["session"]
        and "rename the module" in codex.calls[1]["prompt"]
    )


def test_a_short_word_never_resumes_another_projects_run(world):
    codex = world.fake("codex")
    (other := world.base / "other").mkdir()
    world.ro("auto", "elsewhere", cwd=other)
    world.ro("auto", "here")
    sql(world, "UPDATE runs SET id = iif(number = 1, 'add12345', '12345678')")
    world.ro("resume", "add", "tests").expect()
    assert codex.calls[2]["cwd"] == str(world.project) and codex.calls[2]["prompt"].endswith(
        "add tests"
    )
    assert world.ro("result", "add1", "--json").json["title"] == "elsewhere"


def test_resume_never_runs_a_masked_command(world):
    world.fake("codex")
    world.ro("auto", "task", "--verify", f"TOKEN=ghp_{'a1B2c3' * 6} true").expect()
    assert "--verify again" in world.ro("resume", "more").expect(2).err
    world.ro("resume", "more", "--verify", "true").expect()


@pytest.mark.parametrize("network", ["true", "false"])
@pytest.mark.parametrize("has_store", [True, False])
def test_inside_codexs_sandbox_ro_says_what_to_approve(world, network, has_store):
    commands = [
        Shell(f"ro {args} 2>> said")
        for args in ("auto task", "trust --revoke", "config set retries 1")
    ]
    world.codex(
        *commands, Text("done"), settings=f"sandbox_workspace_write.network_access = {network}"
    )
    if has_store:
        world.ro("history").expect()
    world.run("codex", "exec", "-s", "workspace-write", "-", input="go").expect()
    assert world.read("said").count("approve running `ro` outside the sandbox") == 3
