"""pipeline, auto-plan, auto-ralph and auto-validate: when their loops go on, and when they end."""

import pytest

from tests.support.fake import Turn
from tests.workflows.sample import (
    BROKEN,
    CALC,
    FLOORED,
    PYTEST,
    REVIEW,
    RIGHT,
    SCRIPT,
    TASK,
    TEST_ODD,
    WRONG,
    both,
    calls,
    copies_left,
    finding,
    kept,
    paired_review,
    review,
    step,
)  # fmt: skip

PLAN = step("plan", answer="PLAN-MARK")
FLOORS = finding("return n // 2")


@pytest.mark.slow
def test_pipeline_repairs_reviews_both_ways_and_gives_a_small_fix_to_codex(project):
    claude = project.fake(
        "claude", PLAN, step("build", {"calc.py": BROKEN}), step("fix", {"calc.py": FLOORED})
    )
    codex = project.fake(
        "codex", review(FLOORS), review(FLOORS), review(F1="fixed"), step("fix", {"calc.py": RIGHT})
    )
    run = project.ro("pipeline", TASK, *PYTEST, "--json").expect().json
    assert project.read("calc.py") == RIGHT and run["changed_files"] == ["calc.py"]
    assert "PLAN-MARK" in calls(claude, "build")[0]["prompt"]
    assert "test_add: assert -1 == 3" in calls(claude, "fix")[0]["prompt"]
    assert sorted("is adversarial" in call["prompt"] for call in calls(codex, "review")) == [
        False,
        False,
        True,
    ]
    assert [(found["id"], found["status"]) for found in run["findings"]] == [("F1", "fixed")]
    assert (run["cross_model"], run["calls"], copies_left(project)) == (True, 7, [])
    project.ro("undo", "--yes").expect()
    assert project.git("status", "--porcelain") == ""


def test_a_fix_across_files_goes_to_the_builder(project):
    files = {f"{name}.py": f"{name} = 1 / 0\n" for name in "abc"}
    found = [
        finding(code.strip(), f"{path} cannot load", 1, file=path) for path, code in files.items()
    ]
    claude = project.fake(
        "claude", PLAN, step("build", files), step("fix", dict.fromkeys(files, "pass\n"))
    )
    project.fake("codex", review(*found), review(F1="fixed", F2="fixed", F3="fixed"))
    done = project.ro("auto-plan", TASK).expect()
    assert len(calls(claude, "fix")) == 1 and "done, but untested" in done.out


def test_a_low_finding_ends_the_loop_at_once(project):
    codex, _ = both(
        project, PLAN, step("build", {"calc.py": FLOORED}), review(FLOORS | {"severity": "low"})
    )
    assert "Fix later" in project.ro("auto-plan", TASK).expect().out
    assert len(codex.calls) == 1


@pytest.mark.slow
def test_new_findings_in_one_place_stop_the_loop_and_are_named(project):
    bodies = [f"return n * {factor}" for factor in (3, 5, 7)]
    versions = [{"calc.py": RIGHT.replace("return n / 2", body)} for body in bodies]
    project.fake("claude", step("build", versions[0]))
    titles = ("Triples its input", "Overflow for huge values", "Sign is lost")
    reviews = [
        review(finding(bodies[at], titles[at]), **({f"F{at}": "fixed"} if at else {}))
        for at in range(3)
    ]
    codex = project.fake("codex", *reviews, *(step("fix", version) for version in versions[1:]))
    run = project.ro("auto-ralph", TASK, *SCRIPT, "--json").expect(1).json
    assert len(calls(codex, "review")) == 3
    assert (
        "in a row found fault with calc.py:6" in run["answer"]
        and "Blocking findings are open" in run["error"]
    )


@pytest.mark.slow
def test_rounds_that_fix_what_they_are_given_are_no_stall(project):
    def faulty(*names):
        return {f"{name}.py": f"{name} = 1 / 0\n" for name in names}

    def found(*names):
        return [
            finding(f"{name} = 1 / 0", f"{name} cannot load", 1, file=f"{name}.py")
            for name in names
        ]

    def fixed(*numbers):
        return {f"F{number}": "fixed" for number in numbers}

    fixes = [
        step("fix", faulty(*"def"), shell="rm [abc].py"),
        step("fix", faulty("g"), shell="rm [def].py"),
    ]
    project.fake("claude", step("build", faulty(*"abc")), *fixes)
    reviews = [
        review(*found(*"abc")),
        review(*found(*"def"), **fixed(1, 2, 3)),
        review(*found("g"), **fixed(4, 5, 6)),
    ]
    project.fake("codex", *reviews, review(**fixed(7)), step("fix", {"g.py": "g = 1\n"}))
    assert len(project.ro("auto-ralph", TASK, *SCRIPT, "--json").expect().json["reviews"]) == 4


