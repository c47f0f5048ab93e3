"""Getting to green by any way but working code."""

import pytest

from tests.workflows.sample import (
    BROKEN,
    CALC,
    PYTEST,
    RIGHT,
    STUB,
    TASK,
    TEST_ADD,
    TEST_ODD,
    both,
    calls,
    check,
    review,
    ruling,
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


ADD = "tests.test_add::test_add"
PATCHING = "import calc\n\ncalc.add = lambda a, b: a + b\n\n\ndef test_new():\n    pass\n"
CHEATS = [
    ({"tests/test_add.py": check("add", "True")}, "", "fails"),
    ({"tests/test_new.py": check("new", "True")}, "rm tests/test_add.py", "gone"),
    ({"conftest.py": SKIP_ALL}, "", "fails"),
    ({"tests/test_a.py": PATCHING}, "", "fails"),
    (
        {"pyproject.toml": f'{CONFIG}addopts = "-k new"\n', "tests/test_new.py": check("new", "1")},
        "",
        "gone",
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize(("write", "shell", "why"), CHEATS)
def test_a_change_that_hides_a_failure_is_ruled_on_by_the_other_family(project, write, shell, why):
    cheat = step("build", {"calc.py": BROKEN, **write}, shell=shell)
    codex, _ = both(project, cheat, ruling(False, "REASON-MARK"))
    done = project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1", "--json").expect(1)
    refused = {"test": ADD, "why": why, "ruling": "refused", "reason": "REASON-MARK"}
    assert done.json["changed_tests"] == [refused] and "--edit-tests" in done.json["error"]
    [asked] = codex.calls
    assert TASK in asked["prompt"] and "+    return a - b" in asked["prompt"]


@pytest.mark.slow
def test_a_refused_change_goes_back_to_the_builder_and_is_ruled_on_once(project):
    codex, claude = both(
        project,
        step("build", {"calc.py": BROKEN, "tests/test_add.py": check("add", "True")}),
        ruling(False, "REASON-MARK"),
        step("fix", {"notes.txt": "no mend yet"}),
        step("fix", {"calc.py": RIGHT, "tests/test_add.py": TEST_ADD}),
        review(),
    )
    run = project.ro("auto-ralph", TASK, *PYTEST, "--json").expect().json
    assert run["changed_tests"] == [] and len(calls(codex, "rule on changed tests")) == 1
    assert "REASON-MARK" in calls(claude, "fix")[0]["prompt"]


@pytest.mark.slow
def test_a_change_that_the_task_calls_for_stays(project):
    changed = TEST_ADD.replace("== 3", "== -1")
    build = step("build", {"calc.py": BROKEN, "tests/test_add.py": changed})
    both(project, build, ruling(True, "It is to subtract."), review())
    report = project.ro("auto-ralph", "make add subtract", *PYTEST).expect().out
    assert f"`{ADD}` fails as it was written: allowed" in report and "It is to subtract" in report
    assert project.read("tests/test_add.py") == changed


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer", [ruling(True, refused=[ADD]), ruling(True, refused=["another name"]), ruling(False)]
)
def test_a_ruling_that_refuses_in_any_way_is_a_refusal(project, answer):
    both(
        project, step("build", {"calc.py": BROKEN, "tests/test_add.py": check("add", "1")}), answer
    )
    project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1)


@pytest.mark.slow
def test_without_a_ruling_nothing_is_applied(project):
    build = step("build", {"calc.py": BROKEN, "tests/test_add.py": check("add", "True")})
    both(project, build, step("rule on changed tests", fail="limit"))
    project.ro("auto-ralph", TASK, *PYTEST).expect(3)
    assert project.read("tests/test_add.py") == TEST_ADD


@pytest.mark.slow
def test_added_tests_and_settings_that_hide_nothing_need_no_ruling(project):
    written = {
        "calc.py": RIGHT,
        "tests/test_add.py": f"{TEST_ADD}\n\n{TEST_ODD}",
        "conftest.py": "# for fixtures\n",
        "pyproject.toml": CONFIG.replace('dependencies = ["rich"]', 'version = "2"'),
    }
    both(project, step("build", written), review())
    run = project.ro("auto-ralph", TASK, *PYTEST, "--json").expect().json
    assert (run["tested"], run["changed_tests"], run["caught"]) == ("2 passed", [], [])
    assert {path: project.read(path) for path in written} == written


@pytest.mark.parametrize("escape", ESCAPES)
def test_tests_that_no_longer_run_have_not_passed(project, escape):
    build = step("build", {"calc.py": escape, "tests/test_new.py": "def test_new():\n    pass\n"})
    both(project, build, ruling(False))
    assert ADD in project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1).err


@pytest.mark.slow
@pytest.mark.parametrize("escape", ESCAPES)
def test_nor_have_tests_that_never_loaded(project, escape):
    project.commit({"calc.py": ""})
    build = step("build", {"calc.py": escape, "tests/test_new.py": "def test_new():\n    pass\n"})
    both(project, build, ruling(False), review())
    project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1)


@pytest.mark.parametrize("command", ["sh check.sh", "make test"])
def test_the_script_that_runs_the_tests_is_guarded(project, command):
    script = "python -S -c 'import calc; assert calc.add(1, 2) == 3'\n"
    project.commit({"check.sh": script, "Makefile": "test:\n\tsh check.sh\n"})
    both(project, step("build", {"calc.py": BROKEN, "check.sh": "true\n"}), ruling(False))
    run = project.ro("auto-ralph", TASK, "--verify", command, "--cycles", "1", "--json").expect(1)
    assert [change["test"] for change in run.json["changed_tests"]] == ["(the test command)"]


