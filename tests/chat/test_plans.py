"""Plans: their review, their approval, and the code that is held to them."""

import json

import pytest

from tests.chat.hosts import CONTENT, Chat
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support.fake import Turn

PLAN = "# Mean\n\n1. Divide the sum by the length.\n2. Add a median too.\n"
FLAW = finding("An empty list is not handled", "Divide the sum by the length.", file="plan.md")
MISSING = finding("The median is missing", "Add a median too.")
HELD = "## The approved plan"


@pytest.fixture
def file(world):
    world.commit({"app.py": ""})
    return world.write(world.base / "my plan.md", PLAN)


def test_rounds_and_decisions(world, file):
    codex = world.fake("codex", Turn(reply(FLAW, MISSING)), Turn(reply(F1="fixed")))
    first = world.ro("plan", "review", file, "it's", "risky", "--json").expect(1).json
    assert (first["kind"], first["plan"], first["findings"][0]["blocking"]) == ("plan", "P1", True)
    assert "it's risky" in codex.calls[0]["prompt"]
    file.write_bytes(b"\xef\xbb\xbf\r\n" + PLAN.replace("\n", "\r\n").encode())
    assert world.ro("plan", "review", "it's risky", "--json").expect(1).json["unchanged"]
    world.ro("findings", "defer", "F2", "next week").expect()
    file.write_text(f"{PLAN}3. An empty list gives 0.\n")
    assert "It has changed since" in world.ro("plan", "show").expect().out
    assert "Round 2 of plan P1: clean" in world.ro("plan", "review").expect().out
    assert (
        "An empty list gives 0" in codex.calls[1]["prompt"] and "### F1" in codex.calls[1]["prompt"]
    )
    shown = world.ro("plan", "show").expect().out
    assert all(
        words in shown
        for words in (
            "Not approved",
            "1: findings. Round 2: clean",
            "Deferred by person: next week",
        )
    )


@pytest.mark.slow
def test_code_is_held_to_the_approved_text_until_that_is_met(world, file):
    codex = world.fake(
        "codex", Turn(reply(MISSING), when=HELD), Turn(reply(F1="fixed"), when=HELD), CONTENT
    )
    world.ro("plan", "approve", file, env={"RO_DEPTH": "1"}).expect(2)
    assert "no complete review" in world.ro("plan", "approve", file).expect().out
    file.write_text("Do nothing.\n")
    world.ro("plan", "review").expect()
    file.unlink()
    world.write("app.py", BUGGY)
    held = world.ro("review").expect(1)
    assert "held to plan P1" in held.out and "ended with blocking findings" in held.err
    assert " blocking " in world.ro("history").out.splitlines()[0]
    assert PLAN in codex.calls[1]["prompt"] and "Do nothing" not in codex.calls[1]["prompt"]
    assert world.ro("plan", "show", "--text").out == PLAN
    world.write("app.py", f"{MENDED}def median(items): ...\n")
    assert world.ro("review", "--json").expect().json["plan"] == "P1"
    world.commit()
    world.write("later.py", "x = 1\n")
    assert world.ro("review", "--json").expect().json["plan"] is None
    world.ro("chat", "impl").expect()
    assert HELD in codex.calls[-1]["prompt"] and "+def median" in codex.calls[-1]["prompt"]
    world.ro("plan", "approve", "--revoke").expect()
    world.ro("chat", "impl").expect(2)


@pytest.mark.slow
def test_a_plan_follows_its_work_to_a_branch_and_no_further(world, file):
    world.fake("codex", CONTENT)
    world.ro("plan", "approve", file).expect()

    def held_to(*args):
        return world.ro("review", "--json", *args).expect().json["plan"]

    world.git("switch", "-qc", "mean")
    world.commit({"app.py": BUGGY})
    assert (held_to(), held_to("--plan", "none")) == ("P1", None)
    world.git("switch", "-qc", "other", "main")
    world.write("b.py", "x = 1\n")
    assert (held_to(), held_to("--plan", "p1")) == (None, "P1")


