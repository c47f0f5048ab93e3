"""Every workflow with one provider, and forge after a limit or a kill at each step."""

import dataclasses

import pytest

from tests.support.fake import Turn
from tests.support.world import wait_for
from tests.workflows.sample import (
    BUILT_IN_FLOWS,
    CALC,
    FLOORED,
    PYTEST,
    RIGHT,
    TASK,
    both,
    copies_left,
    forge_turns,
    kept,
    split,
    step,
)  # fmt: skip

pytestmark = pytest.mark.slow

SIX_STEPS_AND_TWO_REVIEWS = 8


@pytest.mark.parametrize("name", BUILT_IN_FLOWS)
@pytest.mark.parametrize("left", ["codex", pytest.param("claude", marks=pytest.mark.slow)])
def test_each_workflow_finishes_with_one_provider_and_says_so(project, name, left):
    parts = (
        split(("claude-1",), ("codex-1",)),
        step("part 1", {"calc.py": RIGHT}),
        step("part 2", {"b.py": "b = 1\n"}),
    )
    attack, *_ = (turn for turn in forge_turns() if "attack" in turn.when)
    project.fake(left, *forge_turns(), *parts, dataclasses.replace(attack, write={}))
    project.fake("claude" if left == "codex" else "codex", Turn(fail="limit"))
    if name in ("stress", "auto-validate"):
        project.write("calc.py", FLOORED)
    run = project.ro(name, "calc.py" if name == "stress" else TASK, *PYTEST, "--json").expect().json
    assert not run["cross_model"] and f"not cross-model: only {left}" in run["answer"]
    assert run["tested"].endswith("passed") and copies_left(project) == []


def steps_asked(*fakes):
    return sorted(call["turn"] for fake in fakes for call in fake.calls)


@pytest.mark.parametrize(
    "at", [pytest.param(at, marks=[pytest.mark.slow] * (at != 4)) for at in range(7)]
)
@pytest.mark.parametrize("how", ["kill", "limit"])
def test_forge_resumes_at_each_step_and_repeats_none(project, at, how):
    turns, mark = forge_turns(), project.base / "reached"
    stop = (
        {"shell": f"touch {mark}", "sleep": 600}
        if how == "kill"
        else {"fail": "limit", "write": {}}
    )
    both(project, *turns[:at], dataclasses.replace(turns[at], **stop))
    running = project.start("ro", "forge", "--quick", TASK, *PYTEST)
    if how == "kill":
        wait_for(mark.exists, 60)
        running.kill()
    running.communicate()
    wait_for(lambda: not project.processes())
    assert running.returncode in (-9, 3) and project.git("status", "--porcelain") == ""
    fakes = both(project, *turns)
    run = project.ro("resume", "--json").expect().json
    assert steps_asked(*fakes) == [*range(at, 7), 6]  # there are two reviews
    assert run["changed_files"] == ["calc.py", "tests/test_even.py", "tests/test_odd.py"]
    assert project.read("calc.py") == RIGHT and copies_left(project) == []
    assert (
        len([call for call in run["work"] if call["outcome"] == "ok"]) == SIX_STEPS_AND_TWO_REVIEWS
    )
    project.ro("undo", "--yes").expect()
    assert project.git("status", "--porcelain") == ""


def test_a_kill_during_the_tests_keeps_the_build(project):
    mark = project.base / "tmp/testing"
    command = f"grep -q half calc.py && mkdir {mark} && sleep 600; true"
    _, claude = both(project, *forge_turns())
    running = project.start("ro", "auto-ralph", TASK, "--verify", command)
    wait_for(mark.exists)
    running.kill()
    running.communicate()
    project.ro("resume").expect()
    assert len(claude.calls) == 1 and project.read("calc.py") == FLOORED


def test_the_timeout_bounds_the_whole_and_loses_nothing(project):
    both(project, step("build", {"calc.py": RIGHT}, sleep=600))
    run = (
        project.ro("auto-ralph", TASK, "--verify", "true", "--timeout", "3s", "--json")
        .expect(1)
        .json
    )
    assert (
        "time limit" in run["error"]
        and "n / 2" in kept(run, "build")
        and project.read("calc.py") == CALC
    )


def test_a_limit_in_mid_edit_hands_the_files_over(project):
    project.fake("claude", step("build", {"one.py": "", "two.py": ""}, fail="limit"))
    codex = project.fake("codex", *forge_turns())
    project.ro("auto-ralph", TASK, "--verify", "true", "--background", "--wait").expect()
    assert "- one.py\n- two.py" in codex.calls[0]["prompt"] and project.read("calc.py") == FLOORED
