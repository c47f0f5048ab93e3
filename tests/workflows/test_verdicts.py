"""Flaky tests, copies that differ, broken machines, and projects without tests."""

import pytest

from tests.workflows.sample import (
    BROKEN,
    CALC,
    PYTEST,
    RIGHT,
    STUB,
    TASK,
    TEST_ODD,
    WRONG,
    both,
    calls,
    check,
    forge_turns,
    review,
    split,
    step,
)

TIMING = "tests.test_timing::test_timing"
BUILD = step("build", {"calc.py": RIGHT})


def counting_test(world, failing_runs, name="timing"):
    """A test that fails in these of its runs, counted from 1."""
    counter = world.base / f"tmp/{name}"
    body = f"    with open({str(counter)!r}, 'a') as file:\n        file.write('x')\n"
    return f"def test_{name}():\n{body}        assert file.tell() not in {failing_runs}\n"


@pytest.mark.slow
@pytest.mark.parametrize("failing_run", [1, 2])
def test_a_flaky_test_is_reported_and_fails_no_work(project, failing_run):
    project.commit({"tests/test_timing.py": counting_test(project, [failing_run])})
    _, claude = both(project, BUILD, review())
    run = project.ro("auto-ralph", TASK, *PYTEST, "--json").expect().json
    assert run["flaky_tests"] == [TIMING] and TIMING in run["notes"][0] and len(claude.calls) == 1


def test_a_flaky_test_that_the_builder_wrote_is_its_to_mend(project):
    both(project, step("build", {"tests/test_timing.py": counting_test(project, [1])}), review())
    run = project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1", "--json").expect(1).json
    assert run["flaky_tests"] == [TIMING] and TIMING in run["error"]


def test_a_test_that_fails_only_among_the_others_is_not_flaky(project):
    project.commit({"tests/test_z.py": check("z", "calc.add(2, 2) == 4")})
    wears_out = "import itertools\n\nuses = itertools.count()\n"
    wears_out += CALC.replace("a + b", "a + b + next(uses)")
    both(project, step("build", {"calc.py": wears_out}), review())
    run = project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1", "--json").expect(1).json
    assert run["flaky_tests"] == [] and "test_z" in run["error"]


@pytest.mark.slow
@pytest.mark.parametrize("command", [PYTEST[1], "sh generated/run.sh", "test -e generated/run.sh"])
def test_tests_that_pass_only_in_the_project_stop_the_workflow_before_any_call(project, command):
    reading = "def test_data():\n    open('generated/run.sh')\n"
    project.commit({".gitignore": "generated\na.log\n", "tests/test_data.py": reading})
    project.write("generated/run.sh", "true\n")
    project.write("a.log", "")
    codex, claude = both(project, BUILD, review())
    refusal = project.ro("auto-ralph", TASK, "--verify", command).expect(2).err
    assert "generated" in refusal.partition("lacks what git ignores")[2]
    assert not codex.calls + claude.calls and project.git("status", "--short") == ""
    project.commit({".worktreeinclude": "generated\n"})
    project.ro("auto-ralph", TASK, "--verify", command).expect()


def test_tests_that_are_skipped_only_in_the_copy_stop_it_too(project):
    skipping = "import os, pytest\n@pytest.mark.skipif(not os.path.exists('a.db'), reason='')\n"
    project.commit({".gitignore": "a.db\n", "tests/test_db.py": f"{skipping}def test_db(): ...\n"})
    project.write("a.db", "")
    both(project, BUILD, review())
    assert "test_db is skipped" in project.ro("auto-ralph", TASK, *PYTEST).expect(2).err


@pytest.mark.slow
@pytest.mark.parametrize("failing_runs", [[2], list(range(9))])
def test_neither_a_flaky_nor_an_excused_failure_hides_the_rest_of_the_command(
    project, failing_runs
):
    project.commit({"tests/test_timing.py": counting_test(project, failing_runs)})
    both(project, step("build", {"calc.py": f"{RIGHT}# LINT\n"}), review())
    options = ("--verify", "pytest -q && ! grep LINT calc.py", "--allow-old-failures")
    assert "exit code 1" in project.ro("auto-ralph", TASK, *options, "--cycles", "1").expect(1).err


def test_a_part_that_changes_nothing_is_not_done(project):
    parts = (step("part 1", {"calc.py": RIGHT}), step("part 2", answer="I could not."))
    both(project, split(("claude-1",), ("codex-1",)), *parts, review())
    assert "I could not" in project.ro("team", TASK, *PYTEST).expect(3).err


@pytest.mark.slow
def test_a_broken_environment_is_confirmed_and_a_resume_tests_again(project):
    service = project.write(project.base / "service", "")
    project.commit({"tests/test_db.py": f"def test_db():\n    open({str(service)!r})\n"})
    claim = step("fix", answer="ENVIRONMENT: the database is down")
    _, claude = both(
        project, step("build", {"calc.py": RIGHT}, shell=f"rm {service}"), claim, review()
    )
    stopped = project.ro("auto-ralph", TASK, *PYTEST).expect(3).err
    assert "the database is down" in stopped and project.read("calc.py") == CALC
    service.touch()
    project.ro("resume").expect()
    assert project.read("calc.py") == RIGHT and len(claude.calls) == 2


