"""--max-cost: within a call on the real Claude Code, and between calls on the fakes."""

import pytest

from tests.support import messages_api as claude
from tests.support.fake import Turn
from tests.support.state import outcomes


def test_claude_stops_at_the_limit_and_nobody_takes_over(world):
    def write(name):
        return claude.ToolCall("Write", {"file_path": str(world.project / name), "content": "x"})

    api = world.claude(write("a"), write("b"), write("c"), claude.Text("finished"))
    codex = world.fake("codex")
    done = world.ro("do it", "--provider", "claude,codex", "--max-cost", "0.007", "--json")
    assert outcomes(done.expect(1)) == [("claude", "cost")]
    assert (len(api.requests), codex.calls, world.read("a")) == (2, [], "x")
    assert done.json["max_cost"] == {"limit_usd": 0.007, "spent_usd": 0.01, "not_covered": []}
    assert f"ro resume {done.json['id']} --max-cost USD" in done.err

    assert world.ro("resume", "--max-cost", "$1").expect().out == "finished\n"
    assert "do it" in str(api.requests[-1].body["messages"])


@pytest.mark.slow
def test_the_users_own_turns_in_the_conversation_do_not_count(world):
    world.claude(claude.Text("done"))
    world.ro("do it", "--provider", "claude").expect()
    [transcript] = world.home.glob(".claude/projects/*/*.jsonl")
    world.run("claude", "-p", "a turn of my own", "--resume", transcript.stem).expect()
    run = world.ro("resume", "go on", "--max-cost", "1", "--json").expect().json
    assert (run["max_cost"]["spent_usd"], run["usage"]["input_tokens"]) == (0.005, 1000)


def test_a_repair_is_not_begun_past_the_limit(world):
    fake = world.fake("claude", Turn(write={"a": "x"}))
    done = world.ro("do it", "--verify", "false", "--max-cost", "0.01").expect(1)
    assert len(fake.calls) == 1 and "limit of $0.01 was reached" in done.err


def test_a_provider_without_a_cost_is_named(world):
    world.fake("codex")
    done = world.ro("do it", "--max-cost", "2").expect()
    assert "The cost limit of $2.00 did not cover calls to codex" in done.err
    assert world.ro("result", "--json").json["max_cost"]["not_covered"] == ["codex"]


@pytest.mark.slow
def test_racers_share_the_limit_and_it_counts_across_resumes(world):
    def allowances():
        return [call["argv"][call["argv"].index("--max-budget-usd") + 1] for call in fake.calls]

    world.commit({"app.py": ""})
    fake = world.fake("claude", Turn(write={"app.py": "x = 1\n"}))
    world.ro("race", "3:claude", "do it", "--verify", "true", "--max-cost", "0.015").expect(1)
    assert allowances() == ["0.015000", "0.005000"]
    assert "with $0.02 spent" in world.ro("resume").expect(1).err
    world.ro("resume", "--max-cost", "0.024")
    assert allowances()[2:] == ["0.004000"]


def test_a_project_can_only_lower_it(world):
    world.ro("config", "set", "max_cost", "2.50").expect()
    for asked, in_force in (("1", 1), ("3", 2.5), ("none", 2.5)):
        world.write(".ro/config.yaml", f"max_cost: {asked}\n")
        assert world.ro("config", "--json").json["max_cost"]["value"] == in_force


@pytest.mark.parametrize("value", ["0", "-1", "nan", "1,50", ""])
def test_a_bad_value(world, value):
    assert "expected US dollars" in world.ro("do it", f"--max-cost={value}").expect(2).err
