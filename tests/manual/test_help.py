import re

import pytest

from ro import __version__
from tests.manual import reference
from tests.support.terminal import terminal
from tests.support.world import REPO


def test_the_overview_says_what_every_command_and_workflow_does(world):
    overview = world.ro("--help").expect().out
    assert max(map(len, overview.splitlines())) < 80
    names = {name for _, name, _ in reference.commands() if " " not in name}
    names |= {path.stem for path in (REPO / "ro/workflows/flows").iterdir()}
    assert set(re.findall(r"(?m)^  ([a-z-]+)  +[A-Z]\S+ \S+ ", overview)) == names


def test_every_command_has_an_example():
    assert [
        name for _, name, command in reference.commands() if "Example: " not in (command.help or "")
    ] == []


def test_help_and_version(world):
    assert "Example: ro undo" in world.ro("help", "undo").expect().out
    assert (
        world.run("ro-claude", "--version").expect().out
        == world.ro("--version").out
        == f"ro {__version__}\n"
    )


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["hi"], "history"),
        (["build", "--provider", "codex,cl"], "codex,claude"),
        (["--plugin", ""], "mine"),
        (["config", "u"], "unset"),
        (["config", "set", "retr"], "retries"),
        (["undo", "--y"], "--yes"),
        (["--verify", ""], ""),
        (["adv"], "adversarial-review"),
        (["impl", "--fail"], "--fail-on"),
        (["rescue", "--wr"], "--write"),
        (["--base", "main", "review", "--adv"], "--adversarial"),
        (["--provider", "claude", "plan", "rev"], "review"),
        (["flow", "run", "forge", "--qu"], "--quick"),
    ],
)
def test_completion(world, words, offered):
    world.write("plugins/mine/SKILL.md", "---\ndescription: d\n---\nBody")
    assert world.ro("completion", "--for", "--", *words).expect().out == f"{offered}\n"


def test_bash_completes_a_run_id(world):
    world.fake("codex")
    run_id = world.ro("auto", "task", "--json").json["id"]
    with terminal(world, "bash", "--norc") as shell:
        shell.sendline('eval "$(ro completion bash)"')
        shell.send("ro result \t")
        shell.expect(run_id)
