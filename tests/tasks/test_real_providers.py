"""Tasks through the real CLIs: edits, failures in both directions, verify and resume."""

import json
import shutil
import time
from dataclasses import replace

import pytest

from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.state import outcomes, sql

pytestmark = pytest.mark.slow


def sent(api, index=0):
    return json.dumps(api.requests[index].body, ensure_ascii=False)


def write(world, name, content):
    return claude.ToolCall("Write", {"file_path": str(world.project / name), "content": content})


def test_codex_edits_a_file(world):
    world.commit({"memory/decisions.md": "- Amounts are whole cents.\n"})
    api = world.codex(
        codex.Patch("a.txt", "hello"), codex.Shell("echo b > b.txt"), codex.Text("Both **done**.")
    )
    done = world.ro("write the files").expect()
    assert (world.read("a.txt"), world.read("b.txt"), done.out) == (
        "hello\n",
        "b\n",
        "Both **done**.\n",
    )
    assert "write the files" in sent(api) and "Amounts are whole cents." in sent(api)
    for shown in (
        "codex: edit a.txt",
        "codex: $ echo b > b.txt",
        "Changed: a.txt, b.txt",
        "300 tokens in, 60 out",
    ):
        assert shown in done.err


def test_claude_edits_a_file_even_from_inside_a_claude_chat(world):
    world.commit({"AGENTS.md": ""})
    world.claude(write(world, "a.txt", "hello"), claude.Text("Done."))
    run = world.run("ro-claude", "write it", "--json", env={"CLAUDECODE": "1"}).expect().json
    assert world.read("a.txt") == "hello"
    assert (run["provider"], run["answer"], run["changed_files"]) == ("claude", "Done.", ["a.txt"])
    assert run["usage"]["input_tokens"] == 2000 and run["usage"]["cost_usd"] > 0


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (codex.RATE_LIMIT, "limit"),
        (codex.usage_limit(2**31 - 1), "limit"),
        (codex.NO_QUOTA, "quota"),
        (codex.UNAUTHORIZED, "login"),
        (codex.SERVER_ERROR, "outage"),
        (codex.OVERLOADED, "outage"),
        (codex.Cut("half an answer"), "outage"),
        (codex.TOO_LONG, "context"),
        (codex.UNKNOWN_MODEL, "usage"),
        (codex.Text(""), "error"),
    ],
)
def test_claude_takes_over_from_codex(world, reply, outcome):
    world.codex(reply)
    api = world.claude(claude.Text("taken over"))
    done = world.ro("the whole task", "--json").expect()
    assert outcomes(done) == [("codex", outcome), ("claude", "ok")]
    assert done.json["answer"] == "taken over" and "the whole task" in sent(api)


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (claude.rate_limited(2), "limit"),
        (claude.rate_limited(3600), "limit"),
        (claude.CREDIT_TOO_LOW, "quota"),
        (claude.UNAUTHORIZED, "login"),
        (claude.SERVER_ERROR, "outage"),
        (claude.OVERLOADED, "outage"),
        (claude.PROMPT_TOO_LONG, "context"),
        (claude.MODEL_NOT_FOUND, "usage"),
        (claude.Text(""), "error"),
    ],
)
def test_codex_takes_over_from_claude(world, reply, outcome):
    failing = world.claude(reply)
    world.codex(codex.Text("taken over"))
    done = world.ro("auto", "task", "--provider", "claude,codex", "--json").expect()
    assert outcomes(done) == [("claude", outcome), ("codex", "ok")]
    assert len(failing.requests) <= 4  # left alone, it makes eleven


@pytest.mark.parametrize("order", ["codex,claude", "claude,codex"])
def test_a_silent_or_missing_provider_is_replaced(world, order):
    first, second = order.split(",")
    world.fake(second)
    missing = world.ro("auto", "task", "--provider", order, "--json").expect()
    assert outcomes(missing) == [(second, "ok")]
    stalled = world.codex(codex.Stall()) if first == "codex" else world.claude(claude.Stall())
    world.configure("idle_timeout: 4s")
    assert outcomes(world.ro("auto", "task", "--provider", order, "--json").expect()) == [
        (first, "timeout"),
        (second, "ok"),
    ]
    assert len(stalled.requests) <= 1 and not world.processes()


