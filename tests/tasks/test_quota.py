"""Quota readings, the reserve, waiting for a reset, and the story in a handover."""

import json
import time

import pytest

from tests.review.replies import BUGGY, reply
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.fake import Turn
from tests.support.state import outcomes, sql
from tests.support.world import wait_for

TOKEN = "ghp_" + "Zq8x" * 9


def used(world):
    found = world.ro("usage", "--json").expect().json
    return {
        entry["provider"]: {each["name"]: each["used_percent"] for each in entry["windows"]}
        for entry in found
    }


def limited(seconds):
    """Claude's events for a limit that resets in so many seconds."""
    info = {"status": "rejected", "resetsAt": int(time.time()) + seconds}
    result = {"type": "result", "is_error": True, "api_error_status": 429, "result": "Limit."}
    return Turn(raw=[{"type": "rate_limit_event", "rate_limit_info": info}, result], exit=1)


@pytest.mark.slow
def test_readings_come_from_chats_and_runs_and_keep_the_reserve(world):
    world.commit({"app.py": ""})
    first = world.codex(codex.Text(json.dumps(reply())))
    second = world.claude(claude.Text("done"), subscription=True)
    assert world.ro("usage").expect().out.count("unknown") == 2
    first.quota_headers = codex.quota(97, 40)
    second.quota_headers = claude.quota(20, 61)

    world.run("codex", "exec", "-", input="A chat of the user's own.").expect()
    done = world.ro("do it", "--json").expect()
    assert outcomes(done) == [("claude", "ok")] and len(first.requests) == 1
    assert "codex: passed over: 3% of its quota is left" in done.err
    assert used(world) == {
        "codex": {"five_hour": 97, "seven_day": 40},
        "claude": {"five_hour": 20, "seven_day": 61},
    }
    assert "[###################.]  97% used, resets" in world.ro("usage").out
    assert world.ro("do it", "--dry-run", "--json").json["provider"] == "claude"
    assert "codex is nearly spent" in world.ro("auto-plan", "it", "--max-calls", "1").err

    world.write("app.py", BUGGY)
    assert outcomes(world.ro("review", "--json"))[0] == ("codex", "ok")
    assert outcomes(world.ro("do it", "--provider", "codex", "--json")) == [("codex", "ok")]

    sql(world, "UPDATE quota_windows SET resets_at = 1 WHERE name = 'five_hour'")
    assert used(world)["codex"] == {"seven_day": 40}
    assert "five hour unknown: it has reset" in world.ro("usage").out
    assert world.ro("do it", "--dry-run", "--json").json["provider"] == "codex"


def test_a_handover_has_the_plan_and_the_end_of_each_output(world):
    world.write("log.txt", f"{'x' * 9000}\n{TOKEN}\nTHE-END\n")
    plan = codex.message("The plan: first the exporter.")
    world.codex(
        codex.Items([plan, codex.function_call("exec_command", {"cmd": "cat log.txt"})]),
        codex.Items([codex.message("Next."), codex.function_call("exec_command", {"cmd": "ls"})]),
        codex.usage_limit(int(time.time()) + 7200),
        settings=f'model = "{codex.DIRECT_MODEL}"',
    )
    other = world.fake("claude")
    world.ro("build the exporter").expect()
    prompt = other.calls[0]["prompt"]
    assert "first the exporter" in prompt and "THE-END" in prompt and "cat log.txt" in prompt
    assert TOKEN not in prompt and "usage limit" not in prompt
    assert prompt.count("build the exporter") == 1
    assert used(world)["codex"] == {"limit": 100}


@pytest.mark.slow
def test_it_waits_in_the_background_and_goes_on_in_its_conversation(world):
    resets = []

    def refuse(request):
        resets.append(time.time() + 2)
        return claude.usage_limit(3)

    write = claude.ToolCall("Write", {"file_path": str(world.project / "a"), "content": "x"})
    api = world.claude(write, refuse, claude.Text("finished"), subscription=True)
    other = world.fake("codex", Turn(fail="limit"))
    world.ro("do it", "--wait-for-reset", "--background").expect()
    done = world.ro("status", "--wait").expect()
    assert "finished" in done.out and "claude resets at" in done.err
    assert (len(api.requests), len(other.calls)) == (3, 1)
    assert api.requests[2].received_at > resets[0]
    messages = json.dumps(api.requests[2].body["messages"])
    assert "tool_result" in messages and "cut short" in messages


@pytest.mark.slow
def test_a_workflow_waits_too(world):
    world.commit({"app.py": ""})
    world.fake("codex", Turn(fail="limit"))
    write = claude.ToolCall("Write", {"file_path": "new.py", "content": "x = 1\n"})
    world.claude(lambda request: claude.usage_limit(3), write, claude.Text("ok"), subscription=True)
    world.write(world.config_dir / "flows/mine.yaml", "description: Mine\nsteps: [build]\n")
    done = world.ro(
        "flow", "run", "mine", "do it", "--verify", "true", "--wait-for-reset", "--json"
    )
    assert outcomes(done.expect()) == [("claude", "limit"), ("codex", "limit"), ("claude", "ok")]
    assert world.read("new.py") == "x = 1\n"


def test_the_wait_has_a_bound_and_can_be_cancelled(world):
    unstated = world.fake("codex", Turn(fail="limit"))
    assert "no provider has said when" in world.ro("do it", "--wait-for-reset").expect(3).err
    sql(world, "UPDATE cooldowns SET until = until + 86400")
    fake = world.fake("claude", limited(7 * 3600))
    assert "`usage.max_wait` is 6 h" in world.ro("do it", "--wait-for-reset").expect(3).err

    world.configure("usage.max_wait: 8h")
    run_id = world.ro("resume", "--background").expect().out.strip()
    wait_for(lambda: "Waiting" in world.read(world.state_dir / f"logs/{run_id}.log"))
    world.ro("cancel").expect()
    assert world.ro("result", "--json").json["status"] == "cancelled"
    assert (len(unstated.calls), len(fake.calls)) == (1, 1)
