"""`ro switch` and `ro open`, through both real interfaces."""

import time

import pytest

from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.world import wait_for
from tests.switching.windows import READY, Window, set_up_both

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "Zq8x" * 9
PASSWORD = "correct-horse-7731"
LOG = f"{'noise ' * 3000}\n{PASSWORD}\nFAILED test_zebra\n"


def transcripts(world):
    patterns = (".claude/projects/*/*.jsonl", ".codex/sessions/*/*/*/*.jsonl")
    found = [path for pattern in patterns for path in world.home.glob(pattern)]
    return {path: path.read_bytes() for path in found}


def assert_only_grown(before):
    assert before and all(path.read_bytes().startswith(data) for path, data in before.items())


def assert_told(request, *words):
    assert [each for each in words if each not in request] == []
    assert [each for each in (TOKEN, PASSWORD, "hit your") if each in request] == []


@pytest.fixture
def models(world):
    world.commit({"app.py": "", "AGENTS.md": "", ".gitignore": ".env\nlog\n"})
    world.write(".env", f"DB_PASSWORD={PASSWORD}\n")
    world.write("log", LOG)
    return set_up_both(world)


def write(world, name):
    return claude.ToolCall("Write", {"file_path": str(world.project / name), "content": "def g(:"})


def test_from_claude_at_its_limit_to_codex_and_back(world, models):
    claudes, codexs = models
    limit = claude.usage_limit()
    claudes.replies = [claude.ToolCall("Bash", {"command": "cat log"}), write(world, "half.py")]
    claudes.replies += [limit, limit]
    first = Window(world, "claude", f"Build the ZEBRA exporter with {TOKEN}").shows("hit your")
    wait_for(lambda: b"quotaLimits" in b"".join(transcripts(world).values()))  # it is written late
    first.type("anyone there").shows("run `ro switch` in a terminal")
    wait_for(lambda: len(claudes.requests) == 4)
    before = transcripts(world)

    codexs.replies = [codex.Patch("whole.py", "g = 1"), codex.Text(f"OKAPI is done; {PASSWORD}")]
    second = Window(world, "ro", "switch", "finish it, QUAGGA").shows("OKAPI is done")
    assert_told(codexs.requests[0], "ZEBRA", "cat log", "FAILED test_zebra", "half.py", "QUAGGA")
    first.type("hello again").shows("moved to Codex").shows("Edited: whole.py")
    assert len(claudes.requests) == 4

    claudes.replies = [claude.Text("Welcome back.")]
    third = Window(world, "ro", "switch").shows("No model was asked")
    assert len(claudes.requests) == 4
    third.type("and now").shows("Welcome back.")
    original, _, new = claudes.requests[4].partition("<ro-handover>")
    assert "ZEBRA" in original and "ZEBRA" not in new
    assert_told(new, "QUAGGA", "OKAPI", "whole.py")
    assert_only_grown(before)
    second.type("still here").shows("moved to Claude Code").shows("Last said: Welcome back.")
    assert len(codexs.requests) == 2

    world.ro("undo", "--yes").expect()
    assert not (world.project / "whole.py").exists() and world.read("half.py") == "def g(:"


def test_from_codex_at_its_limit_to_claude_and_back(world, models):
    claudes, codexs = models
    limit = codex.usage_limit(int(time.time()) + 3600)
    codexs.replies = [codex.Shell("cat log"), codex.Patch("half.py", "def g(:"), limit, limit]
    first = Window(world, "ro", "open", "--new").shows(READY["codex"])
    first.type(f"Build with {TOKEN} the ZEBRA").shows("hit your")
    first.type("anyone there").shows("run `ro switch` in a terminal")
    wait_for(lambda: b"".join(transcripts(world).values()).count(b"usage_limit_exceeded") == 2)
    before = transcripts(world)

    claudes.replies = [write(world, "whole.py"), claude.Text("OKAPI is done.")]
    first.type("/quit").shows("Go on in Claude Code?").press("y\n")
    first.shows("No model was asked").type("finish it, QUAGGA").shows("OKAPI is done")
    assert_told(claudes.requests[0], "ZEBRA", "cat log", "FAILED test_zebra", "half.py", "QUAGGA")
    assert first.type("/exit").finish() == 0

    codexs.replies = [codex.Text("Welcome back.")]
    second = Window(world, "ro", "switch", "and now").shows("Welcome back.")
    assert "as a first message" not in second.text
    original, _, new = codexs.requests[4].partition("<ro-handover>")
    assert "ZEBRA" in original and "ZEBRA" not in new
    assert_told(new, "QUAGGA", "OKAPI", "whole.py")
    assert_only_grown(before)


@pytest.mark.slow  # Claude Code waits for up to two minutes after the reset
def test_the_left_chat_stays_still_after_its_reset(world, models):
    claudes, codexs = models
    claudes.replies = [claude.usage_limit(8), claude.Text("Back at work.")]
    first = Window(world, "claude", "Build the ZEBRA exporter").shows("automatically")
    codexs.replies = [codex.Text("OKAPI is done.")]
    world.ro("switch").expect()
    first.shows("does not go on by itself", seconds=300)
    assert len(claudes.requests) == 1

    first.type("what now").shows("Last said: OKAPI is done.")
    first.type("what now, then").shows("Back at work.")
    assert_told(claudes.requests[1].partition("<ro-handover>")[2], "OKAPI")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_task_goes_on_in_its_interface(world, name):
    model = dict(zip(("claude", "codex"), set_up_both(world, install=False), strict=True))[name]
    world.ro("Build the ZEBRA exporter", "--provider", name).expect()
    window = Window(world, "ro", "open").shows("Nothing more to do.").shows(READY[name])
    window.type("steer left").shows("Nothing more to do.")
    wait_for(lambda: len(model.requests) == 2)
    assert "ZEBRA" in model.requests[1] and "steer left" in model.requests[1]
    assert name == "claude" or "require_escalated" in model.requests[1].partition("more to do")[2]
    assert world.ro("switch", "--dry-run", "--json").expect().json["chat"].startswith(name)


def test_a_format_that_is_not_known_gets_the_story_as_a_first_message(world, models):
    claudes, _ = models
    world.write("private.txt", "NOT-FOR-THE-MODEL")
    world.run("codex", "exec", "-", input="Build the ZEBRA, and skip @private.txt").expect()
    world.write(world.home / ".claude/projects/elsewhere/new.jsonl", '{"version": 99}\n')
    Window(world, "ro", "switch").shows("as a first message, because").shows("Nothing more to do")
    wait_for(lambda: claudes.requests)
    assert "ZEBRA" in claudes.requests[0] and "NOT-FOR-THE-MODEL" not in claudes.requests[0]


def test_without_a_terminal_there_and_back_while_codex_holds_its_thread(world, models):
    claudes, codexs = models
    Window(world, "codex", "Build the ZEBRA exporter").shows("Nothing more to do.")
    claudes.replies = [claude.Text("OKAPI is done.")]
    world.ro("switch", "finish it").expect()
    assert_told(claudes.requests[0], "ZEBRA", "finish it")
    world.ro("switch", "and now").expect()
    assert_told(codexs.requests[-1], "ZEBRA", "OKAPI", "and now")
    world.ro("switch", "once more").expect()
    original, _, new = claudes.requests[-1].rpartition("<ro-handover>")
    assert "OKAPI is done" in original and "and now" in new and "once more" in new
