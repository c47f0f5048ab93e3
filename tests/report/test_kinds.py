"""Every kind of run, in every state."""

import shutil

import pytest

from ro.snapshots import gc
from tests.chat.hosts import CONTENT, Chat, gated
from tests.github.stand_in import GitHub
from tests.report import scenes
from tests.report.reading import report
from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn
from tests.support.world import wait_for
from tests.workflows import sample

EVEN = {"tests/test_even.py": sample.TEST_EVEN}


def test_a_task_with_a_fallback(world):
    page = report(world, *scenes.task(world))
    assert page.text("opening") == (
        "claude did this task. codex was tried first but had reached its usage limit, so claude "
        "took over. The change was applied to the project. The check echo 4 passed passed. "
        "ro did not review the finished change in this run."
    )
    assert "codex usage limit" in page.text("timeline")
    assert "claude in place of codex answered" in page.text(
        "timeline"
    ) and "1,000 in, 50 out" in page.text("timeline")
    assert "8 - return subtotal - discount 8 + return max(subtotal" in page.text("changes")
    assert "NOTES.txt → NOTES.md renamed" in page.text("changes")
    assert "echo 4 passed passed" in page.text("tests")
    assert "    return <b>subtotal - discount</b>" in page.html
    assert "<strong>never goes below zero</strong>" in page.html
    world.fake("claude")
    world.ro("Explain the cart").expect()
    assert "claude did this task. codex was not asked, because" in report(world).text("opening")


def test_a_review_is_as_it_was_and_says_what_happened_since(world):
    scenes.review(world)
    world.ro("findings", "dismiss", "F3", "never empty").expect()
    page = report(world)
    assert "1 blocking finding" in page.text() and "Succeeded" not in page.text()
    assert "12 › return total(items) / len(items)" in page.text(
        "card-F3"
    ) and "now dismissed" in page.text("card-F3")
    assert "total negative open fixed" in page.text("rounds") and "query open open" in page.text(
        "rounds"
    )
    assert "len(items) medium F3 The average" in page.text("changes")
    assert "The reviewer, codex, confirmed the fix: I checked." in page.text("card-F1")
    assert "old code" in page.text("card-F1") and "old code" not in page.text("card-F2")
    assert "uv.lock left out of the review" in page.text("changes")
    assert "Left out of the review by rule: uv.lock." in page.text("opening")
    first = report(world, world.ro("history", "--json").json[1]["id"])
    assert (
        "2 blocking findings" in first.text()
        and "Round 2" not in first.text()
        and "quantize" not in first.text()
    )


def test_a_review_of_unchanged_code_still_has_its_rounds(world):
    scenes.review(world)
    assert world.ro("review", "--json").json["unchanged"]
    assert "open fixed" in report(world).text("rounds")


def test_a_review_shows_its_own_rounds_change_after_unkept_snapshots_are_gone(world, monkeypatch):
    world.commit({"app.py": "first = 1\n"})
    world.fake("codex", Turn(reply()))
    world.write("app.py", "second = 2\n")
    world.ro("review").expect()
    world.commit()
    world.write("app.py", "third = 3\n")
    world.ro("review").expect()
    world.write("app.py", "")
    monkeypatch.setattr(gc, "GRACE_SECONDS", 0)
    gc.prune_snapshots(3600, 2**30)
    shown = report(world).text("changes")
    assert "second = 2" in shown and "third = 3" in shown and "first = 1" not in shown


@pytest.mark.slow
def test_only_a_complete_review_is_clean(world):
    world.commit()
    world.fake("codex", Turn(reply(finding(), reviewed=False)), Turn(fail="quota"))
    world.ro("review").expect()
    assert "Nothing to review" in report(world).text()
    world.ro("review", "--base", "nowhere").expect(2)
    assert "Failed" in report(world).text()
    world.write("app.py", BUGGY)
    world.ro("review")
    page = report(world)
    assert "Incomplete" in page.text() and "Not reviewed: 1 file app.py" in page.text("findings")
    assert "Not reviewed: app.py." in page.text("opening")
    assert "app.py not reviewed" in page.text("changes")
    world.write("app.py", "x = 1\n")
    world.fake("claude", Turn(reply()))
    world.ro("review", "--fresh", "--provider", "claude").expect()
    assert "Clean" in report(world).text()


