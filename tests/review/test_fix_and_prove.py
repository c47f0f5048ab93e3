"""`ro review --prove` and `ro review --fix`."""

import json

import pytest

from ro.proving.prover import is_same_failure
from tests.chat.hosts import Chat, gated
from tests.report.reading import report
from tests.support.fake import Turn
from tests.support.world import wait_for
from tests.workflows.sample import (
    BROKEN,
    CALC,
    FLOORED,
    PYTEST,
    RIGHT,
    SCRIPT,
    TEST_EVEN,
    TEST_ODD,
    calls,
    check,
    copies_left,
    finding,
    python_project,
    review,
    ruling,
    step,
)

FLOORS = finding("return n // 2", "half drops the remainder")
NO_BUG = finding("def half(n):", "An even number gives a wrong result", line=5)
PROOF = {"tests/test_proof.py": TEST_ODD}


@pytest.fixture
def project(world):
    python_project(world)
    world.write("calc.py", FLOORED)
    return world


def prove(finding_id, write=None, answer="done"):
    return Turn(answer, f"DISPUTE {finding_id}: <evidence>", write or {})


def ro_review(project, *args, code):
    return project.ro("review", "--json", *args).expect(code).json


def states(run):
    return {each["id"]: (each["status"], each["proof"]) for each in run["findings"]}


@pytest.mark.slow
def test_a_confirmed_findings_test_decides_in_every_later_review(project):
    project.fake(
        "codex",
        review(FLOORS, NO_BUG),
        review(F1="fixed", F2="withdrawn"),
        review(F1="fixed"),
        review(F1="open"),
        review(),
    )
    claude = project.fake(
        "claude",
        prove("F1", PROOF | {"calc.py": RIGHT}),
        prove("F2", {"tests/test_proof.py": TEST_EVEN}),
    )
    result = project.ro("review", "--prove", *PYTEST).expect(1)
    assert "Proving F1, F2 may take 3 model calls" in result.err
    assert "confirmed by a test" in result.out and "calc.half(3) == 1.5" in result.out
    assert "Not confirmed: its test passes." in result.out
    assert project.read("calc.py") == FLOORED and not copies_left(project)
    run = project.ro("result", "--json").json
    assert states(run) == {"F1": ("open", "confirmed"), "F2": ("open", "untested")}
    assert all(each["blocking"] for each in run["findings"]) and len(claude.calls) == 2

    # Neither the reviewer's word nor a weakened copy of the test closes it.
    project.ro("flow", "apply", run["id"], "F1").expect(0)
    assert project.read("tests/test_proof.py") == TEST_ODD
    project.write("tests/test_proof.py", check("odd", "True"))
    assert states(ro_review(project, code=1))["F1"] == ("open", "confirmed")

    project.write("calc.py", FLOORED.replace("half", "halve"))
    first = ro_review(project, code=1)["findings"][0]
    assert first["status"] == "open" and "does not load" in first["test"]["fault"]

    project.write("calc.py", RIGHT)
    assert states(ro_review(project, code=0))["F1"] == ("fixed", "confirmed")

    project.write("calc.py", FLOORED)
    first = ro_review(project, code=1)["findings"][0]
    assert (first["id"], first["status"], first["regression"]) == ("F1", "open", True)


@pytest.mark.slow
def test_the_gate_and_a_workflow_go_by_the_test_too(world):
    gated(world, review(FLOORS), review(F1="fixed"))
    python_project(world)
    # Its name and its line endings must survive being a patch.
    test = {"tests/test_é x.py": TEST_ODD.replace("\n", "\r\n")}
    world.fake("claude", prove("F1", test), review(F1="fixed"))
    chat = Chat(world).say().edit("calc.py", FLOORED)
    chat.ro("review", "--prove", *PYTEST).expect(1)
    assert chat.edit("calc.py", FLOORED + "# fixed\n").stop()["decision"] == "block"
    world.write("calc.py", RIGHT)
    run = world.ro("auto-validate", "--json").expect(0).json
    assert states(run) == {"F1": ("fixed", "confirmed")}
    assert run["findings"][0]["decisions"][-1]["by"] == "its test"


