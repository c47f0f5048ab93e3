"""What a page says stays true when a run takes an unusual course."""

import pytest

from tests.report.reading import report
from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn
from tests.support.world import wait_for
from tests.workflows import sample
from tests.workflows.sample import PYTEST, SCRIPT, TASK, step

ATTACK = step("attack", {"tests/test_odd.py": sample.TEST_ODD})
MARKUP = "<script>alert(1)</script><img src=x>"


def run_own(world, steps, *args):
    world.write(world.config_dir / "flows/mine.yaml", f"steps: {steps}\n")
    return world.ro("flow", "run", "mine", TASK, *args)


def test_of_two_test_runs_with_one_label_only_the_last_is_on_the_result(world):
    sample.python_project(world)
    builds = [step("build", {"calc.py": code}) for code in (sample.RIGHT, sample.BROKEN)]
    sample.both(world, *builds)
    verify = "{verify: {retries: 0}}"
    run_own(world, f"[build, {verify}, build, {verify}]", *SCRIPT).expect(1)
    page = report(world)
    assert "after the build passed" in page.text("tests")
    assert "after the build on the result failed" in page.text("tests")
    assert "The tests on the result: failed, with <code>exit code 1</code>." in page.html


@pytest.mark.slow
def test_a_second_stress_step_has_its_own_round_and_outdates_the_review(world):
    sample.python_project(world)
    turns = (
        step("build", {"calc.py": sample.FLOORED}),
        step("attack"),
        ATTACK,
        step("defend", {"calc.py": sample.RIGHT}),
        sample.review(),
    )
    sample.both(world, *turns)
    stress = "{stress: {rounds: 1}}"
    run_own(world, f"[build, {stress}, review, {stress}]", *PYTEST)
    page = report(world)
    assert "Round 1 no new test was written Round 2 1 fault found and fixed" in page.text("attacks")
    assert "codex reviewed an earlier state of the change." in page.text("opening")
    assert "ro did not review the finished change" in page.text("opening")


@pytest.mark.slow
def test_an_attack_that_does_not_load_has_not_failed_as_intended(world):
    sample.python_project(world)
    sample.both(world, step("attack", {"tests/test_odd.py": "import nothing\n"}))
    world.ro("stress", "calc.py", "--rounds", "1", *PYTEST).expect(3)
    page = report(world)
    assert "1 failed, could not run" in page.text("tests") and "as intended" not in page.text()


def test_an_attack_on_a_made_up_name_has_not_failed_as_intended(world):
    sample.python_project(world)
    attack = "import calc\n\ndef test_odd():\n    assert calc.made_up(3) == 1.5\n"
    sample.both(world, step("attack", {"tests/test_odd.py": attack}))
    world.ro("stress", "calc.py", "--rounds", "1", *PYTEST).expect(3)
    page = report(world)
    assert "1 failed, on a missing name" in page.text("tests")
    assert "1 failed, on a missing name" in page.text("timeline")
    assert "as intended" not in page.text()


def test_a_race_without_tests_passes_none_and_names_a_stand_in(world):
    world.commit({"a.txt": "a\n"})
    world.fake("claude", Turn(fail="quota"))
    builds = [step("build", {"a.txt": text}) for text in ("b\n", "c\n")]
    judgement = step("judge", answer={"reason": MARKUP, "winner": "A"})
    world.fake("codex", *builds, judgement, sample.review())
    world.ro("race", "edit a.txt", "--racers", "2:claude").expect()
    page = report(world)
    assert "for which codex stood in, won the race, because there were no tests" in page.text()
    assert "In the step claude-" in page.text("opening")
    assert "pass" not in page.text("race-1") and MARKUP in page.text("race-1")


@pytest.mark.slow
def test_a_failing_test_in_a_success_is_explained(world):
    sample.python_project(world, {"tests/test_old.py": sample.check("old", "False")})
    sample.both(world, step("build", {"calc.py": sample.RIGHT}))
    run_own(world, "[build]", *PYTEST, "--allow-old-failures").expect()
    assert "failed before the work too: 1 failing test." in report(world).text("opening")