@pytest.mark.slow
def test_each_chat_has_its_own_plan(world, file):
    codex, claude = world.fake("codex", CONTENT), world.fake("claude", CONTENT)
    first, second, third = Chat(world, "a"), Chat(world, "b", "codex"), Chat(world, "c")
    world.write(world.home / ".claude/plans/newest.md", "Somebody else's plan.\n")
    world.write(
        world.home / ".claude/projects/p/a.jsonl",
        json.dumps({"attachment": {"planFilePath": str(file)}}),
    )
    world.write(
        world.home / ".claude/projects/p/c.jsonl",
        json.dumps({"text": json.dumps({"planFilePath": str(file)})}),
    )
    first.ro("chat", "plan", input="the tests").expect()
    second.ro("plan", "review", input="# Sum\nAdd them up.\n").expect()
    assert "Add a median" in codex.calls[0]["prompt"] and "Add them up" in claude.calls[0]["prompt"]
    assert "no plan here" in third.ro("plan", "review").expect(2).err
    third.ro("plan", "approve").expect(2)
    assert "Several chats" in world.ro("plan", "approve").expect(2).err
    assert "by chat:claude:a" in first.ro("chat", "plan", input="approve").expect().out
    world.ro("plan", "approve", "P2").expect()
    world.write("app.py", BUGGY)
    assert [
        chat.ro("review", "--json").expect().json["plan"] for chat in (first, second, third)
    ] == ["P1", "P2", None]
    assert "Not checked against a plan" in world.ro("review").expect().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no plan file"),
        (" \n", "is empty"),
        ("plan".encode("utf-16"), "not UTF-8"),
        ("x" * 400_001, "400 KB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_plan_is_refused(world, content, cause):
    if content is not None:
        world.write("plan.md", content)
    assert cause in world.ro("plan", "review", "plan.md").expect(2).err


@pytest.mark.parametrize("name", ["docs/plna", "~nobody-here/plan.md"])
def test_a_mistyped_name_is_not_taken_for_a_focus(world, name):
    world.ro("plan", "approve", world.write("docs/plan", "Do it.\n")).expect()
    assert "no plan file" in world.ro("plan", "review", name).expect(2).err
    assert "no plan ``" in world.ro("plan", "approve", "").expect(2).err


def test_all_means_every_provider_for_a_plan_too(world, file):
    world.fake("codex", CONTENT)
    world.fake("claude", CONTENT)
    assert (
        world.ro("plan", "review", file, "--provider", "all", "--json").expect().json["provider"]
        == "codex,claude"
    )


def test_a_large_plan_is_reviewed_whole_and_an_outage_is_no_review(world, file):
    codex = world.fake("codex", CONTENT)
    world.ro(
        "plan", "review", "-", input="".join(f"{n}. A step of the plan.\n" for n in range(9000))
    ).expect()
    assert "8999. A step" in "".join(call["prompt"] for call in codex.calls)
    world.fake("codex", Turn(fail="limit"))
    assert world.ro("plan", "review", file, "--json").expect(3).json["outcome"] == "incomplete"
    assert not world.ro("plan", "show", "--json").json["reviewed"]


def test_findings_name_the_plans_own_file_and_line(world, file):
    as_sent = FLAW | {"file": "PLAN-UNDER-REVIEW.md"}
    world.fake("codex", Turn(reply(as_sent)))
    inside = world.write("docs/plan.md", f"\r\n\r\n{PLAN}")
    for plan, place in ((file, f"{file}:3"), (inside, "docs/plan.md:5")):
        done = world.ro("plan", "review", plan).expect(1)
        shown, closing = done.out, done.err
        assert "ended with blocking findings" in closing and "succeeded" not in closing
        assert f"  {place}" in shown and "PLAN-UNDER-REVIEW" not in shown
