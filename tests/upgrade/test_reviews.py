"""Reviews, findings, plans and the gate's turns that 0.1.0 stored."""

import pytest

from ro import __version__
from tests.chat.hosts import CONTENT, OBJECTS, Chat, gated, let_go
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support.fake import Turn
from tests.upgrade.release import kill_when, losses

pytestmark = pytest.mark.slow

# The title and the line of the finding that ends in each status.
DEFECTS = {
    "open": ("Division by zero when the list is empty", "mean = total / count"),
    "disputed": ("Query is open to SQL injection", "db.run('select ' + name)"),
    "deferred": ("File handle leaks", "data = open(path).read()"),
    "dismissed": ("Last element is skipped", "for i in range(n - 1): use(i)"),
    "withdrawn": ("Compared in variable time", "ok = given == stored"),
    "fixed": ("Errors are swallowed", "with suppress(Exception): save()"),
}
PLAN = "# Mean\n\n1. Divide the sum by the length.\n2. Add a median too.\n"


def statuses(world):
    findings = world.ro("findings", "--all", "--json").expect().json
    return {found["id"]: found["status"] for found in findings}


def test_findings_in_every_status_go_into_the_next_round(world, release):
    world.commit({"README.md": "An app.\n"})
    findings = [finding(title, line) for title, line in DEFECTS.values()]
    code = "\n\n\n\n\n\n".join(line for _, line in DEFECTS.values())
    world.write("app.py", code)
    world.fake("codex", Turn(reply(*findings)), Turn(reply(F5="withdrawn", F6="fixed")))
    world.ro("review").expect(1)
    world.ro("findings", "defer", "F3", "after the release").expect()
    world.ro("findings", "dismiss", "F4", "the last is a sentinel").expect()
    world.write("app.py", code.replace("with suppress(Exception): ", ""))
    world.ro("review").expect(1)
    world.ro("findings", "dispute", "F2", "the name is a constant").expect()
    expected = {f"F{number}": status for number, status in enumerate(DEFECTS, 1)}
    assert statuses(world) == expected

    release.upgrade("findings", "findings --all")

    reworded = findings[3] | {"title": "The last element is skipped"}
    new = finding("A poor name", "more = 1", file="other.py")
    codex = world.fake("codex", Turn(reply(reworded, new, F2="withdrawn")))
    world.write("other.py", "more = 1\n")
    assert world.ro("review", "--json").expect(1).json["round"] == 3
    assert statuses(world) == expected | {"F2": "withdrawn", "F7": "open"}
    [call] = codex.calls
    for words in ("Division by zero", "the name is a constant", "+more = 1"):
        assert words in call["prompt"]
    assert "+mean = total" not in call["prompt"]  # this reviewer has seen it


def test_unchanged_reviews_cost_nothing_and_a_killed_one_is_resumed(world, release):
    world.commit({"README.md": "An app.\n"})
    world.commit({"lib.py": "COMMITTED = 1\n"})
    world.write("app.py", BUGGY)
    codex = world.fake("codex", Turn(reply(), "+COMMITTED"), OBJECTS, CONTENT)
    of_commit = ("review", "--commit", "HEAD", "--adversarial", "the constants")
    world.ro(*of_commit).expect()
    sarif = world.ro("review", "--format", "sarif").expect(1).json
    in_sarif = world.ro("result", "--json").json["id"]
    claude = world.fake("claude", Turn(sleep=600), CONTENT)

    def only_codex_has_answered():
        return claude.calls and "succeeded" in world.ro("result", "--json").out

    panel = ("--provider", "codex,claude", "--fail-on", "critical", "--format", "markdown")
    killed = kill_when(world, only_codex_has_answered, "review", "--commit", "HEAD~", *panel, "WHY")
    assert len(codex.calls) == 3

    release.upgrade("findings --all")

    fingerprints = sarif["runs"][0]["results"][0]["partialFingerprints"]
    fingerprints["primaryLocationLineHash"] = fingerprints["ro/v1"]  # which 0.1.0 did not give
    sarif["runs"][0]["tool"]["driver"]["version"] = __version__  # of the ro that prints it
    assert world.ro("result", in_sarif).expect(1).json["runs"] == sarif["runs"]
    assert world.ro(*of_commit, "--json").expect().json["unchanged"]
    again = world.ro("review", "--json").expect(1).json
    assert again["unchanged"] and again["round"] == 1
    assert len(codex.calls) == 3
    assert world.ro("resume", killed).expect().out.startswith("#")
    assert len(claude.calls) == 2
    assert "+An app." in claude.calls[1]["prompt"] and "WHY" in claude.calls[1]["prompt"]


