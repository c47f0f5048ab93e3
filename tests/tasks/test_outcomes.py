"""Judging an attempt, cool-downs and the verify loop, with quick fakes."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.providers import failures, specs
from ro.providers.codex.telemetry import CodexLog, ToolResult
from ro.providers.protocol import Call, Outcome, Retry
from ro.runs.attempt import Watch
from tests.support.fake import Turn
from tests.support.state import outcomes, sql

SAID = {"type": "assistant", "message": {"content": [{"type": "text", "text": "the answer"}]}}
RESULT = {
    "type": "result",
    "subtype": "success",
    "is_error": False,
    "terminal_reason": "completed",
    "result": "fine",
}
MESSAGE = {"type": "item.completed", "item": {"type": "agent_message", "text": "fine"}}
COMPLETED = {"type": "turn.completed"}
FAILED_COMMAND = {"type": "command_execution", "exit_code": 1}


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_an_answer_about_errors_is_a_success(world, name):
    answer = (
        "Traceback: error 429, rate limit. You've hit your usage limit; exit code 1. "
        "Please confirm."
    )
    world.fake(name, Turn(answer=answer, stderr="ERROR 401 Unauthorized"))
    assert outcomes(world.ro("auto", "task", "--json").expect()) == [(name, "ok")]


@pytest.mark.parametrize(
    ("name", "turn", "outcome"),
    [
        ("claude", Turn(fail="outage", exit=0), "outage"),
        ("claude", Turn(raw=[SAID]), "error"),
        ("claude", Turn(raw=[RESULT], exit=1), "error"),
        (
            "claude",
            Turn(raw=[RESULT, RESULT | {"is_error": True, "api_error_status": 529}]),
            "outage",
        ),
        ("claude", Turn(raw=[RESULT | {"terminal_reason": None}]), "error"),
        (
            "claude",
            Turn(raw=[SAID, RESULT | {"terminal_reason": "max_turns", "result": "429 quota"}]),
            "error",
        ),
        ("codex", Turn(fail="limit", exit=0), "limit"),
        ("codex", Turn(raw=[MESSAGE]), "error"),
        ("codex", Turn(raw=[MESSAGE, COMPLETED], exit=1), "error"),
        ("codex", Turn(raw=["Plain text, not events"]), "error"),
        (
            "codex",
            Turn(raw=[], stderr="error: unexpected argument '--json' found", exit=2),
            "usage",
        ),
    ],
)
def test_a_failure_is_never_a_success(world, name, turn, outcome):
    fake = world.fake(name, turn)
    done = world.ro("auto", "task", "--provider", name, "--json").expect(
        2 if outcome == "usage" else 3
    )
    assert (outcomes(done), done.json["status"], len(fake.calls)) == (
        [(name, outcome)],
        "failed",
        1,
    )


@pytest.mark.parametrize("where", ["denial", "stderr"])
def test_a_secret_is_masked_before_a_message_is_cut(world, where):
    token = "ghp_" + "A1b2C3d4E5" * 4
    denied = Turn(raw=failed_command("codex", f"{token} {'x' * 140}: Read-only file system"))
    crashed = Turn(raw=[], stderr=f"Error: {'x' * 470} {token}", exit=1)
    world.fake("codex", denied if where == "denial" else crashed)
    done = world.ro("a task", "--json")
    assert done.code and "xxxx" in done.out and "A1b2" not in done.out + done.err


def test_a_gateways_key_in_a_failures_url_is_not_kept(world):
    message = "unexpected status 404, url: https://gateway.invalid/v1?code=dummy-key, request id: 1"
    world.fake("codex", Turn(raw=[{"type": "turn.failed", "error": {"message": message}}]))
    done = world.ro("a task")
    assert "gateway.invalid/v1" in done.err and "dummy-key" not in done.err


def test_an_empty_result_falls_back_on_what_claude_said(world):
    allowed = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "allowed", "resetsAt": 2**31},
    }
    world.fake("claude", Turn(raw=[allowed, SAID, RESULT | {"result": ""}]))
    assert world.ro("auto", "task").expect().out == "the answer\n"


def test_a_flood_on_both_streams_neither_blocks_nor_hides_the_cause(world):
    world.fake(
        "codex",
        Turn(raw=["x" * 9_000_000], stderr="noise\n" * 500_000 + "Error: disk full", exit=1),
    )
    assert (
        world.ro("auto", "task", "--json").expect(3).json["attempts"][0]["message"]
        == "Error: disk full"
    )


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("You’ve hit your usage limit. Try again later.", "limit"),
        ("You've hit your weekly Opus limit", "limit"),
        ("Claude AI usage limit reached", "limit"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "limit"),
        ("rate limit exceeded: see platform/account/billing", "limit"),
        ("You exceeded your current quota", "quota"),
        ("unexpected status 401 Unauthorized: too many requests were made", "login"),
        ("Missing environment variable: `KEY`.", "login"),
        ("unexpected status 503 Service Unavailable: invalid upstream", "outage"),
        ("Selected model is at capacity. Please try a different model.", "outage"),
        ("Input exceeds the maximum length of 1048576 characters", "context"),
        ("Error loading config.toml", "usage"),
        ("something new", "error"),
        ("Error: Disk quota exceeded (os error 122)", "error"),
        ("Error: Disc quota exceeded", "error"),
        ("EDQUOT: disk quota exceeded, open '/srv/api-key/model.json'", "error"),
        ("Error: File name too long (os error 36)", "error"),
        ("sh: claude: Argument list too long", "error"),
        ("Error: Resource temporarily unavailable (os error 11)", "error"),
        ("Error: inotify watch limit reached", "error"),
        ("thread 'main' panicked: invalid utf-8", "error"),
        ("Prompt is too long", "context"),
        ("stream disconnected before completion: Connection refused (os error 111)", "outage"),
        (
            "stream disconnected before completion: failed to load AWS credentials: no provider",
            "login",
        ),
        ("Could not load the default credentials.", "login"),
    ],
)
def test_wordings(message, outcome):
    assert failures.classify(message) == outcome


KEYS = [
    "type",
    "subtype",
    "item",
    "message",
    "content",
    "text",
    "id",
    "name",
    "input",
    "error",
    "usage",
    "result",
]
KEYS += ["is_error", "changes", "status", "path"]
WORDS = [
    "item.started",
    "item.completed",
    "turn.completed",
    "turn.failed",
    "assistant",
    "user",
    "result",
    "system",
]
WORDS += [
    "api_retry",
    "tool_use",
    "tool_result",
    "text",
    "agent_message",
    "file_change",
    "command_execution",
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5)
    ),
)
EVENTS = st.fixed_dictionaries(
    {"type": st.sampled_from(WORDS)}, optional=dict.fromkeys(KEYS[1:], VALUES)
)


@given(
    st.sampled_from(["codex", "claude"]),
    st.lists(EVENTS.map(lambda e: json.dumps(e).encode()) | st.binary(), max_size=6),
)
def test_no_stream_crashes_a_reader_or_succeeds_without_a_proper_ending(name, lines):
    reader = specs.BY_NAME[name].load().reader(Call("", None, isolated=True))
    for line in lines:
        list(reader.read(line))
    reply = reader.finish(0, "")
    assert reply.outcome is not Outcome.OK or (
        name == "codex" and b"turn.completed" in b"".join(lines) and reply.answer
    )


@pytest.mark.parametrize(
    ("has_successor", "worked", "retry", "gives_up"),
    [
        (True, False, Retry(Outcome.OUTAGE, "", 0.5), False),
        (True, False, Retry(Outcome.OUTAGE, "", 4), True),
        (True, False, Retry(Outcome.LIMIT, "", 0), True),
        (True, True, Retry(Outcome.LIMIT, "", 30), False),
        (True, True, Retry(Outcome.OUTAGE, "", 61), True),
        (False, False, Retry(Outcome.OUTAGE, "", 30), False),
        (False, False, Retry(Outcome.OUTAGE, "", 61), True),
    ],
)
def test_when_to_give_up(has_successor, worked, retry, gives_up):
    watch = Watch(60, has_successor)
    if worked:
        watch.saw_work()
    assert watch.gives_up(retry) == gives_up


@pytest.mark.slow
def test_a_provider_that_is_out_is_skipped_for_two_minutes_unless_pinned(world):
    codex, _ = (
        world.fake("codex", Turn(fail="outage"), Turn(fail="outage"), Turn()),
        world.fake("claude"),
    )
    world.ro("auto", "task").expect()
    assert 60 < sql(world, "SELECT until FROM cooldowns")[0][0] - time.time() <= 120
    assert "skipped" in world.ro("auto", "task").expect().err and len(codex.calls) == 1
    assert world.ro("auto", "task", "--dry-run", "--json").json["provider"] == "claude"
    assert outcomes(world.ro("auto", "task", "--provider", "codex", "--json").expect(3)) == [
        ("codex", "outage")
    ]
    sql(world, "UPDATE cooldowns SET until = 0")
    assert outcomes(world.ro("auto", "task", "--json")) == [("codex", "ok")]


def test_a_login_failure_has_no_cool_down_and_does_not_block_the_one_that_has(world):
    world.fake("codex", Turn(fail="login"))
    world.fake("claude", Turn(fail="outage"), Turn())
    assert "codex login" in world.ro("auto", "task").expect(3).err
    assert outcomes(world.ro("auto", "task", "--json")) == [("codex", "login"), ("claude", "ok")]


@pytest.mark.parametrize(
    ("turn", "options", "calls", "cause"),
    [
        (Turn(shell="echo x >> a"), [], 3, "after 2 repairs"),
        (Turn(shell="echo x >> a"), ["--retries", "0"], 1, "after 0 repairs"),
        (Turn(answer="Fixed, all tests pass!"), [], 2, "the repair changed nothing"),
    ],
)
def test_repairs_are_bounded_and_a_failing_check_fails_the_run(world, turn, options, calls, cause):
    codex = world.fake("codex", turn)
    done = world.ro(
        "auto", "task", "--verify", "date +%N > litter; echo BROKEN; false", *options
    ).expect(1)
    assert len(codex.calls) == calls and cause in done.err and "BROKEN" in done.err
    assert {call["argv"][call["argv"].index("-s") + 1] for call in codex.calls} == {
        "workspace-write"
    }


def test_a_limit_during_a_repair_hands_over_the_task_and_the_failure(world):
    world.fake("codex", Turn(write={"v": "bad"}, answer="my attempt"), Turn(fail="limit"))
    claude = world.fake("claude", Turn(write={"v": "good"}))
    world.ro("make v good", "--verify", "cat v; grep -q good v").expect()
    assert all(
        text in claude.calls[0]["prompt"]
        for text in ("make v good", "check failed", "- v", "my attempt")
    )


def test_nested_runs_stop_at_the_depth_limit(world):
    codex = world.fake("codex", Turn(shell="ro auto again 2>> nested.log </dev/null"))
    world.ro("auto", "task").expect()
    assert len(codex.calls) == 2 and "nested 2 deep" in world.read("nested.log")


def test_a_repair_outside_the_snapshot_is_checked_too(world):
    world.commit({".gitignore": "deps\n"})
    world.fake("codex", Turn(), Turn(shell="touch deps"))
    assert (
        world.ro("auto", "task", "--verify", "test -e deps", "--json")
        .expect()
        .json["verify"]["passed"]
    )


def failed_command(name, output):
    if name == "codex":
        return [
            {"type": "item.completed", "item": FAILED_COMMAND | {"aggregated_output": output}},
            MESSAGE,
            COMPLETED,
        ]
    use = {"type": "tool_use", "id": "1", "name": "Bash", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": output}
    return [
        SAID | {"message": {"content": [use]}},
        {"type": "user", "message": {"content": [result]}},
        RESULT,
    ]


@pytest.mark.parametrize(
    ("name", "output", "access", "denied"),
    [
        ("codex", "curl: (6) Could not resolve host", "write", True),
        ("codex", "curl: (6) Could not resolve host", "network", False),
        ("codex", "Error: EROFS: read-only file system", "network", True),
        ("codex", "kill: (1) - Operation not permitted", "full", False),
        pytest.param(
            "claude", "deny network-outbound 127.0.0.1:80", "write", True, marks=pytest.mark.slow
        ),
        ("claude", "kill: (1) - Operation not permitted", "full", False),
    ],
)
def test_a_denial_is_what_this_access_can_have_stopped(world, name, output, access, denied):
    world.fake(name, Turn(raw=failed_command(name, output)))
    assert (
        world.ro("auto", "task", "--access", access, "--json").expect(int(denied)).json["denials"]
        == [output] * denied
    )


def test_an_edit_to_an_ignored_file_is_named_and_counts_as_work(world):
    world.commit({".gitignore": ".env\n", ".env": "old"})
    world.fake(
        "codex", Turn(write={".env": "new"}, raw=failed_command("codex", "Read-only file system"))
    )
    err = world.ro("auto", "task").expect().err
    assert "Changed: .env" in err and "not cover" not in err


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "claude"])
@pytest.mark.parametrize(
    ("turn", "outcome"), [(Turn("the answer"), "ok"), (Turn(fail="quota"), "quota")]
)
def test_a_result_ends_the_call_though_the_process_lingers(world, name, turn, outcome):
    fake = world.fake(name, turn)
    world.program(
        name, f"{fake.launcher.removeprefix('exec ')}\ncase $1 in -p|exec) sleep 900;; esac"
    )
    done = world.ro("a task", "--json")
    assert outcomes(done)[0] == (name, outcome) and not world.processes()
    assert done.json["answer"] == ("the answer" if outcome == "ok" else None)


@given(st.lists(st.text(), max_size=5), st.integers(1, 300), st.integers(0, 255))
def test_codexs_log_gives_a_commands_output_however_it_arrives(lines, block, code):
    output = "\n".join(lines)
    text = (
        'before\nT  INFO codex_otel.log_only: event.name="codex.tool_result" '
        "tool_name=exec_command success=true "
        f'arguments={{"cmd":"ls"}} output=Process exited with code {code}\nOutput:\n{output}'
        " mcp_server= event.timestamp=T conversation.id=1\nafter\n"
    ).encode()
    log = CodexLog()
    records = [
        record for at in range(0, len(text), block) for record in log.read(text[at : at + block])
    ]
    assert records == [ToolResult("ls", output, code, False, False)] and log.other_text.split() == [
        "before",
        "after",
    ]


def test_an_open_plan_does_not_excuse_silence():
    reader = specs.BY_NAME["codex"].load().reader(Call("", None))
    for kind, busy in (("todo_list", False), ("command_execution", True)):
        list(
            reader.read(
                json.dumps({"type": "item.started", "item": {"id": kind, "type": kind}}).encode()
            )
        )
        assert reader.busy == busy


def test_a_repair_that_nobody_can_make_keeps_the_answer_and_the_checks_output(world):
    world.fake("codex", Turn(write={"v": "bad"}, answer="my attempt"), Turn(fail="limit"))
    done = world.ro("auto", "task", "--verify", "echo BROKEN; false").expect(1)
    assert done.out == "my attempt\n" and "\nBROKEN" in done.err and "usage limit" in done.err