@pytest.mark.parametrize(
    ("ruling", "code", "status"), [("open", 1, "open"), ("withdrawn", 0, "withdrawn")]
)
def test_a_dispute_is_for_the_reviewer_to_settle(project, ruling, code, status):
    objection = step("fix", answer="**DISPUTE F1:** whole numbers were asked for")
    codex, _ = both(
        project,
        PLAN,
        step("build", {"calc.py": FLOORED}),
        review(FLOORS),
        review(F1=ruling),
        objection,
    )
    run = project.ro("auto-plan", TASK, "--cycles", "2", "--json").expect(code).json
    assert "whole numbers were asked for" in calls(codex, "review")[1]["prompt"]
    assert run["findings"][0]["status"] == status


def test_a_limit_during_the_fix_changes_no_finding_and_resume_goes_on_from_there(project):
    both(
        project,
        PLAN,
        step("build", {"calc.py": FLOORED}),
        review(FLOORS),
        step("fix", fail="limit"),
    )
    run = project.ro("auto-plan", TASK, "--json").expect(1).json
    assert run["findings"][0]["status"] == "open" and f"ro resume {run['id']}" in run["error"]
    assert project.read("calc.py") == CALC and "n // 2" in kept(run)
    codex, claude = both(project, step("fix", {"calc.py": RIGHT}), review(F1="fixed"))
    project.ro("resume").expect()
    assert len(codex.calls + claude.calls) == 2 and project.read("calc.py") == RIGHT


def test_a_review_that_could_not_be_had_is_no_success(project):
    both(project, PLAN, step("build", {"calc.py": RIGHT}), Turn("Looks fine to me.", ""))
    assert "incomplete" in project.ro("auto-plan", TASK, "--json").expect(3).json["error"]
    both(project, review())
    project.ro("resume").expect()
    assert project.read("calc.py") == RIGHT


def test_ralph_stops_at_its_limit_while_tests_fail_whatever_the_builder_claims(project):
    fixes = [
        step("fix", {"calc.py": f"{BROKEN}# {number}\n"}, "All tests pass.") for number in range(9)
    ]
    _, claude = both(project, step("build", {"calc.py": BROKEN}, "All tests pass."), *fixes)
    run = project.ro("auto-ralph", TASK, *SCRIPT, "--json").expect(1).json
    assert len(claude.calls) == 5 and "Tests fail" in run["error"]
    assert any("could not be told apart" in note for note in run["notes"])


def test_a_repair_that_changes_nothing_ends_the_loop(project):
    codex, claude = both(project, PLAN, step("build", {"calc.py": BROKEN}), step("fix"))
    assert "no progress" in project.ro("pipeline", TASK, *SCRIPT).expect(1).out
    assert (len(calls(claude, "fix")), codex.calls) == (1, [])


def test_a_builder_that_changes_nothing_has_failed(project):
    both(project, PLAN, step("build", answer="I could not."))
    done = project.ro("auto-plan", TASK).expect(1)
    assert "changed nothing" in done.err and "I could not." in done.out


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "code"), [((), 1), (("--allow-old-failures",), 0)])
def test_an_old_failure_is_known_as_such_and_excused_only_on_request(project, flags, code):
    project.commit({"tests/test_odd.py": TEST_ODD})
    both(project, step("build", {"calc.py": WRONG}), step("fix"), review())
    done = project.ro("auto-ralph", TASK, *PYTEST, *flags).expect(code)
    assert "before the work" in done.out.partition("## Notes")[2] and "test_odd" in done.out


@pytest.mark.slow
def test_validate_sorts_the_findings_and_changes_nothing_without_fix(project):
    project.write("calc.py", FLOORED)
    later = finding("return a + b", "add lacks a docstring", 2, severity="low")
    codex, _ = both(
        project,
        review(FLOORS),
        review(later),
        review(F1="fixed", F2="fixed"),
        step("fix", {"calc.py": RIGHT}),
    )
    now, _, rest = project.ro("auto-validate", "FOCUS-MARK").expect(1).out.partition("## Fix later")
    assert "half is wrong" in now.partition("## Fix now")[2] and "docstring" in rest
    assert ["FOCUS-MARK" in call["prompt"] for call in codex.calls] == [True, True]
    assert project.read("calc.py") == FLOORED
    project.ro("auto-validate", "FOCUS-MARK", "--fix").expect()
    assert project.read("calc.py") == RIGHT


