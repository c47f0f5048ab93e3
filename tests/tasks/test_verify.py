"""When the configured check runs, and what the user reads after a repair."""

import pytest

from tests.support.fake import Turn

REPAIR = Turn("I set x to 2.", when="The check failed", write={"app.py": "x = 2\n"})


@pytest.fixture(autouse=True)
def failing_check(world):
    world.commit({"AGENTS.md": "", "app.py": "x = 1\n"})
    world.configure("verify: grep -q 'x = 2' app.py\n")


@pytest.mark.parametrize("options", [[], ["--background", "--wait"]])
def test_a_question_does_not_turn_into_an_edit(world, options):
    codex = world.fake("codex", REPAIR, Turn("It is a counter."))
    done = world.ro("what does x mean?", "--json", *options).expect()
    assert (done.json["answer"], done.json["changed_files"], done.json["steps"]) == (
        "It is a counter.",
        [],
        [],
    )
    assert "verify" not in done.json and done.json["verify_skipped"] == "grep -q 'x = 2' app.py"
    assert "verify: not run" in done.err
    (call,) = codex.calls
    assert "If the task has you change files, this command" in call["prompt"]


@pytest.mark.parametrize(
    ("args", "edits"),
    [(["--verify", "grep -q 'x = 2' app.py"], {}), (["build"], {}), ([], {"b.py": ""})],
)
def test_the_check_runs_when_typed_when_building_and_after_an_edit(world, args, edits):
    world.fake("codex", REPAIR, Turn(write=edits))
    assert world.ro(*args, "a task", "--json").expect().json["verify"]["passed"]
    assert world.read("app.py") == "x = 2\n"


@pytest.mark.slow
def test_carrying_on_is_no_way_round_a_failed_check_but_a_question_about_it_is_answered(world):
    world.fake("codex", Turn(write={"app.py": "x = 3\n"}), Turn("Nothing to add."))
    world.ro("set x").expect(1)
    for _ in range(2):
        assert not world.ro("resume", "--json").expect(1).json["verify"]["passed"]
    assert "verify" not in world.ro("resume", "why does it fail?", "--json").expect().json


def test_the_first_answer_comes_with_the_last_everywhere(world):
    failed = Turn("A wrong turn.", when="The check failed", write={"app.py": "x = 4\n"})
    world.fake("codex", failed, REPAIR, Turn("I added b.", write={"b.py": ""}))
    whole = "I added b.\n\n**After the check failed:**\n\nI set x to 2."
    assert world.ro("add b").expect().out == world.ro("result").out == f"{whole}\n"
    assert world.ro("result", "--json").json["answer"] == whole
    world.ro("report", "--output", world.base / "page.html").expect()
    page = world.read(world.base / "page.html")
    assert "I added b." in page and "I set x to 2." in page