def test_a_plan_review(world):
    page = report(world, *scenes.plan(world))
    assert "1 blocking finding" in page.text() and "4 › 2. Drop the float column" in page.text(
        "card-F1"
    )
    assert "Prices in cents Add a column" in page.text("plan")


def test_a_consultation(world):
    page = report(world, *scenes.consult(world))
    assert 'codex JSON{ "use": "Decimal"' in page.text(
        "answer"
    ) and "claude Use whole cents." in page.text("answer")


def test_a_consultation_shows_its_whole_question(world):
    world.fake("codex", Turn("Yes."))
    world.commit()
    world.ro("consult", f"Is this safe?\n{'Some context. ' * 100}\nAnd on a retry?").expect()
    assert "And on a retry?" in report(world).text()


@pytest.mark.slow
def test_a_race_has_each_racers_code_and_the_matrix(world):
    page = report(world, *scenes.race(world))
    for said in (
        "codex-1 won the race, because its code did best when the racers' tests were run",
        "The change was not applied",
        "The cost is partial: codex reported none.",
    ):
        assert said in page.text("opening")
    assert "Cost not reported" in page.text("usage") and "at least $0.02" in page.text()
    race = page.text("race-1")
    assert "codex-1 pass 1/1 pass 1/1 pass claude-1 pass 0/1 pass 1/1 pass" in race
    assert (
        race.index("codex-1 winner")
        < race.index("n / 2")
        < race.index("claude-1 place 2")
        < race.index("n // 2")
    )
    assert "this run did not apply it" in page.text("changes")
    world.ro("flow", "apply", "claude-1").expect()
    assert "n // 2" in report(world).text("changes")
    applying, raced = (run["id"] for run in world.ro("history", "--json").json)
    said = f"Run {applying} has since applied the patch claude-1."
    assert said in report(world, raced).text("opening")
    world.ro("undo", "--yes").expect()
    assert "has since applied" not in report(world, raced).text("opening")


@pytest.mark.slow
def test_a_forge_has_its_plan_attacks_and_tests(world):
    page = report(world, *scenes.forge(world))
    assert "PLAN-MARK" in page.text("plan") and "SPEC-MARK" in page.text("plan")
    attacks = page.text("attacks")
    assert "Round 1 1 fault found and fixed A1 tests/test_odd.py written by codex fixed" in attacks
    assert "Round 2 no new test was written" in attacks
    assert "failed, as intended" in page.text("tests") and "in a repeat" in page.text("timeline")
    assert 'class="tag bad"' not in page.html
    assert "assert 1 == 1.5" in page.text("tests") and "tests: attack 1.1 1 failed" in page.text(
        "timeline"
    )
    assert "Applied to the project" in page.text("changes") and str(world.home) not in page.html


@pytest.mark.slow
def test_an_attack_that_still_fails_at_the_end_is_a_failure(world):
    sample.python_project(world, {"calc.py": sample.FLOORED})
    attack = sample.step("attack", {"tests/test_odd.py": sample.TEST_ODD})
    sample.both(world, attack, sample.step("defend"), sample.review())
    world.ro("stress", "calc.py", "--rounds", "1", *sample.PYTEST).expect(1)
    page = report(world)
    assert "Round 1 1 fault found, 1 not fixed" in page.text("attacks")
    assert "Attacks are not fixed: A1." in page.text("opening")
    assert "Attacks with new tests: 1 fault found, 1 not fixed." in page.text("opening")
    assert "tests, with attacks 1: 1 failed\n" in world.ro("status").out
    assert '<span class="tag bad">1 passed, 1 failed</span>' in page.html
    assert '<span class="tag bad">1 failed</span>' in page.html


