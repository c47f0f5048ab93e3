"""A task gets the findings and the plan that it names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.review import ledger
from ro.review.findings import ProofTest
from ro.tasks import named_findings
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support.fake import Turn

REVIEW = "# Round"


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        ("fix F2", [2]),
        ("fix f2.", [2]),
        ("F1, `F3` and (F12)", [1, 3, 12]),
        ("fix F1-F3 and F5/F6", [1, 2, 3, 5, 6]),
        ("look at the F2 finding", [2]),
        ("F2を直して", [2]),
        ("fix the F2 and F3 findings", [2, 3]),
        ("fix the F2 problem", [2]),
        ("improve the F1 score", []),
        ("Improve F1", []),
        ("report F1-score, macro F1 and precision/recall/F1", []),
        ("press F5 or Alt+F4; bind F2 key", []),
        ("inline f2 and F1(x) from F3.py and src/F4, with colour #F12", []),
    ],
)
def test_what_reads_as_a_findings_id(words, numbers):
    assert list(named_findings.find_ids(words)) == [f"F{number}" for number in numbers]


@given(st.text("Ff019-./ x"))
def test_any_words_give_only_ids(words):
    assert all(int(each.removeprefix("F")) > 0 for each in named_findings.find_ids(words))


@pytest.mark.slow
def test_a_named_finding_reaches_the_agent_with_its_proof(world):
    world.commit({"app.py": ""})
    world.write("app.py", BUGGY)
    other = finding("The name misleads", "def mean(items):", line_start=1, line_end=1)
    codex = world.fake("codex", Turn(reply(finding(), other), when=REVIEW), Turn())
    world.ro("review").expect(1)
    said = world.ro("fix F2 and F9").expect().err
    sent = codex.calls[-1]["prompt"]
    assert "The name misleads" in sent and "app.py:1" in sent and "Division by zero" not in sent
    assert "gets F2 (open): The name misleads" in said and "no finding F9" in said
    unrelated = world.ro("--dry-run", "fix the F1 score").expect()
    assert "Division by zero" not in unrelated.out and "finding" not in unrelated.err

    test = ProofTest("+assert mean([]) == 0", ["t.py"], ["t.py::t"], "ZeroDivisionError", "pytest")
    proved = ledger.get_finding(world.project, "F1")._replace(proof="confirmed", test=test)
    thread = ledger.find_thread_of_run(world.project, "", ["F1"])
    ledger.save_findings(world.project, thread, [proved])
    shown = world.ro("--dry-run", "fix F1").expect().out
    assert all(part in shown for part in (test.patch, test.failure, "t.py::t"))


@pytest.mark.slow
def test_only_an_approved_plan_is_built_and_its_review_knows_of_it(world):
    world.commit({"app.py": "", "AGENTS.md": ""})
    codex = world.fake("codex", Turn(reply(), when=REVIEW), Turn(write={"app.py": MENDED}))
    mean = world.write(world.base / "mean.md", "# Mean\n\n1. An empty list gives 0.\n")
    later = world.write(world.base / "later.md", "# Median\n\n1. Sort the list.\n")

    def refusal(plan):
        return world.ro("build", "--plan", plan).expect(2).err

    assert "no plan `P1`" in refusal("P1")
    world.ro("plan", "approve", mean).expect()
    world.ro("plan", "approve", "--revoke", "P1").expect()
    assert "not approved" in refusal("P1")
    world.ro("plan", "approve", "P1").expect()
    mean.write_text(mean.read_text() + "2. Round it.\n")
    assert "has changed" in refusal("P1")
    assert not codex.calls and world.ro("history", "--json").expect().json == []

    world.ro("plan", "approve", "P1").expect()
    world.ro("plan", "approve", later).expect()
    world.ro("build", "--plan", "p1").expect()
    assert "2. Round it." in codex.calls[0]["prompt"]
    assert codex.calls[0]["prompt"].endswith("Build plan P1: Mean")
    assert "held to plan P1" in world.ro("review").expect().out
    mean.write_text("Ticked off.\n")
    world.ro("resume", "add a docstring").expect()