@pytest.mark.parametrize(
    ("status", "proof", "code"), [("withdrawn", "refuted", 0), ("open", "untested", 1)]
)
def test_the_reviewer_rules_on_a_refutation(project, status, proof, code):
    codex = project.fake("codex", review(NO_BUG), review(F1=status))
    project.fake("claude", prove("F1", answer="DISPUTE F1:\nI ran it.\n\nEVIDENCE-MARK"))
    run = ro_review(project, "--prove", *PYTEST, code=code)
    assert states(run) == {"F1": (status, proof)} and run["follow_up"]["calls"] == 3
    assert "EVIDENCE-MARK" in codex.calls[1]["prompt"]


@pytest.mark.slow
def test_a_test_that_shows_nothing_of_the_change_confirms_nothing(project):
    project.commit({"calc.py": FLOORED + "\n\ndef one():\n    return 1\n"})
    project.commit({"calc.py": FLOORED + "\n\ndef uno():\n    return 1\n", ".env": "KEY=k\n"})
    project.write("calc.py", RIGHT)  # the commit is what is proved
    titles = ("Remainder lost", "No third", "Slow import", "Callers of one break")
    project.fake("codex", review(*(finding("def uno():", title, line=9) for title in titles)))
    claude = project.fake(
        "claude",
        prove("F1", PROOF),
        prove("F2", {"tests/test_proof.py": check("third", "calc.third(3) == 1")}),
        prove("F3"),
        prove("F4", {"tests/test_proof.py": check("one", "calc.one() == 1")}),
    )
    run = ro_review(project, "--commit", "HEAD", "--prove", *PYTEST, code=1)
    notes = [each["proof_note"].partition(" (")[0] for each in run["findings"]]
    assert notes == [
        "its test fails in the same way on the base",
        "its test uses what is not there",
        "no test was written",
        "",
    ]
    assert [each["proof"] for each in run["findings"]] == [*["untested"] * 3, "confirmed"]
    assert "(claude: done)" in run["findings"][2]["proof_note"]
    for call in claude.calls:
        assert "KEY=k" not in call["prompt"] and "[masked:" not in call["prompt"]
        assert "From a commit message" in call["prompt"]


@pytest.mark.slow
def test_a_test_that_could_never_decide_confirms_nothing(project):
    titles = ("Remainder lost", "Slow import", "Token refused", "Order varies")
    project.fake("codex", review(*(finding("return n // 2", title) for title in titles)))
    token = "ghp_" + "aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5"
    varying = "False, __import__('os').urandom(20).hex('-').replace('-', 'x')"
    project.fake(
        "claude",
        prove("F1", PROOF | {"calc.py": RIGHT}),
        prove("F2", {"tests/test_proof.py": check("never", "calc.half(3) == 7"), "calc.py": RIGHT}),
        prove("F3", {"tests/test_proof.py": check("token", f"calc.half(3) == '{token}'")}),
        prove("F4", {"tests/test_proof.py": check("varying", varying)}),
    )
    run = ro_review(project, "--prove", *PYTEST, code=1)
    assert [each["proof_note"].partition(" (")[0] for each in run["findings"]] == [
        "",
        "its test fails even with the agent's own fix",
        "its test holds what looks like a secret",
        "its test fails on the base too, and its message differs from run to run",
    ]
    assert not run["follow_up"]["notes"] and project.read("calc.py") == FLOORED


@pytest.mark.slow
def test_the_author_fixes_in_one_run_that_can_be_undone(project):
    project.write("calc.py", CALC)
    codex = project.fake("codex", Turn("done", "add half", {"calc.py": FLOORED}))
    project.ro("--provider", "codex", "add half").expect(0)
    project.fake("claude", review(FLOORS), review(F1="fixed"))
    codex = project.fake("codex", step("fix", {"calc.py": BROKEN}), step("fix", {"calc.py": RIGHT}))
    run = ro_review(project, "--fix", "--provider", "claude", *PYTEST, code=0)
    assert states(run) == {"F1": ("fixed", "untested")} and project.read("calc.py") == RIGHT
    assert "test_add" in calls(codex, "fix")[1]["prompt"]
    assert run["follow_up"]["fix"] == {
        "providers": ["codex"],
        "files": ["calc.py"],
        "applied": True,
        "tested": "1 passed",
        "reviewed": True,
        "changed_tests": [],
        "excused_tests": [],
    }
    assert (run["provider"], run["cross_model"]) == ("codex", True)
    assert "F1" not in project.ro("findings").out
    project.ro("undo", "--yes").expect(0)
    assert project.read("calc.py") == FLOORED

    # The finding is back with its code, whatever else has changed.
    project.write("other.py", "x = 1\n")
    assert "half drops the remainder" in project.ro("findings").out
    project.fake("claude", review())
    assert states(ro_review(project, "--provider", "claude", code=1))["F1"][0] == "open"