def test_codex_is_not_left_to_retry_when_it_cannot_connect(world):
    world.codex(codex.Text("unused"), retries=None).__exit__()
    world.fake("claude")
    assert outcomes(world.ro("auto", "task", "--json").expect()) == [
        ("codex", "outage"),
        ("claude", "ok"),
    ]


def test_a_passing_fault_is_left_to_the_cli_when_nobody_can_take_over(world):
    world.claude(claude.rate_limited(1), claude.Text("recovered"))
    assert outcomes(world.ro("auto", "task", "--json").expect()) == [("claude", "ok")]


def test_the_successor_hears_what_was_changed_and_said(world):
    world.commit({"AGENTS.md": ""})
    remark = codex.Items(
        [codex.message("Half of it is renamed."), codex.custom_tool_call("exec", "1")]
    )
    world.codex(
        codex.Patch("one.py", "1"),
        codex.Shell("echo 2 > two.py"),
        remark,
        codex.usage_limit(2**31 - 1),
    )
    api = world.claude(claude.Text("finished"))
    run = world.ro("rename everything", "--json").expect().json
    assert all(
        text in sent(api)
        for text in ("rename everything", "- one.py", "- two.py", "Half of it is renamed.")
    )
    assert run["changed_files"] == ["one.py", "two.py"]


def test_with_all_out_each_message_and_reset_time_is_given_and_remembered(world):
    resets = int(time.time()) + 3 * 86400
    first = world.codex(codex.usage_limit(resets))
    second = world.claude(claude.usage_limit(7200), subscription=True)
    done = world.ro("auto", "task").expect(3)
    assert (
        "hit your usage limit" in done.err
        and "5-hour limit" in done.err
        and done.err.count("out until") == 2
    )
    until = dict(sql(world, "SELECT provider, until FROM cooldowns"))
    assert 0 <= until["codex"] - resets < 60 and abs(until["claude"] - time.time() - 7200) < 60
    assert outcomes(world.ro("auto", "task", "--json").expect(3)) == [
        ("claude", "limit"),
        ("codex", "cooling"),
    ]
    assert (len(first.requests), len(second.requests)) == (1, 2)


def test_a_limit_on_one_claude_model_leaves_the_others_in_use(world):
    def answer(request):
        return (
            claude.usage_limit(86400, "seven_day_opus")
            if "opus" in request.body["model"]
            else claude.Text("ok")
        )

    world.claude(answer, subscription=True)
    world.fake("codex")
    task = ("a task", "--provider", "claude,codex", "--json", "--model")
    assert outcomes(world.ro(*task, "claude=opus")) == [("claude", "limit"), ("codex", "ok")]
    assert outcomes(world.ro(*task, "claude=sonnet")) == [("claude", "ok")]
    assert outcomes(world.ro(*task, "claude=opus")) == [("codex", "ok")]


def test_a_limit_on_claudes_account_holds_for_every_model(world):
    world.claude(claude.usage_limit(86400, "seven_day"), subscription=True)
    world.fake("codex")
    task = ("a task", "--provider", "claude,codex", "--json", "--model")
    assert outcomes(world.ro(*task, "claude=opus")) == [("claude", "limit"), ("codex", "ok")]
    assert outcomes(world.ro(*task, "claude=sonnet")) == [("codex", "ok")]


SPENT = codex.usage_limit(2**31 - 1)
ONE_MODEL = {
    "x-codex-active-limit": "big",
    "x-big-limit-name": "Big",
    "x-big-primary-used-percent": "100",
}


