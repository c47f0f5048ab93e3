"""What happens on a real terminal: the prompt loop, questions and rendering."""

import pytest

from tests.support.fake import Turn
from tests.support.terminal import terminal
from tests.support.world import wait_for


def test_the_loop_continues_the_conversation_and_quotes_are_text(world):
    codex = world.fake("codex", Turn(when="slowly", sleep=600), Turn(answer="answered"))
    first = "it's \"odd\" \\n; don't"
    with terminal(world, "ro") as loop:
        for line, expected in (
            (first, "succeeded"),
            ("review how we log", "succeeded"),
            ("history", "tokens in"),
        ):
            loop.expect("ro>")
            loop.sendline(line)
            loop.expect(expected)
        loop.expect("ro>")
        loop.sendline("slowly")
        wait_for(lambda: len(codex.calls) == 3)
        loop.sendintr()
        loop.expect("Cancelled")
        loop.expect("ro>")
        loop.sendline("new")
        loop.sendline("analyze afresh")
        loop.expect("succeeded")
        loop.expect("ro>")
        loop.sendline("exit")
        assert loop.finish() == 0
    one, two, _, fresh = codex.calls
    assert one["prompt"].endswith(first) and one["session"] == two["session"] != fresh["session"]
    assert (
        "Project type" in one["prompt"]
        and "Project type" not in two["prompt"]
        and "read-only" in fresh["argv"]
    )
    assert "review how we log" in (world.state_dir / "prompt-history").read_text()


def test_the_loop_takes_one_word_as_a_turn_and_gives_its_provider_to_commands(world):
    codex, claude = world.fake("codex"), world.fake("claude")
    lines = {
        "continue": "succeeded",
        "ro diff": "No command",
        "report 3 bugs": "succeeded",
        "consult --timeout 1m why?": "succeeded",
    }
    with terminal(world, "ro-claude") as loop:
        for line, expected in lines.items():
            loop.expect("ro>")
            loop.sendline(line)
            loop.expect(expected)
    assert [call["prompt"].split("\n")[-1] for call in claude.calls[:2]] == [
        "continue",
        "report 3 bugs",
    ]
    assert len(claude.calls) == 3 and not codex.calls


def test_ctrl_z_suspends_the_loop_at_its_prompt(world):
    world.fake("codex")
    with terminal(world, "/bin/bash", "--norc", "-i") as shell:
        shell.sendline("ro")
        shell.expect("ro>")
        shell.sendcontrol("z")
        shell.expect("Stopped")
        shell.sendline("fg")
        shell.expect("ro>")
        shell.sendline("do it")
        shell.expect("succeeded")


def test_markdown_is_rendered_and_hides_nothing(world):
    world.fake("codex", Turn(answer="**bold** Vec<T> [here](https://example.invalid/x) &#27;[2J"))
    with terminal(world, "ro", "auto", "task") as shown:
        shown.finish()
    assert (
        "\x1b[1mbold" in shown.before
        and "Vec<T>" in shown.before
        and "example.invalid/x" in shown.before
    )
    assert "\x1b[2J" not in shown.before


def test_trust_is_asked_once_and_again_after_a_change(world):
    world.fake("codex")
    for command, asks in (("touch one", True), ("touch one", False), ("touch two", True)):
        world.write(".ro/config.yaml", f"verify: {command}")
        with terminal(world, "ro", "build", "it") as shown:
            if asks:
                shown.expect(f"(?s){command}.*Trust them")
                shown.sendline("y")
            assert shown.finish() == 0
    assert (world.project / "two").exists()


@pytest.mark.parametrize("agent", [{"CLAUDE_CODE_SESSION_ID": "one"}, {"RO_DEPTH": "1"}])
def test_an_agent_with_a_terminal_is_never_asked_for_trust(world, agent):
    codex = world.fake("codex")
    world.commit({".ro/config.yaml": "verify: touch checked", "Makefile": "test:\n\ttouch made\n"})
    for line in (["build", "it"], ["auto-ralph", "build it"]):
        with terminal(world, "ro", *line, env=agent) as shown:
            shown.sendline("y")
            assert shown.finish() == 2
        assert "[y/N]" not in shown.before and "ro trust" in shown.before
        world.write(".ro/config.yaml", "")
    assert not any(world.ro("trust", "--dry-run", "--json").json["trusted"].values())
    assert not codex.calls


def test_a_setting_changed_in_the_loop_applies_to_the_next_line(world):
    codex = world.fake("codex")
    with terminal(world, "ro") as loop:
        for line, expected in (
            ("config set access read", "access is read"),
            ("ro build it", "succeeded"),
        ):
            loop.expect("ro>")
            loop.sendline(line)
            loop.expect(expected)
    assert "read-only" in codex.calls[0]["argv"] and "Mode: build" in codex.calls[0]["prompt"]