@pytest.mark.slow
def test_a_finding_whose_fix_was_undone_can_be_dismissed(project):
    project.fake("codex", review(FLOORS), review(F1="fixed"))
    project.fake("claude", step("fix", {"calc.py": RIGHT}))
    ro_review(project, "--fix", *SCRIPT, code=0)
    assert "is fixed" in project.ro("findings", "dismiss", "F1", "It is meant.").expect(2).err
    project.ro("undo", "--yes").expect()
    project.ro("findings", "dismiss", "F1", "It is meant.").expect()
    assert "half drops the remainder" not in project.ro("findings").out


def test_findings_says_when_the_reviewed_change_is_gone(project):
    project.fake("codex", review(FLOORS))
    ro_review(project, code=1)
    gone = "no longer in your files"
    assert gone not in project.ro("findings").expect().out
    project.write("calc.py", RIGHT)
    assert gone not in project.ro("findings").expect().out
    project.git("checkout", "calc.py")
    assert gone in project.ro("findings").expect().out


def test_a_proof_that_joins_an_existing_test_file_is_not_called_missing(project):
    project.commit({"calc.py": CALC, "tests/test_old.py": TEST_EVEN})
    project.write("calc.py", FLOORED)
    project.fake("codex", review(FLOORS))
    project.fake("claude", prove("F1", {"tests/test_old.py": TEST_EVEN + TEST_ODD}))
    (found,) = ro_review(project, "--prove", *SCRIPT, code=1)["findings"]
    assert found["proof_note"].startswith("no test was written in a file of its own (")


@pytest.mark.slow
def test_a_fix_that_only_convinces_the_reviewer_fails(project):
    project.fake("codex", review(FLOORS), review(F1="fixed"))
    claude = project.fake(
        "claude",
        prove("F1", PROOF),
        step("fix", {"calc.py": FLOORED + "# fixed\n"}),
        step("fix", {"calc.py": FLOORED + "# really\n"}),
    )
    run = ro_review(project, "--fix", "--prove", *PYTEST, code=1)
    assert states(run) == {"F1": ("open", "confirmed")}
    assert "Blocking findings are open: `F1`" in run["error"] and len(claude.calls) == 3
    assert "calc.half(3) == 1.5" in calls(claude, "fix")[0]["prompt"]


@pytest.mark.slow
def test_a_run_that_met_its_limit_is_resumed_without_paying_twice(project):
    codex = project.fake("codex", review(FLOORS), review())
    claude = project.fake("claude", prove("F1", PROOF), step("fix", {"calc.py": RIGHT}))
    args = ("--fix", "--prove", "--max-calls", "3", "--background", "--wait", *PYTEST)
    run = ro_review(project, *args, code=1)
    assert "limit of 3 model calls" in run["error"] and project.read("calc.py") == FLOORED
    assert {patch["name"] for patch in run["follow_up"]["patches"]} == {"result", "f1"}
    assert "half drops the remainder" in project.ro("findings").out  # its test has passed there

    run = project.ro("resume", "--max-calls", "4", "--json").expect(0).json
    assert states(run) == {"F1": ("fixed", "confirmed")} and project.read("calc.py") == RIGHT
    assert (len(codex.calls), len(claude.calls)) == (2, 2)
    project.ro("report", run["id"], "--output", "page.html").expect(0)
    assert "calc.half(3) == 1.5" in project.read("page.html")


@pytest.mark.slow
def test_a_fix_outside_the_paths_is_reviewed(project):
    codex = project.fake("codex", review(FLOORS), review(F1="fixed"))
    project.fake("claude", step("fix", {"calc.py": RIGHT, "other.py": "OTHER_MARK = 1\n"}))
    ro_review(project, "--fix", "--path", "calc.py", *SCRIPT, code=0)
    assert "OTHER_MARK" in codex.calls[1]["prompt"]


