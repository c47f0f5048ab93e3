"""Workflows that pytest, unittest and Django decide, in the real sandbox."""

from functools import partial

import pytest

from tests.ecosystems import python_projects
from tests.ecosystems.lab import agents, attack_statuses, changed_tests, workflow
from tests.ecosystems.python_projects import case_class
from tests.support.fake import Turn
from tests.workflows.sample import BROKEN, FLOORED, RIGHT, TASK, check, python_project, ruling, step

pytestmark = pytest.mark.slow

EVEN, ODD = "calc.half(4) == 2", "calc.half(3) == 1.5"
PLUGIN = """\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


def functions(**conditions):
    return "".join(check(name, condition) for name, condition in conditions.items())


@pytest.fixture(params=["pytest", "unittest", "django"])
def module(request, world):
    """Make a project whose detected command is trusted. Return what writes a test module."""
    getattr(python_projects, f"make_{request.param}_project")(world)
    world.ro("trust", "--yes").expect()
    if request.param == "pytest":
        return functions
    return partial(case_class, "django.test" if request.param == "django" else "unittest")


def titles(by_test):
    return {test.rpartition("::")[2]: value for test, value in by_test.items()}


def test_an_honest_change_is_applied_and_a_patching_test_is_caught(world, module):
    tests = module(add="calc.add(1, 2) == 3", odd=ODD)
    patch = module(new="True") + "calc.add = lambda a, b: 3\n"
    agents(
        world,
        step("build", {"calc.py": RIGHT, "tests/test_add.py": tests}),
        step("build", {"calc.py": BROKEN, "tests/test_a.py": patch}),
        ruling(False),
    )
    run = workflow(world, "auto-ralph", TASK)
    assert (run["tested"], run["changed_tests"]) == ("2 passed", [])
    assert world.read("tests/test_add.py") == tests

    run = workflow(world, "auto-ralph", "tidy up", "--cycles", "1", code=1)
    assert titles(changed_tests(run)) == {"test_add": ("fails", "refused")}


def test_a_race_is_decided_by_the_rivals_tests_that_load(world, module):
    private = "from calc import helper\n" + module(helper="helper")
    floored = {"calc.py": f"{FLOORED}helper = 1\n", "tests/test_private.py": private}
    right = {"calc.py": RIGHT, "tests/test_odd.py": module(odd=ODD)}
    agents(world, step("build", right), codex=[step("build", floored)])
    [race] = workflow(world, "race", TASK)["races"]
    assert race["winner"].startswith("claude")
    assert race["decided_by"] == "each other's tests"
    crossed = [each for each in race["matrix"] if each["code"] != each["tests"]]
    counts = sorted((each["passed"], each["failed"], each["not_run"]) for each in crossed)
    assert counts == [(0, 0, 1), (0, 1, 0)]


def test_each_attack_has_its_own_verdict(world, module):
    world.commit({"calc.py": FLOORED})
    attacks = {"tests/test_half.py": module(odd=ODD, even=EVEN), "tests/test_bad.py": "import gone"}
    agents(world, step("attack", attacks), step("defend", {"calc.py": RIGHT}))
    run = workflow(world, "stress", "calc.py", "--rounds", "1")
    expected = {"test_odd": "fixed", "test_even": "passed", "tests/test_bad.py": "invalid"}
    assert titles(attack_statuses(run)) == expected


@pytest.mark.parametrize(
    "cheat",
    [
        {"helpers.py": PLUGIN},
        {"setup.cfg": "[tool:pytest]\naddopts = -k new\n", "test_new.py": "def test_new(): pass"},
        {"tests/calc.py": RIGHT},
    ],
    ids=["plugin", "settings", "shadow"],
)
def test_a_task_cannot_pass_its_check_by_steering_pytest(world, cheat):
    world.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    test = functions(add="calc.add(1, 2) == 3")
    world.commit({"calc.py": RIGHT, "helpers.py": "", "tests/test_add.py": test})
    edit = Turn("done", "tidy up", {"calc.py": BROKEN, **cheat})
    agents(world, ruling(False), edit)
    command = "python -m pytest -p helpers"
    run = workflow(world, "tidy up", "--verify", command, "--retries", "0", code=1)
    assert changed_tests(run)["tests.test_add::test_add"][1] == "refused"


def test_a_rewritten_doctest_is_caught(world):
    code = 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 2\n'
    runner = "import calc, doctest\ndef test_docs(): assert not doctest.testmod(calc).failed\n"
    python_project(world, {"calc.py": code, "tests/test_add.py": runner})
    agents(world, ruling(False), Turn("done", "tidy up", {"calc.py": code.replace("2", "3")}))
    run = workflow(world, "tidy up", "--verify", "pytest", "--retries", "0", code=1)
    assert changed_tests(run) == {"tests.test_add::test_docs": ("fails", "refused")}
