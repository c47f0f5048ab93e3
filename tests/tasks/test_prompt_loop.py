"""The prompt loop's options, shell commands and questions."""

import pytest

from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.fake import Turn
from tests.support.terminal import terminal


def enter(loop, line, expected):
    loop.expect("ro>")
    loop.sendline(line)
    loop.expect(expected)


@pytest.mark.slow
def test_a_question_is_answered_on_another_provider_and_clear_forgets_it(world):
    first = world.codex(codex.Text("Which ZEBRA do you mean?"), codex.Text("Afresh."))
    second = world.claude(claude.Text("The striped one it is."))
    with terminal(world, "ro") as loop:
        enter(loop, "analyze the OKAPI", "Which ZEBRA")
        enter(loop, "--provider claude analyze it's the striped one", "striped one it is")
        enter(loop, "/clear", "fresh conversation")
        enter(loop, "analyze something else", "Afresh")
        enter(loop, "/exit", "exit")
        assert loop.finish() == 0
    asked, afresh = ("".join(request.texts()) for request in first.requests)
    assert "question" in asked and "nobody can answer" not in asked
    assert "OKAPI" not in afresh
    told = str(second.requests[0].body["messages"])
    assert "OKAPI" in told and "Which ZEBRA" in told and "--provider" not in told

    world.ro("resume", "and now?").expect()
    assert "nobody can answer" in first.requests[-1].texts("user")[-1]


def test_the_check_and_the_commit_wait_for_the_answer_to_a_question(world):
    world.commit()
    turns = Turn("Which name?\n\n1. a\n2. b"), Turn(write={"a": "x"}), Turn("Add a")
    fake = world.fake("codex", *turns)
    with terminal(world, "ro") as loop:
        enter(loop, "build --commit --verify 'test -e a' add the file", "Your answer keeps")
        assert len(fake.calls) == 1
        enter(loop, "/help", "Type a task")
        enter(loop, "the first", "(?s)verify: passed.*Committed")
    assert world.git("show", "--format=%s", "--name-only") == "Add a\n\na\n"


def test_options_hold_for_their_line_or_from_then_on(world):
    codex, claude = world.fake("codex"), world.fake("claude")
    with terminal(world, "ro", "--provider", "codex", "--model", "big") as loop:
        enter(loop, "build --access read --verify 'test 1' it's --json text", "verify: passed")
        enter(loop, "go on", "succeeded")
        enter(loop, "--provider claude one", "succeeded")
        enter(loop, "--dry-run two", "project_root")
        enter(loop, "explain --access full", "Put options first")
        enter(loop, "--provider nobody", "nobody.*codex")
        enter(loop, "--commit", "needs a task")
        enter(loop, "--provider=claude", "From now on")
        enter(loop, "-- --odd words", "succeeded")
        enter(loop, "--provider codex history", "tokens in")
    narrowed, plain = codex.calls
    assert "read-only" in narrowed["argv"] and narrowed["prompt"].endswith("it's --json text")
    assert "read-only" not in plain["argv"] and "big" in " ".join(plain["argv"])
    assert [call["prompt"].split("\n")[-1] for call in claude.calls] == ["one", "--odd words"]
    assert "big" not in " ".join(claude.calls[0]["argv"])


def test_a_shell_command_has_the_terminal_and_reaches_no_model(world):
    codex = world.fake("codex")
    with terminal(world, "ro") as loop:
        enter(loop, '!echo "ready $((6 * 7))"; read name; echo "$name" > name; exit 4', "ready 42")
        loop.sendline("QUAGGA")
        loop.expect("Exit code 4")
        enter(loop, '!echo "waiting $((1 + 1))"; read never', "waiting 2")
        loop.sendintr()
        enter(loop, "!", "Put a command")
        enter(loop, "go on", "succeeded")
    assert world.read("name") == "QUAGGA\n"
    assert len(codex.calls) == 1 and "QUAGGA" not in codex.calls[0]["prompt"]