@pytest.mark.slow
def test_a_proved_and_fixed_finding(world):
    page = report(world, *scenes.fixed(world))
    assert page.text("opening").startswith(
        "codex reviewed this change. The fix by claude was applied to the project."
    )
    for said in ("confirmed by a test", "had failed with assert 1 == 1.5", "By its test", "+def"):
        assert said in page.text("card-F1")
    assert "- return n // 2 6 + return n / 2" in page.text("fix")
    assert "+ def half(n):" in page.text("changes")
    assert "test of F1 1 failed, as intended" in page.text("timeline")
    assert 'class="bar bad"' not in page.html
    status = world.ro("status").out
    assert "ran       tests, test of F1: 1 failed, as intended\n" in status
    assert "succeeded tests" not in status


def test_a_fix_that_was_interrupted_is_shown_as_not_applied(world):
    sample.python_project(world)
    world.write("calc.py", sample.FLOORED)
    world.fake("codex", sample.review(sample.finding("return n // 2")), Turn(fail="quota"))
    world.fake(
        "claude", Turn(when=sample.REVIEW, fail="quota"), Turn(write={"calc.py": sample.RIGHT})
    )
    world.ro("review", "--fix", *sample.SCRIPT).expect(1)
    page = report(world)
    assert "The fix by claude was not applied" in page.text("opening")
    assert "+ return n / 2" in page.text("fix")


@pytest.mark.slow
def test_a_changed_test_with_its_ruling_and_a_commit(world):
    page = report(world, *scenes.changed_test(world))
    commit = world.git("rev-parse", "HEAD").strip()[:8]
    assert page.text("opening").startswith("codex did this task.")
    assert "alters 1 existing test" in page.text("opening") and commit in page.text("opening")
    assert "test_add called for by the task" in page.text("changed-tests")
    assert "asks for subtraction" in page.text("changed-tests")
    assert f"On main {commit} Make add subtract" in page.text("commit")
    task = world.ro("status", "--json").json["id"]
    world.ro("undo", "--yes").expect()
    assert "undone, which leaves the commit as it is" in report(world, task).text("opening")


@pytest.mark.slow
def test_a_refused_change_to_a_test_is_not_committed(world):
    sample.python_project(world, {"AGENTS.md": ""})
    world.fake("codex", Turn(write={"calc.py": sample.BROKEN, "tests/test_add.py": ""} | EVEN))
    world.fake("claude", sample.ruling(False))
    world.ro("Add half", *sample.PYTEST, "--commit").expect(1)
    page = report(world)
    assert "does not call for that" in page.text("opening") and "made none" in page.text("opening")
    assert "not called for by the task It is gone" in page.text("changed-tests")


@pytest.mark.slow
def test_a_review_says_whether_it_was_posted(world):
    world.commit()
    world.git("switch", "--quiet", "--create", "feature")
    github = GitHub(world)
    github.push({"app.py": BUGGY})
    world.fake("codex", Turn(reply(finding())))
    world.ro("review", "--pr", "7", "--post").expect(1)
    page = report(world)
    assert "The review is on the pull request." in page.text("opening")
    assert any("/pull/7" in link for link in page.links)


def test_a_switch_is_named_and_its_chat_stays_out(world):
    page = report(world, *scenes.switched(world))
    assert "a chat that was switched from Claude Code. codex did this" in page.text("opening")
    assert "PRIVATE-CHAT" not in page.html
    assert "· switch · codex" in report(world, "--all").text("runs")


def test_a_chats_turn(world):
    gated(world, CONTENT)
    Chat(world).say().edit("app.py", "x = 1\n").stop()
    turn = next(run for run in world.ro("history", "--json").json if run["kind"] == "chat")
    page = report(world, turn["id"])
    assert "Claude Code made this change in a chat" in page.text("opening")
    assert "+ x = 1" in page.text("changes") and "Succeeded" not in page.text()