@pytest.mark.slow
def test_a_false_claim_of_a_broken_environment_excuses_nothing(project):
    build = step("build", {"calc.py": BROKEN}, "ENVIRONMENT: addition is broken here")
    _, claude = both(project, build, step("fix"))
    run = project.ro("auto-ralph", TASK, *PYTEST, "--json").expect(1).json
    assert "do not bear that out" in run["notes"][0]
    assert "was checked, and does not hold" in calls(claude, "fix")[0]["prompt"]


@pytest.mark.slow
def test_a_failed_set_up_goes_back_to_the_builder(project):
    project.configure('setup: "! grep missing requirements.txt"\n')
    build = step("build", {"calc.py": RIGHT, "requirements.txt": "missing-package\n"})
    _, claude = both(project, build, step("fix", {"requirements.txt": "fine\n"}), review())
    run = project.ro("auto-ralph", TASK, *PYTEST, "--json").expect().json
    told = calls(claude, "fix")[0]["prompt"]
    assert "exited with code 1" in told and "missing-package" in told
    assert "`requirements.txt` changed" in run["notes"][0]


def test_what_the_set_up_builds_is_never_stale(project):
    project.commit({".gitignore": "out\n"})
    project.configure("setup: mkdir -p out && cp -n calc.py out\n")
    both(project, step("build", {"calc.py": BROKEN}), review())
    command = "grep -q 'a + b' out/calc.py"
    project.ro("auto-ralph", TASK, "--verify", command, "--cycles", "1").expect(1)


@pytest.mark.parametrize("flow", ["pipeline", "auto-ralph", "team", "race"])
def test_with_no_tests_at_all_the_verdict_is_untested(world, flow):
    world.commit({"calc.py": CALC})
    judge = step("judge", answer={"reason": "Shorter.", "winner": "A"})
    others = (
        step("plan"),
        split(("claude-1",)),
        step("part 1", {"calc.py": RIGHT}),
        judge,
        review(),
    )
    world.fake("claude", BUILD, *others)
    world.fake("codex", step("build", {"calc.py": WRONG}), *others)
    run = world.ro(flow, TASK, "--json").expect().json
    assert run["tested"] == "untested" and run["reviews"] and not run["test_runs"]
    assert run["answer"].startswith(f"# {flow}: done, but untested")


@pytest.mark.slow
def test_a_command_that_finds_no_test_is_untested_too(world):
    world.commit({"calc.py": CALC})
    both(world, BUILD, review())
    assert world.ro("auto-ralph", TASK, *PYTEST, "--json").expect().json["tested"] == "untested"


@pytest.mark.slow
def test_a_runner_with_no_tests_does_not_excuse_the_rest_of_the_command(world):
    world.commit({"calc.py": CALC})
    both(world, step("build", {"calc.py": BROKEN}), review())
    command = "pytest -q; grep -q 'a + b' calc.py"
    world.ro("auto-ralph", TASK, "--verify", command, "--cycles", "1").expect(1)


@pytest.mark.slow
def test_forge_sets_a_runner_up_in_an_empty_repository(world):
    runner = {"calc.py": STUB, "pytest.ini": "[pytest]\npythonpath = .\n"}
    spec = step("spec", runner, "half(n) is half of n\n\n**TEST COMMAND:** `pytest -q`")
    codex, _ = both(world, spec, *[turn for turn in forge_turns() if "spec" not in turn.when])
    run = world.ro("forge", "--quick", TASK, "--json").expect().json
    assert (run["test_command"], run["tested"]) == ("pytest -q", "2 passed")
    assert world.read("calc.py") == RIGHT and world.run("pytest").code == 0
    assert "pytest -q" in calls(codex, "write tests")[0]["prompt"]


def whole_runs(project, *args):
    """Run a workflow, and count the runs of a test that has nothing to do with its work."""
    project.commit({"tests/test_bystander.py": counting_test(project, [], "bystander")})
    run = project.ro(*args, TASK, *PYTEST, "--json").expect().json
    count = len(project.read(project.base / "tmp/bystander"))
    assert count == sum(each["whole"] for each in run["test_runs"])
    return count


@pytest.mark.slow
def test_forge_runs_the_whole_suite_four_times(project):
    codex, claude = both(project, *forge_turns())
    assert whole_runs(project, "forge", "--quick") == 4
    planning = calls(claude, "plan")[0]["prompt"]
    assert "pytest -q" in planning and "the original ones are run" in planning
    attacking = calls(codex, "attack")[0]["prompt"]
    assert "SPEC-MARK" in attacking and "+    return n // 2" in attacking
    for call in calls(codex, "review"):
        assert TASK in call["prompt"] and "SPEC-MARK" in call["prompt"]
    for call in codex.calls + claude.calls:
        assert "approved" not in call["prompt"] and "conftest" not in call["prompt"]


@pytest.mark.slow
def test_a_race_of_two_runs_it_three_times(project):
    tests = project.read("tests/test_add.py") + f"\n\n{TEST_ODD}"
    project.fake("claude", step("build", {"calc.py": RIGHT, "tests/test_add.py": tests}), review())
    wrong = {"calc.py": WRONG, "tests/test_zero.py": check("zero", "calc.half(0) == 0")}
    project.fake("codex", step("build", wrong), review())
    assert whole_runs(project, "race", "--apply") == 3
    assert project.read("calc.py") == RIGHT