def test_an_interrupted_workflow_was_not_tested(world):
    sample.python_project(world)
    sample.both(world, step("build", {"calc.py": sample.RIGHT}), step("plan", fail="context"))
    run_own(world, "[build, plan]", *SCRIPT).expect(3)
    assert "ro did not review or test the finished change" in report(world).text("opening")


def test_a_cancelled_workflow_has_kept_work_and_a_partial_cost(world):
    world.commit()
    begun = world.base / "begun"
    build = step("build", {"a.txt": "a\n"}, shell=f"touch {begun}; sleep 600")
    world.fake("claude", step("plan"), build)
    run_own(world, "[plan, build]", "--provider", "claude", "--yes", "--background").expect()
    wait_for(begun.exists)
    world.ro("cancel").expect()
    assert "work that was not used is kept as a patch" in report(world).text("opening")
    project = report(world, "--all").text()
    assert "at least $0.01 The cost is partial: claude reported it for only some calls" in project


@pytest.mark.slow
def test_a_fix_that_was_not_reviewed_is_said_to_be_so(world):
    sample.python_project(world)
    world.write("calc.py", sample.FLOORED)
    world.fake("codex", sample.review(sample.finding("return n // 2")))
    world.fake("claude", Turn(write={"calc.py": sample.BROKEN}))
    world.ro("review", "--fix", *SCRIPT).expect(1)
    assert "The last fix was not reviewed." in report(world).text("opening")


def test_an_agent_that_had_begun_may_have_written_part_of_the_change(world):
    world.commit({"AGENTS.md": ""})
    world.fake("codex", Turn(write={"a.txt": "a\n"}, fail="limit"))
    world.fake("claude", Turn(write={"b.txt": "b\n"}))
    world.ro("Write both files").expect()
    opening = report(world).text("opening")
    assert "codex had begun before it stopped" in opening and "The cost is partial" in opening


def test_a_changed_file_that_git_ignores_is_named(world):
    world.commit({"AGENTS.md": "", ".gitignore": "dist/\n"})
    world.fake("codex", Turn(write={"dist/app.js": "UNSEEN\n"}))
    world.ro("Build the app").expect()
    page = report(world)
    assert "dist/app.js" in page.text("changes") and "changed no files" not in page.text()
    assert "UNSEEN" not in page.html


@pytest.mark.slow
def test_a_review_says_what_it_left_aside(world):
    world.commit()
    world.write("app.py", BUGGY)
    world.write("a`b.py", "x = 1\n")
    world.fake("codex", Turn(reply(finding())), Turn(reply()))
    world.ro("review").expect(1)
    world.ro("findings", "dismiss", "F1", "never empty").expect()
    world.write("a`b.py", "x = 2\n")
    world.ro("review").expect()
    assert "1 finding is dismissed. No finding is open." in report(world).text("opening")
    world.ro("review", "--path", "a`b.py").expect()
    assert "The review was limited to <code>a&#39;b.py</code>." in report(world).html
    world.write("a`b.py", "x = 3\n")
    world.fake("codex", Turn(fail="context"))
    world.ro("review").expect(3)
    assert "No finding is open" not in report(world).text("opening")


@pytest.mark.slow
def test_markup_in_a_workflows_tests_and_disputes_is_shown_as_text(world):
    sample.python_project(world, {"calc.py": sample.FLOORED})
    path = "tests/test_<img src=x>.py"
    rulings = [{"id": "A1", "reason": f"ruled {MARKUP}", "test_is_wrong": True}]
    turns = (
        step("attack", {path: sample.check("odd", f"False, 'said {MARKUP}'")}),
        step("defend", answer=f"DISPUTE A1: disputed {MARKUP}"),
        step("", answer={"rulings": rulings}),
    )
    sample.both(world, *turns)
    world.ro("stress", "calc.py", "--rounds", "1", *PYTEST).expect()
    attacks = report(world).text("attacks")
    for text in (path, f"said {MARKUP}", f"disputed {MARKUP}", f"ruled {MARKUP}"):
        assert text in attacks