@pytest.mark.slow
def test_a_team_that_was_cut_short_and_resumed(world):
    sample.python_project(world)
    split, built = sample.split(("claude-1",)), sample.step("", {"calc.py": sample.RIGHT})
    found = sample.review(sample.finding("return n / 2", severity="low"))
    world.fake("claude", split, built, Turn(when=sample.REVIEW, fail="context"), found)
    world.ro(
        "team",
        sample.TASK,
        *sample.SCRIPT,
        "--provider",
        "claude",
        "--workers",
        "1:claude",
        "--yes",
    ).expect(3)
    page = report(world)
    assert "title 1 claude merged" in page.text(
        "parts"
    ) and "The review is incomplete" in page.text("findings")
    assert "It stopped before its last step." in page.text("opening")
    assert "claude found the prompt too long." in page.text("opening")
    world.ro("resume").expect()
    page = report(world)
    assert "half is wrong" in page.text("findings") and "only claude took part" in page.text()
    assert "This continues run" in page.text("opening")
    assert "cost leave out the earlier runs" in page.text("opening")
    assert "split" in page.text("earlier") and "split" not in page.text("timeline")


@pytest.mark.slow
def test_a_task_that_is_going_then_cancelled_resumed_and_undone(world):
    world.fake(
        "codex",
        Turn(write={"a.txt": "half\n"}, shell="sleep 600"),
        Turn("Finished.", write={"a.txt": "all\n"}),
    )
    first = world.ro("write a.txt\nwith care", "--background", "--json").expect().json["id"]
    wait_for((world.project / "a.txt").exists)
    page = report(world)
    assert "codex running" in page.text("timeline") and "is still going" in page.text("changes")
    assert "still going, with codex at work" in page.text("opening")
    world.ro("cancel").expect()
    page = report(world)
    assert "cancelled while codex worked on it. What had been changed" in page.text("opening")
    assert (
        "Cancelled" in page.text()
        and "+ half" in page.text("changes")
        and "with care" in page.text("request")
    )
    second = world.ro("resume", "--json").expect().json["id"]
    page = report(world)
    assert first in page.text("earlier") and "- half 1 + all" in page.text("changes")
    world.ro("undo", "--yes").expect()
    assert "- all 1 + half" in report(world).text("changes")
    assert "has since been undone" in report(world, second).text()


def test_a_failed_check_is_shown_with_its_output_and_repairs(world):
    world.fake("codex")
    world.ro("auto", "task", "--verify", "echo BROKEN-$((1 + 1)); exit 1").expect(1)
    page = report(world)
    assert "the run failed" in page.text("opening") and "did not pass" in page.text("opening")
    assert (
        "Failed" in page.text()
        and "BROKEN-2" in page.text("tests")
        and "repair codex" in page.text("timeline")
    )


def test_without_its_snapshots_or_its_project_a_run_keeps_the_rest(world):
    scenes.task(world)
    run_id = world.ro("status", "--json").json["id"]
    shutil.rmtree(world.project)
    assert "quantize" in report(world, run_id, cwd=world.home).text("changes")
    gc.prune_snapshots(0, 0)
    page = report(world, run_id, cwd=world.home)
    assert "snapshot is gone" in page.text("changes") and "cart.py" in page.text("changes")
    assert "whole cents" in page.text("answer") and not world.project.exists()


@pytest.mark.slow
def test_the_project(world):
    assert "None yet" in report(world, "--all").text("runs")
    page = report(world, *scenes.project(world))
    assert "F2" in page.text("findings") and "F1" not in page.text("findings")
    assert (
        "Cost $0.01 codex Calls 2 answered, 1 failed Tokens 200 in, 40 out Cached 40%"
        in page.text("usage")
    )
    assert "Failed No provider could answer. codex was out of quota." in page.text("runs")
    assert "The cost is partial: codex reported none." in page.text()
    assert "codex Unavailable until" in page.text("quota")
    assert all(word in page.text("runs") for word in ("Undone", "Failed", "2 blocking findings"))
    assert report(world, "--all", env={"CODEX_THREAD_ID": "other"}).text("runs") == page.text(
        "runs"
    )