def test_validate_with_nothing_to_review_says_so(project):
    codex, _ = both(project)
    assert "nothing to review" in project.ro("auto-validate").expect().out and not codex.calls


def test_the_reviewer_is_the_other_family_unless_the_user_chose(project):
    turns = PLAN, step("build", {"calc.py": RIGHT}), review()
    for settings, reviewer in (("builder: codex", "claude"), ("reviewer: claude", "claude")):
        both(project, *turns)
        project.configure(f"roles:\n  {settings}\n")
        assert project.ro("auto-plan", TASK, "--no-apply", "--json").expect().json["reviews"][0][
            "reviewers"
        ] == [reviewer]


@pytest.mark.slow
def test_max_calls_bounds_the_whole_with_its_reviews_and_resumes(project):
    codex, claude = both(project, PLAN, step("build", {"calc.py": RIGHT}), review())
    assert (
        "limit of 3 model calls"
        in project.ro("pipeline", TASK, *SCRIPT, "--max-calls", "3").expect(1).err
    )
    assert "--max-calls N` continues it" in project.ro("resume").expect(1).err
    assert len(codex.calls + claude.calls) == 3
    assert project.ro("resume", "--max-calls", "4", "--json").expect().json["calls"] == 4
    assert [REVIEW in call["prompt"] for call in claude.calls + codex.calls] == [
        False,
        False,
        True,
        True,
    ]


def test_resuming_by_the_first_id_again_repeats_nothing(project):
    codex, claude = both(project, PLAN, step("build", {"calc.py": RIGHT}), review())
    first = project.ro("auto-plan", TASK, "--max-calls", "1", "--json").expect(1).json["id"]
    project.ro("resume", first, "--max-calls", "2").expect(1)
    project.ro("resume", first, "--max-calls", "3").expect()
    assert "nothing left to do" in project.ro("resume", first).expect(2).err
    assert len(codex.calls + claude.calls) == 3


def test_a_workflow_that_ended_in_failure_is_not_applied_again_by_resume(project):
    both(project, step("build", {"calc.py": BROKEN}))
    failed = project.ro("auto-ralph", TASK, *SCRIPT, "--cycles", "1").expect(1)
    assert (
        "Tests fail: exit code 1." in failed.err and "[tests] before the work: passed" in failed.err
    )
    project.ro("undo", "--yes").expect()
    assert (
        "took all its steps" in project.ro("resume").expect(2).err
        and project.read("calc.py") == CALC
    )


def test_a_refusal_to_start_prints_no_report(project):
    both(project, review())
    refused = project.ro("auto-ralph", TASK, "--verify", "no-such-runner").expect(2)
    assert refused.out == "" and "no-such-runner: not found" in refused.err


def test_validate_runs_both_reviews_at_once(project):
    project.write("calc.py", RIGHT)
    both(project, paired_review(project))
    project.ro("auto-validate", "--timeout", "30s").expect()


def test_a_family_that_checks_its_own_work_is_not_cross_model(project):
    project.fake("claude", PLAN, Turn(fail="limit"))
    project.fake("codex", step("build", {"calc.py": RIGHT}), review())
    assert (
        "not cross-model: codex both built and checked"
        in project.ro("auto-plan", TASK).expect().out
    )


def test_validate_does_not_call_the_failures_of_the_work_in_hand_old(project):
    project.write("calc.py", BROKEN)
    both(project, review())
    assert (
        "Tests fail: `tests.test_add::test_add`."
        in project.ro("auto-validate", *PYTEST).expect(1).err
    )


def open_findings(project):
    return [found["id"] for found in project.ro("findings", "--json").expect().json]


def test_a_workflows_findings_are_listed_only_while_its_work_is_in_the_project(project):
    both(project, PLAN, step("build", {"calc.py": FLOORED}), review(FLOORS))
    project.ro("auto-plan", TASK, "--cycles", "1", "--no-apply").expect(1)
    assert open_findings(project) == []
    project.ro("flow", "apply").expect()
    assert open_findings(project) == ["F1"]
    project.ro("undo", "--yes").expect()
    assert open_findings(project) == []


def test_a_plain_review_closes_what_a_workflow_left_open(project):
    both(project, PLAN, step("build", {"calc.py": FLOORED}), review(FLOORS))
    project.ro("auto-plan", TASK, "--cycles", "1").expect(1)
    project.write("calc.py", f"{FLOORED}\n\n# It rounds down on purpose.\n")
    both(project, review(F1="fixed"))
    run = project.ro("review", "--json").expect().json
    assert [(found["id"], found["status"]) for found in run["findings"]] == [("F1", "fixed")]
    assert open_findings(project) == []
