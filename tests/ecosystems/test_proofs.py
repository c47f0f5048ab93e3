"""`ro review --prove` on a real and a false finding, with real runners in the real sandbox."""

import pytest

from tests.ecosystems import go_projects, node_projects
from tests.ecosystems.lab import agents, workflow
from tests.ecosystems.node_projects import NODE
from tests.review.test_fix_and_prove import FLOORS, NO_BUG, PROOF, prove, states
from tests.workflows import sample, scripted
from tests.workflows.sample import finding, review, step

pytestmark = pytest.mark.slow
EXPECTED = {"F1": ("open", "confirmed"), "F2": ("open", "untested")}


def go_test(name, condition):
    return {f"{name.lower()}_test.go": go_projects.module(go_projects.check(name, condition))}


def node_test(name, condition):
    return {f"{name.lower()}.test.js": NODE.write_tests(**{name: f"calc.{condition.lower()}"})}


@pytest.mark.parametrize(
    ("make_project", "samples", "file", "command", "write_test"),
    [
        (go_projects.make_project, go_projects, "calc.go", "go test ./...", go_test),
        (NODE.make_project, node_projects, "calc.js", "npm test", node_test),
    ],
    ids=["go", "node"],
)
def test_only_the_real_bug_is_confirmed_and_its_test_accepts_the_fix(
    world, make_project, samples, file, command, write_test
):
    make_project(world)
    world.write(file, samples.FLOORED)
    line = samples.FLOORED.splitlines()[-1]
    found = [finding(line, each["title"], file=file) for each in (FLOORS, NO_BUG)]
    agents(
        world,
        prove("F1", write_test("Odd", "Half(3) == 1.5")),
        prove("F2", write_test("Even", "Half(4) == 2")),
        codex=[review(*found)],
    )
    run = workflow(world, "review", "--prove", "--verify", command, code=1)
    assert states(run) == EXPECTED
    assert run["findings"][1]["proof_note"] == "its test passes"

    agents(
        world,
        step("fix", {file: samples.RIGHT}),
        codex=[review(F1="open", F2="withdrawn")],
    )
    run = workflow(world, "review", "--fix", "--verify", command)
    assert states(run) == {"F1": ("fixed", "confirmed"), "F2": ("withdrawn", "untested")}


def test_python_through_the_real_clis(world):
    sample.python_project(world)
    world.write("calc.py", sample.FLOORED)
    scripted.codex(world, review(FLOORS, NO_BUG))
    scripted.claude(
        world, prove("F1", PROOF), prove("F2", {"tests/test_even.py": sample.TEST_EVEN})
    )
    assert states(workflow(world, "review", "--prove", *sample.PYTEST, code=1)) == EXPECTED