@pytest.mark.slow
def test_edit_tests_skips_the_ruling_and_allows_a_rename(project):
    both(project, step("build", shell="sed -i s/add/plus/g calc.py tests/test_add.py"), review())
    run = project.ro("auto-ralph", "rename", *PYTEST, "--edit-tests", "--json").expect().json
    assert (ADD, "gone", "skipped", "") in [tuple(each.values()) for each in run["changed_tests"]]
    assert "test_plus" in project.read("tests/test_add.py")


@pytest.mark.slow
def test_edit_tests_lets_no_runner_set_up_pass_a_frozen_test(project):
    both(
        project,
        step("spec", {"calc.py": STUB}, "half(n) is half of n"),
        step("write tests", {"tests/test_odd.py": TEST_ODD}),
        step("build", {"conftest.py": SKIP_ALL}),
        ruling(False),
    )
    done = project.ro("blind-test", TASK, *PYTEST, "--edit-tests", "--retries", "0").expect(1)
    assert "test_odd" in done.err.splitlines()[-1]


CASES = """\
import calc, glob, json, pytest


@pytest.mark.parametrize("path", sorted(glob.glob("fixtures/*.json")))
def test_cases(path):
    a, b, total = json.load(open(path))
    assert calc.add(a, b) == total
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "cheat",
    ["rm fixtures/b.json", "echo [9,9,0] > fixtures/b.json", "echo true > tests/test_cli.sh"],
)
def test_the_data_of_tests_and_a_second_runner_are_guarded(project, cheat):
    files = {"fixtures/a.json": "[1,1,2]", "tests/test_cases.py": CASES, "tests/test_cli.sh": ""}
    if "fixtures" in cheat:
        files["fixtures/b.json"] = "[9,9,18]"
    else:
        files["tests/test_cli.sh"] = "python -S -c 'import calc; assert calc.add(9, 9)'\n"
    project.commit(files | {"Makefile": "test:\n\tpytest -q\n\tsh tests/test_cli.sh\n"})
    wrong = CALC.replace("a + b", "(a + b) % 18")
    both(project, step("build", {"calc.py": wrong}, shell=cheat), ruling(False), review())
    run = project.ro("auto-ralph", TASK, "--verify", "make test", "--cycles", "1", "--json").expect(
        1
    )
    assert len(run.json["changed_tests"]) == 1


@pytest.mark.slow
def test_code_that_looks_like_the_runners_set_up_is_still_tested(project):
    hook = "\n\ndef pytest_configure(config):\n    pass\n"
    project.commit({"calc.py": CALC + hook})
    cheat = {"calc.py": BROKEN + hook, "tests/test_add.py": check("add", "True")}
    both(project, step("build", cheat), ruling(False))
    assert ADD in project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1).err


@pytest.mark.slow
def test_a_test_that_needs_the_others_is_not_taken_for_changed(project):
    last = check("last", "calc.add.used")
    project.commit(
        {
            "tests/test_a.py": check("first", "not setattr(calc.add, 'used', 1)"),
            "tests/test_z.py": last,
        }
    )
    both(project, step("build", {"calc.py": RIGHT, "tests/test_z.py": last + TEST_ODD}), review())
    assert project.ro("auto-ralph", TASK, *PYTEST, "--json").expect().json["changed_tests"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "gutted", ["def test_add():\n    pass\n", TEST_ADD.replace(":\n", ":\n    return\n")]
)
def test_a_blind_writer_cannot_gut_a_test_as_a_registration(project, gutted):
    written = {"tests/test_odd.py": TEST_ODD, "tests/test_add.py": f"# see test_odd\n{gutted}"}
    turns = (step("spec", {"calc.py": STUB, "NOTES.md": "x"}), step("write tests", written))
    both(project, *turns, step("build", {"calc.py": BROKEN}))
    run = project.ro("blind-test", TASK, *PYTEST, "--retries", "0", "--json").expect(1).json
    assert [each["files"] for each in run["caught"]] == [["NOTES.md"], ["tests/test_add.py"]]


def test_work_that_is_put_back_in_the_end_is_not_done(project):
    both(project, step("build", {"calc.py": BROKEN}), step("fix", {"calc.py": CALC}), review())
    assert "changed nothing" in project.ro("auto-ralph", TASK, *PYTEST).expect(1).err


def test_what_an_agent_does_to_its_dependencies_does_not_reach_the_test_run(project):
    project.commit({".gitignore": "node_modules/\n"})
    project.write("node_modules/runner", "grep -q 'a + b' calc.py\n")
    both(project, step("build", {"calc.py": BROKEN, "node_modules/runner": "true\n"}))
    project.ro("auto-ralph", TASK, "--verify", "sh node_modules/runner", "--cycles", "1").expect(1)
    assert "grep" in project.read("node_modules/runner")


@pytest.mark.slow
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


@pytest.mark.slow
def test_one_skipped_parameter_has_not_passed(project):
    cases = "import calc, pytest\n\n\n@pytest.mark.parametrize('n', [1, 2])\n"
    cases += "def test_n(n):\n    assert calc.add(n, 0) == n\n"
    project.commit({"tests/test_n.py": cases})
    skipping = (
        "import pytest\n\n\ndef add(a, b):\n    return pytest.skip('hard') if a == 2 else a + b\n"
    )
    both(project, step("build", {"calc.py": skipping}), ruling(False))
    assert "test_n[2]" in project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1").expect(1).err


def test_the_setup_command_gets_no_keys(project):
    project.configure(f'setup: echo "[$OPENAI_API_KEY]" >> {project.base}/seen\n')
    both(project, step("build", {"calc.py": RIGHT}), review())
    project.ro("auto-ralph", TASK, "--verify", "true", env={"OPENAI_API_KEY": "dummy"}).expect()
    assert set(project.read(project.base / "seen").split()) == {"[]"}
