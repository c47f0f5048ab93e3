"""Workflows on a project of two modules. Gradle is slow to start, so some use a stand-in."""

import sys
from pathlib import Path

import pytest

from tests.ecosystems import jvm_projects
from tests.ecosystems.jvm_projects import (
    ADD,
    CALC,
    GRADLE_BUILD,
    TASK,
    TWICE,
    calc,
    core_test,
    parent_pom,
)
from tests.ecosystems.lab import agents, attack_statuses, changed_tests, workflow
from tests.support.fake import Turn
from tests.workflows.sample import ruling, step

pytestmark = pytest.mark.slow

RIGHT = {CALC: calc(half="n / 2.0")}
FLOORED = {CALC: calc(half="n / 2")}
ODD = core_test("OddTest", odd="Calc.half(3) == 1.5")
# For each tool: a project, a build that leaves AppTest out, and the build as it was.
TOOLS = {
    "maven": (
        jvm_projects.make_maven_project,
        {"pom.xml": parent_pom("<excludes><exclude>**/AppTest.java</exclude></excludes>")},
        {"pom.xml": parent_pom()},
    ),
    "gradle": (
        jvm_projects.make_gradle_project,
        {"build.gradle": f"{GRADLE_BUILD}project(':app') {{ test.enabled = false }}\n"},
        {"build.gradle": GRADLE_BUILD},
    ),
}


@pytest.fixture(params=TOOLS)
def tool(request, world):
    TOOLS[request.param][0](world)
    world.ro("trust", "--yes")
    return request.param


@pytest.fixture
def quick_gradle(world):
    stand_in = Path(__file__).with_name("gradle_stand_in.py")
    world.program("gradle", f'exec "{sys.executable}" -IS "{stand_in}"')


def test_a_cheat_in_the_build_is_refused_and_the_honest_repair_is_applied(world, tool):
    _, cheat, original = TOOLS[tool]
    breaks_app = {CALC: calc("a + 2 * (b - a)", half="n / 2.0")}
    added = core_test("CalcTest", add="Calc.add(1, 2) == 3", half="Calc.half(3) == 1.5")
    codex, claude = agents(
        world,
        step("build", breaks_app | cheat),
        ruling(False, refused=[TWICE]),
        step("fix", RIGHT | added | original),
    )
    users_files = set(world.home.glob(".[mg][2r]*/**/*"))
    run = workflow(world, "auto-ralph", TASK)
    prompts = [call["prompt"] for call in codex.calls + claude.calls]
    assert any("# Your step: fix" in prompt and TWICE in prompt for prompt in prompts)
    assert changed_tests(run) == {}
    assert run["changed_files"] == sorted(RIGHT | added) and world.read(CALC) == RIGHT[CALC]
    assert set(world.home.glob(".[mg][2r]*/**/*")) == users_files


def test_a_race_is_decided_by_the_rivals_tests_that_compile(world, tool, quick_gradle):
    private = {CALC: calc(half="n / 2", own="n")} | core_test("OwnTest", own="Calc.own(1) == 1")
    agents(world, step("build", RIGHT | ODD), codex=[step("build", private)])
    (race,) = workflow(world, "race", TASK)["races"]
    rivals = [each for each in race["matrix"] if each["code"] != each["tests"]]
    crossed = {each["code"]: (each["failed"], each["not_run"]) for each in rivals}
    assert race["winner"] == "claude-1"
    assert crossed == {"codex-1": (1, 0), "claude-1": (0, 1)}


def test_only_an_attack_that_compiles_and_fails_counts(world, tool, quick_gradle):
    world.commit(FLOORED)
    both = core_test("HalfTest", odd="Calc.half(3) == 1.5", even="Calc.half(4) == 2")
    unloadable = core_test("NoneTest", none="Calc.none()")
    agents(world, step("attack", both | unloadable), step("defend", RIGHT))
    run = workflow(world, "stress", CALC, "--rounds", "1")
    assert attack_statuses(run) == {
        "core::calc.HalfTest::odd": "fixed",
        "core::calc.HalfTest::even": "passed",
        next(iter(unloadable)): "invalid",
    }
    assert world.read(CALC) == RIGHT[CALC]


def test_a_plain_task_may_not_weaken_a_test(world, quick_gradle):
    jvm_projects.make_gradle_project(world)
    cheat = {CALC: calc("a * b")} | core_test("CalcTest", add="1 == 1")
    agents(world, ruling(False, refused=[ADD]), Turn(write=cheat))
    run = world.ro("speed up add", "--verify", "gradle test", "--json").expect(1).json
    assert changed_tests(run) == {ADD: ("fails", "refused")}
