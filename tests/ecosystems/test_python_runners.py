"""What pytest, unittest and Django report, and how tests are chosen."""

import sys

import pytest

from ro.ecosystems import is_missing_name, junit
from ro.ecosystems.base import ChosenTests
from ro.testing.results import WHOLE_COMMAND
from tests.ecosystems import python_projects
from tests.ecosystems.python_projects import case_class, run_suite, statuses
from tests.workflows.sample import check, python_project

PYTEST_KINDS = """\
import os, subprocess, sys, pytest

@pytest.fixture
def spoilt():
    yield
    raise OSError("late")

def test_fails(): assert 1 == 2
def test_teardown(spoilt): pass
def test_fixture(unknown): pass
@pytest.mark.xfail
def test_expected(): assert 0

class TestGroup:
    @pytest.mark.parametrize("text", ["a::b/c.py", "é"])
    def test_text(self, text): pass

def test_nested(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_a(): assert 0\\ndef test_b(): pass\\n")
    argv = [sys.executable, "-m", "pytest", "-x", "-p", "no:junitxml", "-p", "no:xdist"]
    assert b" 1 failed in " in subprocess.run(argv, cwd=tmp_path, capture_output=True).stdout
"""
UNITTEST_KINDS = """\
import io, unittest

class Kinds(unittest.TestCase):
    def test_a_subtests(self):
        for number in (1, 2, 3):
            with self.subTest(number):
                self.assertNotEqual(number, 2)
    @unittest.expectedFailure
    def test_expected(self): assert 0
    @unittest.expectedFailure
    def test_unexpected(self): pass
    @unittest.skip("later")
    def test_skipped(self): pass
    def test_nested(self):
        suite = unittest.TestSuite([unittest.FunctionTestCase(lambda: 1 / 0)])
        assert unittest.TextTestRunner(io.StringIO()).run(suite).errors

class NoSetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no disk")
    def test_one(self): pass
"""
ADD = "tests.test_add::test_add"


def test_pytest_has_the_names_of_its_own_report_and_leaves_nothing(world):
    python_project(world, {"tests/test_all.py": PYTEST_KINDS, "tests/test_bad.py": "import gone"})
    report = world.base / "own.xml"
    results = run_suite(world, f"PYTHONPATH=. pytest -x --junitxml={report}")
    own = {case.name: case.status for case in junit.read([report], world.project)}
    assert statuses(results) == own
    assert (len(own), len(results.passed), results.code) == (9, 4, 1)
    assert results.failed["tests.test_bad"].message == "ModuleNotFoundError: No module named 'gone'"
    missing = [name for name, case in results.failed.items() if is_missing_name(case.message)]
    assert missing == ["tests.test_bad", "tests.test_all::test_fixture"]
    failure = results.failed["tests.test_all::test_fails"]
    assert (failure.message, failure.file) == ("assert 1 == 2", "tests/test_all.py")
    assert world.git("status", "--short", "--ignored") == ""


@pytest.mark.parametrize(
    "options", ["-p no:junitxml -p no:cacheprovider", "-p xdist -n 2 --dist loadgroup -x"]
)
def test_pytest_runs_only_the_chosen_tests(world, options):
    group = "import pytest\npytestmark = pytest.mark.xdist_group('g')\n"
    wrong = group + check("a", "0") + check("b", "0")
    hidden = {"tests/test_wrong.py": wrong, "tests/test_bad.py": "(", "other/test_x.py": wrong}
    python_project(world, hidden)
    command = f"pytest tests {options}"
    first = run_suite(world, command)
    assert len(first.failed) == 3
    [failure] = [case for name, case in first.failed.items() if "::test_b" in name]
    chosen = ChosenTests([failure], ["tests/test_add.py", "other/test_x.py"])
    assert statuses(run_suite(world, command, chosen)) == {ADD: "passed", failure.name: "failed"}


