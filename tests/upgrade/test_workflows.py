"""Finished and interrupted workflows that 0.1.0 stored."""

import contextlib
import json
import signal
import sqlite3

import pytest

from ro import codec
from ro.store.format2 import workflows as conversion
from ro.workflows.state import AgentWork, Leftovers
from tests.report.reading import report
from tests.upgrade.release import kill_when, losses
from tests.workflows.sample import (
    CALC,
    FLOORED,
    PYTEST,
    RIGHT,
    SCRIPT,
    TASK,
    TEST_EVEN,
    both,
    calls,
    finding,
    forge_turns,
    python_project,
    review,
    split,
    step,
)

pytestmark = pytest.mark.slow

DOCUMENTED = f'"""Arithmetic."""\n{RIGHT}'


@pytest.fixture(autouse=True)
def project(world):
    python_project(world)


def count_calls(fakes, name=None):
    if name is None:
        return sum(len(fake.calls) for fake in fakes)
    return sum(len(calls(fake, name)) for fake in fakes)


def test_a_races_patches_are_applied_and_merged(world, release):
    judge = step("judge", answer={"winner": "B", "reason": "Simpler."})
    floors = step("build", {"calc.py": FLOORED, "tests/test_even.py": TEST_EVEN})
    world.fake("claude", floors, judge, review())
    world.fake("codex", step("build", {"calc.py": RIGHT}), judge, review())
    race = world.ro("race", TASK, *PYTEST, "--json").expect().json["id"]
    world.ro("flow", "apply", race, "claude-1").expect()
    patch = world.ro("flow", "diff", race, "codex-1").expect().out

    release.upgrade()

    assert world.read("calc.py") == FLOORED
    world.ro("undo", "--yes").expect()
    assert world.git("status", "--porcelain") == ""
    assert world.ro("flow", "diff", race, "codex-1").expect().out == patch
    world.ro("flow", "apply", race, "codex-1").expect()
    assert world.read("calc.py") == RIGHT
    world.write("calc.py", CALC)
    fakes = both(world, step("merge", {"calc.py": DOCUMENTED}), review())
    world.ro("flow", "merge", race).expect()
    assert world.read("calc.py") == DOCUMENTED
    assert count_calls(fakes, "merge") == 1
    assert count_calls(fakes) == 1 + count_calls(fakes, "review")


def test_a_finished_forge_is_undone(world, release):
    both(world, *forge_turns())
    run = world.ro("forge", "--quick", TASK, *PYTEST, "--json").expect().json
    assert run["frozen"] and run["attacks"]

    release.upgrade()

    page = report(world)
    assert "meant to fail is not recorded" in page.text("tests") and "tag bad" not in page.html
    assert "codex reviewed the change." in page.text("opening")
    assert world.read("calc.py") == RIGHT
    world.ro("undo", "--yes").expect()
    assert world.git("status", "--porcelain") == ""


def test_a_forge_cancelled_after_its_review_repeats_no_step(world, release):
    objection = review(finding("return n / 2", "half is not documented"))
    fakes = both(world, *forge_turns()[:-1], objection, step("fix", sleep=600))
    command = ("forge", "--quick", TASK, *PYTEST)
    cancelled = kill_when(world, lambda: count_calls(fakes, "fix"), *command, sent=signal.SIGINT)
    test_runs = world.ro("result", cancelled, "--json").json["test_runs"]
    assert len(test_runs) > 3

    release.upgrade("findings --all")

    fakes = both(world, step("fix", {"calc.py": DOCUMENTED}), review(F1="fixed"))
    run = world.ro("resume", cancelled, "--json").expect().json
    assert (count_calls(fakes, "fix"), count_calls(fakes, "review")) == (1, 1)
    assert count_calls(fakes) == 2
    for call in fakes[0].calls + fakes[1].calls:
        assert "half is not documented" in call["prompt"]
    # Their times are among the values, so these were read back and not run again.
    now = {each["label"]: each for each in run["test_runs"]}
    still_needed = [each for each in test_runs if each["label"].startswith(("before the", "after"))]
    assert len(still_needed) == 3
    for each in still_needed:
        assert not [*losses(each, now[each["label"]], each["label"])]
    assert "PLAN-MARK" in run["plan"] and "SPEC-MARK" in run["spec"]
    assert [attack["status"] for attack in run["attacks"]] == ["fixed"]
    assert run["changed_files"] == ["calc.py", "tests/test_even.py", "tests/test_odd.py"]
    assert world.read("calc.py") == DOCUMENTED


