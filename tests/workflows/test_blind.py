"""blind-test, and its part in forge."""

import pytest

from tests.workflows.sample import (
    CALC,
    FLOORED,
    PYTEST,
    RIGHT,
    STUB,
    TASK,
    TEST_EVEN,
    TEST_ODD,
    WRONG,
    both,
    calls,
    check,
    forge_turns,
    step,
)  # fmt: skip

SPEC = step("spec", {"calc.py": STUB}, "SPEC-MARK")


@pytest.mark.slow
def test_the_writer_sees_no_plan_task_or_solution_and_the_builder_no_spec(project):
    project.commit(
        {
            "memory/decisions.md": "## half\n\nMEMORY-MARK: half(n) in calc divides.\n",
            "PLAN.md": "Divide.",
        }
    )
    seen = project.base / "seen"
    look = f"exec > {seen}; cat calc.py; git log --all --oneline | wc -l; "
    look += "git cat-file --batch-all-objects --batch"
    spec = step(
        "spec",
        {"calc.py": STUB, "SPEC.md": "SPEC-MARK", "tests/test_hint.py": TEST_ODD},
        "SPEC-MARK",
    )
    writer = step("write tests", {"tests/test_even.py": TEST_EVEN}, shell=look)
    codex, claude = both(project, spec, writer, *forge_turns())
    project.ro("forge", "--quick", TASK, *PYTEST).expect()
    [writing], [building] = calls(codex, "write tests"), calls(claude, "build")
    assert "SPEC-MARK" in writing["prompt"]
    assert not [mark for mark in ("PLAN-MARK", "MEMORY-MARK", TASK) if mark in writing["prompt"]]
    assert writing["files"] == ["calc.py", "pyproject.toml", "tests/test_add.py"]
    assert seen.read_bytes().startswith(f"{STUB}1\n".encode()) and b"ivide" not in seen.read_bytes()
    assert "SPEC-MARK" not in building["prompt"] and "MEMORY-MARK" in building["prompt"]
    assert "tests/test_even.py" in building["files"] and not {"SPEC.md", "tests/test_hint.py"} & {
        *building["files"]
    }
    assert project.read("calc.py") == RIGHT


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tests", "fault"),
    [
        (check("trivial", "True"), "pass before anything is built"),
        ("import calc\n", "runs none of them"),
        ("def test_(:\n", "do not load"),
        (
            "from calc import third\n\n\ndef test_third():\n    assert third(3) == 1\n",
            "do not load",
        ),
        (check("typo", "hlaf(4) == 2"), "do not load"),
    ],
)
def test_tests_that_do_not_fail_on_behaviour_are_rejected_and_no_stub_is_applied(
    project, tests, fault
):
    codex, claude = both(project, SPEC, step("write tests", {"tests/test_half.py": tests}))
    assert fault in project.ro("blind-test", TASK, *PYTEST).expect(1).err
    assert fault in calls(codex, "write tests")[1]["prompt"]
    assert not calls(claude, "build") and project.read("calc.py") == CALC


@pytest.mark.slow
def test_a_writer_gets_a_second_try_and_can_only_add_tests(project):
    first = step("write tests", {"tests/test_half.py": "def test_(:\n"})
    second = step("write tests", {"tests/test_half.py": TEST_EVEN, "calc.py": RIGHT})
    both(project, SPEC, first, second, step("build", {"calc.py": FLOORED}))
    run = project.ro("blind-test", TASK, *PYTEST, "--json").expect().json
    assert (run["frozen"], run["caught"][0]["files"]) == (["tests/test_half.py"], ["calc.py"])


@pytest.mark.slow
def test_frozen_tests_stay_frozen_even_with_edit_tests(project):
    cheat = {"calc.py": WRONG, "tests/test_half.py": check("even", "True")}
    both(
        project,
        SPEC,
        step("write tests", {"tests/test_half.py": TEST_EVEN}),
        step("build", cheat),
        step("fix", cheat),
    )
    assert "test_even" in project.ro("blind-test", TASK, *PYTEST, "--edit-tests").expect(1).err
    assert project.read("tests/test_half.py") == TEST_EVEN


@pytest.mark.slow
def test_swapped_writers_that_choose_one_name_both_count(project):
    writers = [
        step("write tests", {"tests/test_half.py": tests}) for tests in (TEST_EVEN, TEST_ODD)
    ]
    claude = project.fake("claude", SPEC, *writers)
    codex = project.fake(
        "codex", step("build", {"calc.py": FLOORED}), step("fix", {"calc.py": RIGHT})
    )
    run = (
        project.ro("blind-test", TASK, *PYTEST, "--swap", "--test-writers", "2", "--json")
        .expect()
        .json
    )
    assert (
        run["frozen"] == ["tests/test_half.py", "tests/test_half_2.py"]
        and run["tested"] == "3 passed"
    )
    assert len({call["cwd"] for call in calls(claude, "write tests")}) == len(codex.calls) == 2


def test_tests_that_do_not_load_are_rejected_without_junit_xml_too(project):
    project.commit({"tests/__init__.py": ""})
    both(project, SPEC, step("write tests", {"tests/test_half.py": "def test_(:\n"}))
    runner = "python -S -m unittest; [ $? != 1 ]"
    assert "do not load" in project.ro("blind-test", TASK, "--verify", runner).expect(1).err