@pytest.mark.slow
def test_a_fix_cannot_get_by_with_a_weakened_test(project):
    cheat = {"calc.py": BROKEN, "tests/test_add.py": check("add", "True")}
    project.fake("codex", review(FLOORS), ruling(False))
    project.fake("claude", step("fix", cheat))
    run = ro_review(project, "--fix", *PYTEST, code=1)
    assert "does not call for the change" in run["error"]
    assert "test_add`; ruling: refused" in run["follow_up"]["notes"][-1]
    assert "alters 1 existing test, and a ruling says" in report(project).text("opening")


@pytest.mark.slow
def test_a_fix_that_takes_the_change_back_is_only_kept(project):
    project.fake("codex", review(FLOORS))
    project.fake("claude", step("fix", {"calc.py": CALC}))
    run = ro_review(project, "--fix", *SCRIPT, code=1)
    assert "takes the whole change back" in run["error"] and project.read("calc.py") == FLOORED
    assert "took all its steps" in project.ro("resume", run["id"]).expect(2).err


@pytest.mark.slow
def test_a_cancelled_proof_keeps_the_review_and_leaves_nothing(project):
    begun = project.base / "begun"
    project.fake("codex", review(FLOORS))
    project.fake("claude", Turn(shell=f"touch {begun}; sleep 600"))
    run_id = ro_review(project, "--prove", "--background", *SCRIPT, code=0)["id"]
    wait_for(begun.exists)
    project.ro("cancel", run_id).expect(0)
    run = project.ro("result", run_id, "--json").json
    assert (run["status"], states(run)) == ("cancelled", {"F1": ("open", "untested")})
    assert not copies_left(project)


@pytest.mark.slow
def test_a_pull_request_that_is_not_checked_out_runs_nothing_unconfined(project):
    base = project.git("rev-parse", "HEAD").strip()
    project.git("switch", "-qc", "theirs")
    project.commit({"calc.py": FLOORED})
    head = project.git("rev-parse", "HEAD").strip()
    project.git("switch", "-q", "-")
    facts = {"baseRefOid": base, "headRefOid": head, "url": "https://example.invalid/o/r/pull/7"}
    project.program("gh", f"echo '{json.dumps(facts)}'")
    codex = project.fake("codex", review(FLOORS))
    project.fake("claude", prove("F1", PROOF))
    args = ("--pr", "7", "--prove", *PYTEST)
    project.ro("config", "set", "setup", "true").expect(0)
    assert "outside the sandbox" in project.ro("review", *args).expect(2).err and not codex.calls
    run = ro_review(project, *args, "--access", "full", code=1)
    assert states(run) == {"F1": ("open", "confirmed")} and project.read("calc.py") == CALC


def test_a_clean_review_runs_no_test_and_changes_nothing(project):
    project.fake("codex", review())
    run = ro_review(project, "--fix", "--prove", "--verify", "exit 1", code=0)
    assert run["follow_up"]["calls"] == 1 and not run["changed_files"]


def test_what_cannot_be_done_is_refused_before_any_call(project):
    codex = project.fake("codex", review())
    preview = project.ro("review", "--prove", "--fix", "--dry-run").expect(0).out
    assert "one call to prove each" in preview and "At most 40 model calls" in preview
    project.commit({"calc.py": RIGHT})
    project.write("calc.py", FLOORED)
    refusals = {
        ("--prove",): "there is no test command",
        ("--fix", "--staged"): "--fix stages nothing",
        ("--fix", "--commit", "HEAD"): "differ from commit",
        ("--prove", "--access", "read"): "`access` is read",
        ("--fix", "--post", "--pr", "1"): "does not go with --post",
        ("--edit-tests",): "only with --fix",
    }
    for args, message in refusals.items():
        assert message in project.ro("review", *args).expect(2).err
    assert not codex.calls


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("<A at 0x7f01> is None", "<A at 0x7fe2> is None", True),
        ("calc.go:12: took 1.5ms", "calc.go:14: took 12ms", True),
        ("No file /tmp/pytest-1/a", "No file /tmp/pytest-2/a", True),
        ("assert 1 == 1.5", "assert 3 == 1.5", False),
        ("KeyError: 'a'", "TypeError: 'a'", False),
    ],
)
def test_failures_are_compared_without_what_varies_by_run(first, second, is_same):
    assert is_same_failure(first, second) is is_same