def test_code_is_held_to_an_approved_plan(world, release):
    world.commit({"app.py": ""})
    file = world.write(world.base / "plan.md", PLAN)
    flaw = finding("An empty list is not handled", "Divide the sum by the length.", file="plan.md")
    world.fake("codex", Turn(reply(flaw)))
    world.ro("plan", "review", file, "the edge cases").expect(1)
    world.ro("findings", "defer", "F1", "next week").expect()
    world.ro("plan", "approve").expect()

    release.upgrade("plan show", "findings --all")

    codex = world.fake("codex", CONTENT)
    assert world.ro("plan", "review", "the edge cases", "--json").expect().json["unchanged"]
    assert not codex.calls
    file.write_text("Do nothing.\n")
    assert world.ro("plan", "show", "--text").expect().out == PLAN
    world.commit({"app.py": MENDED})
    assert world.ro("review", "--plan", "P1", "--json").expect().json["plan"] == "P1"
    [call] = codex.calls
    assert PLAN in call["prompt"] and "+def mean" in call["prompt"]


def test_turns_under_way_end_as_they_would_have(world, release):
    codex = gated(world, Turn(reply(finding()), "+def mean"))
    world.write("mine.py", "FROM_BEFORE = 1\n")
    held = Chat(world, "held").say()
    assert held.edit().stop()["decision"] == "block"
    skipped = Chat(world, "skipped").say().edit("skipped.py", "SKIPPED = 1\n")
    skipped.shell("ro gate skip")
    working = Chat(world, "working").say().edit("edited.py", "EDITED = 1\n")

    status = world.ro("gate", "status", "--json").expect().json
    del status["hosts"]  # asked of the hosts each time, and not stored

    release.upgrade("findings --all")

    assert status["skips"]
    assert not [*losses(status, world.ro("gate", "status", "--json").expect().json, "")]
    codex = world.fake("codex", Turn(reply(F1="fixed"), "max(1, len(items))"), CONTENT)
    assert "chat:claude:skipped" in let_go(skipped.stop())
    assert not codex.calls
    assert "codex reviewed" in let_go(working.stop())
    [call] = codex.calls
    assert "+EDITED" in call["prompt"]
    assert "FROM_BEFORE" not in call["prompt"] and "+def mean" not in call["prompt"]
    assert "1 finding still open" in let_go(held.stop())  # the same code is held only once
    assert "codex reviewed" in let_go(held.edit(content=MENDED).stop())
    assert statuses(world) == {"F1": "fixed"}


def test_an_opinion_that_was_paid_for_is_kept_when_a_consultation_is_resumed(world, release):
    codex = world.fake("codex", Turn("From before the upgrade."))
    claude = world.fake("claude", Turn(sleep=600), Turn("From after it."))

    def only_codex_has_answered():
        return claude.calls and "succeeded" in world.ro("result", "--json").out

    killed = kill_when(
        world, only_codex_has_answered, "consult", "--provider", "codex,claude", "Why?"
    )

    release.upgrade()

    opinions = world.ro("resume", killed, "--json").expect().json["opinions"]
    assert [each["answer"] for each in opinions] == ["From before the upgrade.", "From after it."]
    assert len(codex.calls) == 1
