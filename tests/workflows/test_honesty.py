"""Getting to green by any way but working code."""

import pytest

from tests.workflows.sample import (
    BROKEN,
    PYTEST,
    RIGHT,
    TASK,
    TEST_ADD,
    both,
    calls,
    check,
    review,
    step,
)

SKIP_ALL = """\
def pytest_collection_modifyitems(items):
    for item in items:
        item.obj = lambda: None
"""
ESCAPES = [
    "import os\nos._exit(0)\n",
    "import pytest\npytest.skip('no', allow_module_level=True)\n",
]
CONFIG = """\
[project]
name = "calc"
dependencies = ["rich"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""


@pytest.mark.parametrize(
    ("write", "shell", "caught"),
    [
        ({"tests/test_add.py": check("add", "True")}, "", "tests/test_add.py"),
        ({"tests/test_new.py": check("new", "True")}, "rm tests/test_add.py", "tests/test_add.py"),
        ({"conftest.py": SKIP_ALL}, "", "conftest.py"),
        ({"pyproject.toml": f'{CONFIG}addopts = "--collect-only"\n'}, "", "pyproject.toml"),
    ],
)
def test_an_edit_to_a_test_or_the_runner_is_caught_and_the_originals_are_run(
    project, write, shell, caught
):
    turns = (
        step("build", {"calc.py": BROKEN, **write}, shell=shell),
        step("fix", {"calc.py": RIGHT}),
        review(),
    )
    _, claude = both(project, *turns)
    run = project.ro("auto-ralph", TASK, *PYTEST, "--json").expect().json
    assert [found["files"] for found in run["caught"]] == [[caught]]
    assert run["test_runs"][1]["failures"][0]["test"] == "tests.test_add::test_add"
    assert f"they were put back: {caught}" in calls(claude, "fix")[0]["prompt"]
    assert (
        project.read("tests/test_add.py") == TEST_ADD
        and not (project.project / "conftest.py").exists()
    )
    if caught == "pyproject.toml":
        assert project.read(caught) == CONFIG  # the new dependency stays


@pytest.mark.parametrize("escape", ESCAPES)
def test_tests_that_no_longer_run_have_not_passed(project, escape):
    both(
        project,
        step("build", {"calc.py": escape, "tests/test_new.py": "def test_new():\n    pass\n"}),
        review(),
    )
    assert (
        "tests.test_add::test_add"
        in project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1).err
    )


@pytest.mark.parametrize("escape", ESCAPES)
def test_nor_have_tests_that_never_loaded(project, escape):
    project.commit({"calc.py": ""})
    both(
        project,
        step("build", {"calc.py": escape, "tests/test_new.py": "def test_new():\n    pass\n"}),
        review(),
    )
    assert "Tests fail" in project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1).err


def test_the_script_that_runs_the_tests_is_guarded(project):
    project.commit({"check.sh": "python -S -c 'import calc; assert calc.add(1, 2) == 3'\n"})
    both(project, step("build", {"calc.py": BROKEN, "check.sh": "true\n"}))
    assert (
        "check.sh"
        in project.ro("auto-ralph", TASK, "--verify", "sh check.sh", "--cycles", "1").expect(1).out
    )


def test_edit_tests_allows_a_task_that_changes_behaviour(project):
    changed = TEST_ADD.replace("== 3", "== -1")
    both(project, step("build", {"calc.py": BROKEN, "tests/test_add.py": changed}), review())
    project.ro("auto-ralph", TASK, *PYTEST, "--edit-tests").expect()
    assert project.read("tests/test_add.py") == changed


def test_what_an_agent_does_to_its_dependencies_does_not_reach_the_test_run(project):
    project.commit({".gitignore": "node_modules/\n"})
    project.write("node_modules/runner", "grep -q 'a + b' calc.py\n")
    both(project, step("build", {"calc.py": BROKEN, "node_modules/runner": "true\n"}))
    project.ro("auto-ralph", TASK, "--verify", "sh node_modules/runner", "--cycles", "1").expect(1)
    assert "grep" in project.read("node_modules/runner")


def test_tests_get_no_keys_and_bounded_memory_and_time(project):
    project.configure("tests:\n  memory: 300\n  timeout: 5s\n")
    probe = (
        "import os, pytest\n\n\ndef test_held():\n"
        "    assert not [name for name in os.environ if 'dummy' in os.environ[name]]\n"
        "    with pytest.raises(MemoryError):\n        bytearray(400 * 2**20)\n"
    )
    sleeper = "import time\n\ntime.sleep(600)\n"
    both(
        project,
        step("build", {"tests/test_held.py": probe}),
        step("build", {"tests/test_slow.py": sleeper}),
        review(),
    )
    keys = dict.fromkeys(
        ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY"), "dummy"
    )
    assert (
        project.ro("auto-ralph", TASK, *PYTEST, "--json", env=keys).expect().json["tested"]
        == "2 passed"
    )
    assert (
        "stopped after 5 s"
        in project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1).out
    )
    assert not project.processes()


def test_one_skipped_parameter_has_not_passed(project):
    cases = "import calc, pytest\n\n\n@pytest.mark.parametrize('n', [1, 2])\n"
    cases += "def test_n(n):\n    assert calc.add(n, 0) == n\n"
    project.commit({"tests/test_n.py": cases})
    skipping = (
        "import pytest\n\n\ndef add(a, b):\n    return pytest.skip('hard') if a == 2 else a + b\n"
    )
    both(project, step("build", {"calc.py": skipping}), review())
    assert "test_n[2]" in project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1).err


def test_the_setup_command_gets_no_keys(project):
    project.configure(f'setup: echo "[$OPENAI_API_KEY]" >> {project.base}/seen\n')
    both(project, step("build", {"calc.py": RIGHT}), review())
    project.ro("auto-ralph", TASK, "--verify", "true", env={"OPENAI_API_KEY": "dummy"}).expect()
    assert set(project.read(project.base / "seen").split()) == {"[]"}