@pytest.mark.parametrize(
    ("failure", "next_one"),
    [
        (codex.HttpError(429, SPENT.error, ONE_MODEL), "codex"),
        (codex.OVERLOADED, "codex"),
        (codex.RATE_LIMIT, "codex"),
        (SPENT, "claude"),
    ],
)
def test_codex_rests_one_model_or_all_as_the_failure_says(world, failure, next_one):
    world.codex(lambda request: failure if request.body["model"] == "big" else codex.Text("ok"))
    world.fake("claude")
    assert len(outcomes(world.ro("a task", "--model", "codex=big", "--json"))) == 2
    assert outcomes(world.ro("a task", "--model", "codex=small", "--json")) == [(next_one, "ok")]
    assert outcomes(world.ro("a task", "--model", "codex=big", "--json")) == [("claude", "ok")]


@pytest.mark.parametrize("status", [403, 502])
def test_a_proxy_that_refuses_websockets_is_no_failure(world, status):
    api = world.codex(codex.Text("over HTTPS"))
    api.upgrade_status = status
    world.use_codexs_own_provider(api)
    world.fake("claude")
    done = world.ro("a task", "--json").expect()
    assert outcomes(done) == [("codex", "ok")] and not sql(world, "SELECT * FROM cooldowns")


def test_with_no_connection_at_all_the_websocket_is_not_waited_for(world):
    api = world.codex(codex.Text("unused"))
    world.use_codexs_own_provider(api)
    api.__exit__()
    world.fake("claude")
    done = world.ro("a task", "--json").expect()
    assert (
        outcomes(done) == [("codex", "outage"), ("claude", "ok")] and "Falling back" not in done.err
    )


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_missing_cloud_credentials_are_a_login_failure(world, name):
    world.env |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    if name == "codex":
        world.link("codex")
        settings = (
            'model_provider = "amazon-bedrock"\n'
            "analytics.enabled = false\nfeatures.plugins = false\n"
        )
        world.write(world.home / ".codex/config.toml", settings)
    else:
        url = world.claude(claude.Text("unused")).env()["ANTHROPIC_BASE_URL"]
        world.env |= {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": url}
    done = world.ro("a task", "--json").expect(3)
    assert outcomes(done)[0] == (name, "login") and not sql(world, "SELECT * FROM cooldowns")
    assert "Log in to that cloud" in done.json["error"]


def test_claudes_subagents_count_once_also_after_a_resume(world):
    spawn = claude.ToolCall(
        "Agent", {"subagent_type": "general-purpose", "description": "d", "prompt": "p"}
    )
    api = world.claude(spawn, claude.Text("done"))
    usage = world.ro("a task", "--json").expect().json["usage"]
    assert (len(api.requests), usage["input_tokens"], usage["output_tokens"]) == (3, 3000, 150)
    assert world.ro("resume", "go on", "--json").expect().json["usage"]["input_tokens"] == 1000


def test_codexs_subagents_count_and_so_do_their_denials(world):
    def answer(request):
        step = len(request.tool_outputs())
        if not any("the parent's task" in text for text in request.texts("user")):
            return codex.Text("tried") if step else codex.Shell("touch ~/outside", form="silent")
        spawn = {"task_name": "helper", "message": "Help.", "fork_turns": "none"}
        calls = [("spawn_agent", spawn), ("wait_agent", {})]
        if step >= len(calls):
            return codex.Text("done")
        return codex.Items([codex.function_call(*calls[step], namespace="collaboration")])

    api = world.codex(answer)
    run = world.ro("the parent's task", "--json").expect(1).json
    assert len(api.requests) >= 5 and run["usage"]["input_tokens"] == 100 * len(api.requests)
    assert "Read-only file system" in run["denials"][0]


def test_a_bad_model_names_the_setting_and_is_not_retried(world):
    api = world.codex(codex.UNKNOWN_MODEL)
    done = world.ro("auto", "task", "--provider", "codex", "--model", "gone-model").expect(2)
    assert "does not exist" in done.err and "model.codex" in done.err
    assert [request.body["model"] for request in api.requests] == ["gone-model"]


def test_codex_repairs_a_failing_check_in_the_same_conversation(world):
    api = world.codex(
        codex.Patch("v", "bad"),
        codex.Text("first try"),
        codex.Shell("echo good > v"),
        codex.Text("fixed"),
    )
    done = world.ro("make v good", "--verify", "cat v; grep -q good v", "--json").expect()
    assert (
        done.json["answer"] == "first try\n\n**After the check failed:**\n\nfixed"
        and done.json["verify"]["passed"]
    )
    assert "first try" in sent(api, 2) and "exited with code 1" in sent(api, 2)
    assert [step["status"] for step in done.json["steps"]] == ["failed", "succeeded"]
    assert (
        done.json["usage"]["input_tokens"] == 400
    )  # Codex's own figure for the second call includes the first


def test_claude_repairs_a_failing_check_in_the_same_conversation(world):
    api = world.claude(
        write(world, "v", "bad"),
        claude.Text("first try"),
        write(world, "v", "good"),
        claude.Text("ok"),
    )
    world.ro("make v good", "--verify", "cat v; grep -q good v").expect()
    assert "first try" in sent(api, 2) and "exited with code 1" in sent(api, 2)


def test_resume_keeps_the_access_model_and_effort_on_codex(world):
    api = world.codex(
        codex.Text("first answer"),
        codex.Shell("echo x > late.txt", form="direct"),
        codex.Text("could not"),
    )
    world.ro(
        "auto",
        "look",
        "--provider",
        "codex",
        "--access",
        "read",
        "--model",
        "m1",
        "--effort",
        "high",
    ).expect()
    world.configure("access: full\nmodel: {codex: m2}")
    world.ro("resume", "now write").expect(1)
    body = api.requests[-1].body
    assert (body["model"], body["reasoning"]["effort"]) == ("m1", "high")
    assert "first answer" in sent(api, -1) and not (world.project / "late.txt").exists()


def test_resume_keeps_the_access_model_and_effort_on_claude(world):
    late = replace(write(world, "late.txt", "x"), unoffered=True)
    api = world.claude(claude.Text("first answer"), late, claude.Text("could not"))
    world.run("ro-claude", "analyze", "look", "--model", "sonnet", "--effort", "low").expect()
    world.ro("resume", "now write").expect()
    first, last = api.requests[0].body, api.requests[-1].body
    assert "sonnet" in last["model"] and last["output_config"] == first["output_config"] == {
        "effort": "low"
    }
    assert "first answer" in sent(api, -1) and not (world.project / "late.txt").exists()


def test_resume_starts_afresh_when_the_conversation_is_gone(world):
    api = world.codex(codex.Text("first answer"))
    world.ro("first task").expect()
    sql(world, "UPDATE attempts SET session = '01a2d5e2-6afb-76e1-9b83-024d014c2448'")
    assert outcomes(world.ro("resume", "go on", "--json").expect()) == [
        ("codex", "error"),
        ("codex", "ok"),
    ]
    assert all(text in sent(api, -1) for text in ("first task", "first answer", "go on"))


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_large_prompt_that_begins_with_a_dash_arrives_whole(world, name):
    api = world.codex(codex.Text("ok")) if name == "codex" else world.claude(claude.Text("ok"))
    text = "-" + " ".join(f"w{number}é\u2028" for number in range(30_000))
    world.ro("-", input=text).expect()
    assert len(text.encode()) > 300_000 and text.strip() in sent(api)


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_the_cli_waits_for_its_prompt_while_a_slow_snapshot_is_taken(world, name):
    api = world.codex(codex.Text("ok")) if name == "codex" else world.claude(claude.Text("ok"))
    once = world.base / "slowed"
    world.program(
        "git",
        f'case "$*" in *diff-files*) mkdir {once} 2>&- && sleep 5;; '
        f'esac; exec {shutil.which("git")} "$@"',
    )
    world.commit({"a": "a"})
    assert outcomes(world.ro("the task", "--json").expect()) == [(name, "ok")]
    assert once.exists() and "the task" in sent(api)
