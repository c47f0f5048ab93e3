"""Tasks, consultations, trust and cool-downs that 0.1.0 stored."""

import pytest

from tests.support.fake import Turn
from tests.support.state import outcomes
from tests.upgrade.release import kill_when

pytestmark = pytest.mark.slow

SECRET_WORDS = 'Seed the database with password="demo1234"'


def run_id(world, *args, code=0):
    return world.ro(*args, "--json").expect(code).json["id"]


def test_tasks_are_continued(world, release):
    world.commit({"app.py": ""})
    codex = world.fake("codex", Turn("Herded.", write={"zebra.txt": "1\n"}), Turn("Counted."))
    run_id(world, "herd the zebras", "--provider", "codex", "--model", "big", "--effort", "low")
    followed_up = run_id(world, "resume", "count them")
    session = codex.calls[0]["session"]
    check = ("--verify", "echo CHECK-MARK; test -e fixed", "--retries", "1")
    failed = run_id(world, "fix it", *check, code=1)
    world.fake("codex", Turn(fail="context"))
    with_secret = run_id(world, SECRET_WORDS, code=3)
    codex = world.fake("codex", Turn(sleep=600))
    killed = kill_when(world, lambda: codex.calls, "analyze", "count the lions")

    release.upgrade("history zebras", "history --status failed", "history --totals")

    codex = world.fake("codex")
    world.ro("resume", followed_up, "now name them").expect()
    [call] = codex.calls
    assert call["session"] == session
    assert "big" in call["argv"] and 'model_reasoning_effort="low"' in call["argv"]

    codex = world.fake("codex")
    assert "CHECK-MARK" in world.ro("resume", failed, "try again", "--json").expect(1).out
    assert len(codex.calls) == 2  # the one repair that it was allowed

    assert world.ro("resume", killed, "--json").expect().json["access"] == "read"

    # Another provider has no conversation to continue, so it is told the stored one.
    claude = world.fake("claude")
    world.ro("resume", followed_up, "and feed them", "--provider", "claude").expect()
    for words in ("herd the zebras", "count them", "Counted."):
        assert words in claude.calls[0]["prompt"]

    claude = world.fake("claude")
    assert "again" in world.ro("resume", with_secret, "--provider", "claude").expect(2).err
    world.ro("resume", with_secret, SECRET_WORDS, "--provider", "claude").expect()
    [call] = claude.calls
    assert SECRET_WORDS in call["prompt"]


def test_tasks_and_undos_are_undone(world, release):
    world.commit({"edited.txt": "old\n", "deleted.txt": "old\n", "run.sh": ""})
    world.ro("init").expect()  # or the first task would
    world.write("edited.txt", "mine, not committed\n")
    start = world.git("status", "--porcelain")
    changes = "rm deleted.txt; chmod +x run.sh; echo new > 'née 1.txt'"
    world.fake(
        "codex",
        Turn(write={"edited.txt": "theirs\n"}, shell=changes),
        Turn(write={"regretted.txt": "back again\n"}),
    )
    task = run_id(world, "change things")
    run_id(world, "add a file")
    undo = run_id(world, "undo", "--yes")
    patch = world.ro("result", task, "--diff").expect().out

    release.upgrade(f"undo {task} --dry-run")

    assert world.ro("result", task, "--diff").expect().out == patch
    world.ro("undo", "--yes").expect()  # steps past the task that is undone already
    assert world.git("status", "--porcelain") == start
    assert world.read("edited.txt") == "mine, not committed\n"
    world.ro("undo", undo, "--yes").expect()
    assert world.read("regretted.txt") == "back again\n"


def test_a_consultation_is_resumed_on_the_code_that_it_was_asked_about(world, release):
    world.write("app.py", "BEFORE = 1\n")
    codex = world.fake("codex", Turn("One view."))
    claude = world.fake("claude", Turn("Another view."), Turn(sleep=600), Turn("A late view."))
    panel = ("consult", "--provider", "codex,claude")
    world.ro(*panel, "--path", "app.py", "Is it fast?").expect()

    def only_codex_has_answered():
        if len(codex.calls) < 2 or len(claude.calls) < 2:
            return False
        return "succeeded" in world.ro("result", "--json").out

    killed = kill_when(world, only_codex_has_answered, *panel, "Is it right?")

    release.upgrade()

    world.write("app.py", "AFTER = 1\n")
    answer = world.ro("resume", killed).expect().out
    assert "One view." in answer and "A late view." in answer
    assert (len(codex.calls), len(claude.calls)) == (2, 3)
    assert "BEFORE" in claude.calls[2]["prompt"] and "Is it right?" in claude.calls[2]["prompt"]


def test_trust_and_a_cool_down_hold(world, release):
    world.commit({".ro/config.yaml": "verify: touch verified\n"})
    world.ro("trust", "--yes").expect()
    codex = world.fake("codex", Turn(fail="limit"))
    world.fake("claude", Turn(write={"a.txt": ""}), Turn(write={"b.txt": ""}))
    assert outcomes(world.ro("add a", "--json").expect()) == [("codex", "limit"), ("claude", "ok")]
    (world.project / "verified").unlink()

    release.upgrade("trust --dry-run")

    world.ro("add b").expect()
    assert len(codex.calls) == 1
    assert (world.project / "verified").exists()
