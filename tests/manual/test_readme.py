"""The README's commands run, and print what it shows."""

import json
import re
import time

import pytest

from tests.manual.test_pages import blocks
from tests.review import replies
from tests.support import installers
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.state import sql
from tests.support.terminal import terminal
from tests.support.world import REPO
from tests.switching.transcripts import ClaudeChat

checkout = installers.checkout
README = REPO / "README.md"
TEST = "from stats import mean\n\n\ndef test_empty():\n    assert mean([]) == 0\n"


def assert_shown(printed, shown):
    """Compare all but ids and durations. A line of three dots stands for any lines."""

    def steady(lines):
        return re.sub(r"\b[0-9a-f]{8}\b|\b[\d.]+ s\b", "", "".join(f"{line}\n" for line in lines))

    pattern = "(.*\n)+".join(map(re.escape, steady(shown).split("...\n")))
    assert re.fullmatch(pattern, steady(printed.splitlines())), printed


def run_example(world, index, code=0):
    command, *shown = blocks(README, "console")[index]
    printed = world.run("sh", "-c", f"{command.removeprefix('$ ')} 2>&1").expect(code).out
    assert_shown(printed, shown)


@pytest.fixture
def new_machine(world, checkout):
    installers.use(world, "uv")
    world.env["PATH"] += f":{world.home}/.local/bin"


def test_installing_and_daily_use(world, checkout, new_machine):
    (install, test_command), _, everyday = blocks(README, "sh")
    assert test_command.startswith("tests/run ")  # which is running now
    world.write("AGENTS.md", "")
    world.commit({".gitignore": "__pycache__\n", "stats.py": replies.BUGGY, "test_stats.py": TEST})
    world.codex(
        codex.Text("It computes means."), codex.NO_QUOTA, codex.Text(json.dumps(replies.reply()))
    )
    path = str(world.project / "stats.py")
    edit = (
        claude.ToolCall("Read", {"file_path": path}),
        claude.ToolCall("Write", {"file_path": path, "content": replies.MENDED}),
    )
    world.claude(*edit, claude.Text("`mean([])` divided by zero. It now returns 0."))

    assert world.run("sh", "-c", f"'{checkout}'/{install}").expect().out == "It computes means.\n"
    run_example(world, 2)
    sql(world, "DELETE FROM cooldowns")
    for line in everyday:
        world.run("sh", "-c", line).expect()
    assert world.read("stats.py") == replies.BUGGY and "cents" in world.read("memory/decisions.md")


def test_installing_without_a_clone(world, checkout, new_machine):
    world.fake("claude")
    url = installers.make_repository(world, checkout).as_uri()
    world.run("sh", "-ec", "\n".join(blocks(README, "sh")[1]), env={"URL": url}).expect()
    assert (world.home / ".claude/CLAUDE.md").exists()


def test_moving_a_chat(world):
    world.commit({"stats.py": replies.BUGGY})
    world.codex(codex.Text("ok"), settings=f'projects."{world.project}".trust_level = "trusted"')
    world.ro("install", "--host", "codex,claude").expect()
    chat = ClaudeChat(world).ask("Add a median").say("I will begin with a test.")
    chat.run("pytest", "1 failed").hit_limit(time.time() + 3600)
    command, *shown = blocks(README, "console")[0]
    with terminal(world, *command.split()[1:]) as screen:
        screen.expect("\x1b")  # Codex's own interface begins
        assert_shown(screen.before, shown)


def test_a_proved_finding(world):
    world.commit({".gitignore": "__pycache__\n", "stats.py": replies.MENDED})
    world.commit(
        {"test_import.py": "import stats\n\n\ndef test_import():\n    assert stats.mean\n"}
    )
    world.write("stats.py", replies.BUGGY)
    found = replies.finding(
        "mean([]) divides by zero",
        file="stats.py",
        body="An empty list used to give 0, and now raises.",
        recommendation="Return 0 for an empty list.",
    )
    world.codex(codex.Text(json.dumps(replies.reply(found, summary="A guard was removed."))))
    proof = claude.ToolCall("Write", {"file_path": "test_mean.py", "content": TEST})
    world.claude(proof, claude.Text("I wrote a test."))
    run_example(world, 1, code=1)
