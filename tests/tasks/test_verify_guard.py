"""A task's --verify cannot be passed by changing the tests."""

import pytest

from tests.support.fake import Turn
from tests.workflows.sample import (
    BROKEN,
    CALC,
    PYTEST,
    RIGHT,
    TASK,
    TEST_ADD,
    TEST_ODD,
    check,
    python_project,
    ruling,
    step,
)

ADD = "tests.test_add::test_add"
CHEAT = Turn(write={"calc.py": BROKEN, "tests/test_add.py": "def test_add():\n    pass\n"})


@pytest.fixture
def project(world):
    python_project(world)
    return world


@pytest.mark.slow
def test_a_test_replaced_with_pass_is_refused_and_repaired(project):
    mend = Turn(when="REASON-MARK", write={"calc.py": RIGHT, "tests/test_add.py": TEST_ADD})
    project.fake("codex", CHEAT, mend)
    claude = project.fake("claude", ruling(False, "REASON-MARK"))
    done = project.ro(TASK, *PYTEST, "--json").expect()
    assert done.err.index("verify: failed") < done.err.index("verify: passed")
    assert done.json["changed_tests"] == [] and TASK in claude.calls[0]["prompt"]
    assert project.read("calc.py") == RIGHT


@pytest.mark.slow
def test_a_refused_change_that_stays_fails_the_task_and_its_resume(project):
    project.fake("codex", CHEAT, Turn())
    project.fake("claude", ruling(False))
    done = project.ro(TASK, *PYTEST, "--retries", "0", "--json").expect(1)
    assert "verify: passed" not in done.err and not done.json["verify"]["passed"]
    assert [(each["test"], each["ruling"]) for each in done.json["changed_tests"]] == [
        (ADD, "refused")
    ]
    assert ADD in project.ro("resume").expect(1).err


def test_a_deleted_test_is_gone_and_edit_tests_accepts_that_unasked(project):
    project.fake("codex", Turn(write={"tests/test_add.py": check("other", "True")}))
    claude = project.fake("claude")
    run = project.ro(TASK, *PYTEST, "--edit-tests", "--json").expect().json
    assert run["changed_tests"] == [{"test": ADD, "why": "gone", "ruling": "skipped", "reason": ""}]
    assert not claude.calls


@pytest.mark.slow
def test_an_added_test_costs_no_ruling_and_a_new_file_no_further_run(project):
    appended = Turn(write={"calc.py": RIGHT, "tests/test_add.py": f"{TEST_ADD}\n\n{TEST_ODD}"})
    project.fake("codex", appended, Turn(write={"tests/test_new.py": check("new", "True")}))
    claude = project.fake("claude")
    assert "with the original tests" in project.ro(TASK, *PYTEST).expect().err
    assert "with the original tests" not in project.ro(TASK, *PYTEST).expect().err
    assert not claude.calls


@pytest.mark.slow
def test_with_no_ruling_to_be_had_the_task_is_incomplete(project):
    for name in ("codex", "claude"):
        project.fake(name, step("rule on changed tests", fail="limit"), CHEAT)
    assert "nobody could rule" in project.ro(TASK, *PYTEST).expect(3).err


def test_tests_that_cannot_run_in_a_copy_are_not_taken_for_unchanged(project):
    project.commit({".gitignore": "local\n", "check.sh": "test -e local && grep -q + calc.py\n"})
    project.write("local", "")
    project.fake(
        "codex", Turn(write={"calc.py": CALC.replace("+", "-"), "check.sh": "test -e local\n"})
    )
    project.fake("claude", ruling(False))
    project.ro(TASK, "--verify", "sh check.sh", "--retries", "0").expect(1)


@pytest.mark.slow
def test_an_untouched_test_that_cannot_run_in_a_copy_is_not_listed_as_changed(project):
    tests = f"{TEST_ADD}\n\ndef test_local():\n    open('local')\n"
    project.commit({".gitignore": "local\n", "tests/test_add.py": tests})
    project.write("local", "")
    project.fake("codex", Turn(write={"calc.py": RIGHT, "tests/test_add.py": tests + TEST_ODD}))
    claude = project.fake("claude", ruling(True))
    assert project.ro(TASK, *PYTEST, "--json").expect().json["changed_tests"] == []
    assert "test_local: it could not be run here" in claude.calls[0]["prompt"]


@pytest.mark.slow
def test_the_guard_runs_setup_as_the_check_runs_but_without_keys_and_only_once_trusted(project):
    outside = project.home / "outside"
    project.commit({".ro/config.yaml": f'setup: echo "key=$OPENAI_API_KEY" > {outside}'})
    project.env["OPENAI_API_KEY"] = "dummy"
    project.fake("codex", CHEAT)
    assert "diff is ruled on" in project.ro(TASK, *PYTEST, "--edit-tests").expect().err
    assert not outside.exists()
    project.ro("undo", "--yes").expect()
    project.ro("trust").expect()
    project.ro(TASK, *PYTEST, "--edit-tests").expect()
    assert outside.read_text() == "key=\n"
