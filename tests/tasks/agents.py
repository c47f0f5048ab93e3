"""Scripts either real CLI in the same words."""

import json

import pytest

from tests.support import messages_api as claude
from tests.support import responses_api as codex

# Claude's sandbox needs bubblewrap and socat.
WITH_SHELL = ["codex", pytest.param("claude", marks=pytest.mark.slow)]


def script(world, name, *commands, remark="", **options):
    """Have a CLI run these commands, the first after a remark, and then answer `done`."""
    remarks = [remark, *[""] * len(commands)]
    pairs = list(zip(commands, remarks, strict=False))
    if name == "codex":
        steps = [codex.Shell(command, 120_000, remark=said) for command, said in pairs]
        return world.codex(*steps, codex.Text("done"), **options)
    steps = [claude.ToolCall("Bash", {"command": command}, remark=said) for command, said in pairs]
    return world.claude(*steps, claude.Text("done"))


def sent(api, index=-1):
    """All that one request held, which includes the conversation so far."""
    return json.dumps(api.requests[index].body)


def try_writing(*paths):
    """A command that adds a line to each file that it can, and succeeds."""
    words = " ".join(map(str, paths))
    return f'for path in {words}; do (echo >> "$path") 2>/dev/null; done; true'