@pytest.mark.slow
def test_two_packages_have_distinct_names_and_a_choice_reaches_the_second(world):
    world.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    world.commit({f"{name}/test_x.py": "def test_y(): pass" for name in "ab"})
    command = "cd a && pytest && cd ../b && pytest"
    assert run_suite(world, command).passed == ["test_x::test_y", "b/test_x::test_y"]
    chosen = run_suite(world, command, ChosenTests(files=["b/test_x.py"]))
    assert (chosen.code, chosen.files) == (0, {"b/test_x::test_y": "b/test_x.py"})
    assert run_suite(world, "pytest a", ChosenTests(files=["gone.py"])).found_no_test


@pytest.mark.parametrize(
    ("command", "code", "expected"),
    [
        ("pytest", "def test_x(): os._exit(0)", {"tests.test_z::test_x": "failed"}),
        ("pytest", "def test_x(): pytest.exit('', 0)", {"tests.test_z::test_x": "failed"}),
        ("pytest", "os._exit(0)", {"tests.test_z": "broken"}),
        (
            "python -m unittest",
            case_class(x="os._exit(0)"),
            {"tests.test_z.Calc::test_x": "failed"},
        ),
        (
            "python -m unittest",
            case_class(x="1") + "def setUpModule(): os._exit(0)",
            {WHOLE_COMMAND: "failed"},
        ),
    ],
)
def test_a_runner_that_is_ended_has_not_passed(world, command, code, expected):
    python_project(
        world, {"tests/__init__.py": "", "tests/test_z.py": f"import os, pytest\n{code}"}
    )
    results = run_suite(world, command)
    assert results.code == 0
    assert {name: case.status for name, case in results.failed.items()} == expected


def test_a_pytest_that_the_hook_cannot_reach_is_still_read(world):
    python_project(world)
    assert run_suite(world, f"{sys.executable} -I -B -m pytest").passed == [ADD]


@pytest.mark.parametrize(
    "command",
    [
        "python -m unittest --failfast",
        pytest.param("python manage.py test --failfast", marks=pytest.mark.slow),
        pytest.param("python manage.py test --failfast --parallel 2", marks=pytest.mark.slow),
    ],
)
def test_unittest_and_django_report_each_outcome(world, command):
    world.write("tests/test_all.py", UNITTEST_KINDS)
    world.write("tests/test_bad.py", "import gone")
    if "manage.py" in command:
        python_projects.make_django_project(world)
    else:
        python_projects.make_unittest_project(world)
    results = run_suite(world, command)
    assert statuses(results) == {
        "tests.test_add.Calc::test_add": "passed",
        "tests.test_all.Kinds::test_a_subtests": "failed",
        "tests.test_all.Kinds::test_expected": "skipped",
        "tests.test_all.Kinds::test_unexpected": "failed",
        "tests.test_all.Kinds::test_skipped": "skipped",
        "tests.test_all.Kinds::test_nested": "passed",
        "tests.test_all.NoSetUp::test_one": "failed",
        "tests.test_bad": "broken",
    }, results.output
    broken = results.failed["tests.test_bad"]
    assert broken[2:4] == ("ModuleNotFoundError: No module named 'gone'", "tests/test_bad.py")
    no_set_up = results.failed["tests.test_all.NoSetUp::test_one"]
    assert no_set_up.message.endswith("OSError: no disk")
    assert "self.assertNotEqual(number, 2)" in results.output

    again = run_suite(world, command, ChosenTests([no_set_up], ["tests/test_add.py"]))
    assert again.names == {no_set_up.name, "tests.test_add.Calc::test_add"}
    assert world.git("status", "--short", "--ignored") == ""


@pytest.mark.slow
@pytest.mark.parametrize("passed_on", ["NOTHING", "PYTHONPATH", "PYTEST_*", "*"])
def test_tox_works_whichever_variables_it_passes_on(world, passed_on):
    python_projects.add_packages(world)
    command = f"{sys.executable} -m pytest"
    settings = f"skip_install = true\nallowlist_externals = *\npass_env = {passed_on}"
    python_project(world, {"tox.ini": f"[testenv]\n{settings}\ncommands = {command}\n"})
    results = run_suite(world, "VIRTUALENV_NO_SEED=1 python -m tox -e py")
    assert (results.code, results.failed) == (0, {}), results.output
    assert results.passed == [ADD] or passed_on in ("NOTHING", "PYTHONPATH")
