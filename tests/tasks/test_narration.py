"""What the agent says and runs, as it is shown while it works."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.providers.codex import events
from tests.tasks.agents import script

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
COMMANDS = [r"""echo "it's  $HOME" '\n' `true` a!b""", "cat <<'END'\n\"x\"\nEND"]


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_remark_shows_once_before_its_command_has_ended(world, name):
    waiting = "until [ -e go ]; do sleep 0.05; done"
    script(world, name, waiting, *COMMANDS, remark=f"I will\ntry {TOKEN}\x1b[2J")
    task = world.start("ro", "a task", "--access", "full")
    early = [task.stderr.readline().decode() for _ in range(3)]
    world.write("go", "")
    assert early[1].startswith(f"{name}: I will try [masked:") and early[1].endswith("\\x1b[2J\n")
    assert early[2] == f"{name}: $ {waiting}\n"
    later = [
        line for line in task.stderr.read().decode().split("\n") if line.startswith(f"{name}:")
    ]
    assert later == [f"{name}: $ {command}".replace("\n", " ↵ ") for command in COMMANDS]
    assert task.wait() == 0


@given(st.text("ab '\"\\$`!\n", min_size=1))
def test_a_quoted_command_is_read_back_as_it_was_typed(command):
    assert events.unwrap_command(f"/bin/bash -lc {shlex.quote(command)}") == command
