"""Approving a plan, and steering a workflow."""

import pytest

from tests.support.terminal import terminal
from tests.workflows.sample import (
    BROKEN,
    CALC,
    FLOORED,
    PYTEST,
    RIGHT,
    SCRIPT,
    STUB,
    TASK,
    TEST_ADD,
    TEST_EVEN,
    TEST_ODD,
    both,
    calls,
    check,
    review,
    ruling,
    split,
    step,
)

PLAN = step("plan", answer="PLAN-MARK: divide")
BUILD = step("build", {"calc.py": RIGHT})
QUESTION = r"\(n\)o:"


def test_the_user_edits_the_plan_before_the_build(project):
    codex, claude = both(project, PLAN, BUILD, review())
    editor = {"EDITOR": "sed -i s/divide/EDIT-MARK/"}
    shown = terminal(project, "ro", "auto-plan", TASK, *SCRIPT, env=editor)
    shown.expect(QUESTION)
    assert "PLAN-MARK: divide" in shown.before and not calls(claude, "build")
    shown.sendline("e")
    shown.expect(QUESTION)
    shown.sendline("y")
    assert shown.finish() == 0
    for prompt in (calls(claude, "build")[0]["prompt"], calls(codex, "review")[0]["prompt"]):
        assert "PLAN-MARK: EDIT-MARK" in prompt and "approved" in prompt


@pytest.mark.slow
def test_a_refused_plan_builds_nothing_and_yes_asks_nothing(project):
    _, claude = both(project, PLAN, BUILD, review())
    shown = terminal(project, "ro", "auto-plan", TASK, *SCRIPT)
    shown.expect(QUESTION)
    shown.sendline("n")
    assert shown.finish() == 1 and "refused the plan" in shown.before
    assert not calls(claude, "build") and project.read("calc.py") == CALC
    assert terminal(project, "ro", "auto-plan", TASK, *SCRIPT, "--yes").finish() == 0
    assert "approved" not in calls(claude, "build")[0]["prompt"]


@pytest.mark.slow
def test_ctrl_c_at_the_plan_cancels_and_a_resume_asks_again(project):
    _, claude = both(project, PLAN, BUILD, review())
    shown = terminal(project, "ro", "auto-plan", TASK, *SCRIPT)
    shown.expect(QUESTION)
    shown.sendintr()
    assert shown.finish() == 130
    shown = terminal(project, "ro", "resume")
    shown.expect(QUESTION)
    shown.sendline("y")
    assert shown.finish() == 0 and len(calls(claude, "plan")) == 1


def test_a_teams_split_can_be_edited_and_a_bad_edit_is_not_taken(project):
    turns = (split(("claude-1",)), step("part 1", {"calc.py": RIGHT}), review())
    codex, claude = both(project, *turns)
    editor = {"EDITOR": "sed -i -e s/nobody/codex-1/ -e s/claude-1/nobody/"}
    shown = terminal(project, "ro", "team", TASK, *SCRIPT, env=editor)
    for answer in "eyey":
        shown.expect(QUESTION)
        shown.sendline(answer)
    assert shown.finish() == 0
    assert calls(codex, "part 1") and not calls(claude, "part 1")


def interrupted(project, max_calls):
    command = ("auto-plan", TASK, *SCRIPT, "--max-calls", max_calls, "--json")
    return project.ro(*command).expect(1).json["id"]


def test_words_given_before_the_build_go_to_its_builder(project):
    codex, claude = both(project, PLAN, BUILD, review())
    project.ro("resume", interrupted(project, "1"), "STEER-MARK too", "--max-calls", "9").expect()
    assert len(claude.calls) == 2 and "STEER-MARK" in calls(claude, "build")[0]["prompt"]
    assert "STEER-MARK" in calls(codex, "review")[0]["prompt"]


@pytest.mark.slow
def test_words_given_after_the_build_are_carried_out_and_reviewed(project):
    codex, claude = both(project, PLAN, BUILD, step("steer", {"more.py": "MORE = 1\n"}), review())
    first = interrupted(project, "2")
    project.ro("resume", first, "STEER-MARK too", "--max-calls", "3").expect(1)
    project.ro("resume", "--max-calls", "9").expect()
    assert len(claude.calls) == 3 and "STEER-MARK" in calls(claude, "steer")[0]["prompt"]
    assert "+MORE = 1" in calls(codex, "review")[-1]["prompt"]
    assert project.read("calc.py") == RIGHT and project.read("more.py")


@pytest.mark.slow
def test_words_after_a_finished_workflow_start_it_again_on_its_result(project):
    _, claude = both(project, BUILD, step("build", {"more.py": "MORE = 1\n"}), review())
    first = project.ro("auto-ralph", TASK, *SCRIPT, "--no-apply", "--json").expect().json["id"]
    assert "ro flow apply" in project.ro("resume", first, "STEER-MARK too").expect(2).err
    project.ro("flow", "apply", first).expect()
    run = project.ro("resume", first, "STEER-MARK too", "--json").expect().json
    told = calls(claude, "build")[1]["prompt"]
    assert run["files"] == ["more.py"] and TASK in told and "STEER-MARK" in told


@pytest.mark.slow
def test_what_failed_must_still_be_proved_after_steering(project):
    cheat = step("build", {"calc.py": BROKEN, "tests/test_add.py": check("add", "True")})
    mend = step("build", {"calc.py": RIGHT, "tests/test_add.py": TEST_ADD})
    both(project, cheat, step("build", {"more.py": ""}), mend, ruling(False), review())
    run = project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1", "--json").expect(1).json
    for words, code in (("please finish", 1), ("mend the test", 0)):
        run = project.ro("resume", run["id"], words, "--json").expect(code).json


@pytest.mark.slow
def test_an_unfixed_attack_is_not_excused_after_steering(project):
    project.commit({"calc.py": FLOORED})
    attacks = [
        step("attack", {f"tests/test_{n}.py": t}) for n, t in enumerate((TEST_ODD, TEST_EVEN))
    ]
    both(project, *attacks, step("defend"))
    first = project.ro("stress", "calc.py", *PYTEST, "--rounds", "1", "--json").expect(1).json
    assert "test_odd" in project.ro("resume", first["id"], "look again").expect(1).err


@pytest.mark.slow
def test_steering_can_overrule_a_frozen_test_by_a_ruling(project):
    floors = {"calc.py": FLOORED, "tests/test_odd.py": TEST_ODD.replace("1.5", "1")}
    turns = (step("spec", {"calc.py": STUB}), step("write tests", {"tests/test_odd.py": TEST_ODD}))
    both(project, *turns, step("build", floors), ruling(True))
    first = project.ro("blind-test", TASK, *PYTEST, "--max-calls", "2", "--json").expect(1).json
    run = (
        project.ro("resume", first["id"], "round down", "--max-calls", "9", "--json").expect().json
    )
    assert [each["ruling"] for each in run["changed_tests"]] == ["allowed"]