def test_a_team_killed_in_its_last_part_builds_only_that(world, release):
    parts = split(("claude-1",), ("codex-1", 1))
    fakes = both(world, parts, step("part 1,", {"calc.py": RIGHT}), step("part 2,", sleep=600))
    killed = kill_when(world, lambda: count_calls(fakes, "part 2,"), "team", TASK, *SCRIPT)

    release.upgrade()

    fakes = both(world, step("part 2,", {"b.py": "b = 1\n"}), review())
    run = world.ro("resume", killed, "--json").expect().json
    assert count_calls(fakes, "part 2,") == 1
    assert count_calls(fakes) == 1 + count_calls(fakes, "review")
    assert run["changed_files"] == ["b.py", "calc.py"]
    assert [part["title"] for part in run["parts"]] == ["title 1", "title 2"]


def test_a_cancelled_validation_keeps_its_target_and_its_half_done_fix(world, release):
    world.write("calc.py", FLOORED)
    mark = world.base / "fixing"
    half_done = step("fix", {"half_done.py": "x = 1\n"}, shell=f"touch {mark}", sleep=600)
    both(world, review(finding("return n // 2")), half_done)
    command = ("auto-validate", "FOCUS-MARK", "--fix", *SCRIPT)
    cancelled = kill_when(world, mark.exists, *command, sent=signal.SIGINT)

    release.upgrade()

    fakes = both(world, step("fix", {"calc.py": RIGHT}), review(F1="fixed"))
    run = world.ro("resume", cancelled, "--json").expect().json
    assert (count_calls(fakes, "fix"), count_calls(fakes)) == (1, 2)
    [asked] = [call for fake in fakes for call in calls(fake, "review")]
    assert "FOCUS-MARK" in asked["prompt"]
    assert run["changed_files"] == ["calc.py", "half_done.py"]


def test_a_racer_that_stalled_is_not_asked_again_by_a_merge(world, release):
    builds = [step("build", {"calc.py": code}) for code in (RIGHT, FLOORED)]
    world.fake("codex", step("build", sleep=600), review())
    world.fake("claude", step("judge", answer={"winner": "A", "reason": "So."}), *builds)
    command = ("race", "2:claude,1:codex", TASK, *SCRIPT, "--worker-timeout", "5s")
    race = world.ro(*command, "--json").expect().json

    release.upgrade()

    fakes = both(world, step("merge", {"calc.py": DOCUMENTED}), review())
    merged = world.ro("flow", "merge", race["id"], "--json").expect().json
    assert count_calls(fakes) == count_calls(fakes, "merge") + count_calls(fakes, "review")
    assert merged["races"] == race["races"]
    assert merged["races"][0]["racers"][2]["status"] == "gave no result"


def test_a_builders_leftovers_are_converted():
    """0.1.0 had none, but later commits stored them in format 1."""
    old = ["tree", "codex", "done", [], ["large", ["data.bin"], "/kept"], ["keys.py"]]
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE runs AS SELECT 1 AS number, 'workflow' AS kind")
        db.execute("CREATE TABLE steps (run, name, status, result)")
        stored = json.dumps({"key": "1 start", "value": old})
        db.execute("INSERT INTO steps VALUES (1, 'build again', 'succeeded', ?)", [stored])
        conversion.convert(db)
        [(converted,)] = db.execute("SELECT result FROM steps")
    leftovers = Leftovers("large", ["data.bin"], "/kept")
    expected = AgentWork("tree", "codex", "done", (), leftovers, ("keys.py",))
    assert codec.decode(AgentWork, json.loads(converted)["value"]) == expected
