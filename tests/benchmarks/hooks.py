"""The hooks as a host runs them, through a shell, beside a Python that does nothing."""

import json
import subprocess
import sys

from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.chat.hosts import Chat, gated
from tests.support.world import World


def contender(world, argv, event=""):
    def run():
        with world.start(*argv, stdin=subprocess.PIPE) as child:
            assert child.communicate(event.encode()) == (b"", b"")  # with a timeout, it would poll

    return timed(run)


def measure():
    with World() as world:
        gated(world)
        chat = Chat(world).say()
        [group] = json.loads(world.read(world.home / ".codex/hooks.json"))["hooks"]["PostToolUse"]
        hook = ("/bin/sh", "-c", group["hooks"][0]["command"])
        python = contender(world, (sys.executable, "-c", "pass"))
        written = {"file_path": str(world.project / "app.py"), "content": "x = 1\n" * 2000}
        edit = contender(
            world, hook, chat.payload("PostToolUse", tool_name="Write", tool_input=written)
        )
        yield Row("A hook on each edit", *side_by_side(edit, python, rounds=51), 2.5)
        [log] = (world.state_dir / "gate/chats").iterdir()
        assert log.read_text().count("app.py") == 52
        prompt = contender(world, hook, chat.payload("UserPromptSubmit", prompt="Go."))
        chat.stop()
        yield Row("The hook on a message, with its snapshot", *side_by_side(prompt, python))
        stop = contender(world, hook, chat.payload("Stop"))
        yield Row("The hook on a stop with no edit", *side_by_side(stop, python))
        world.ro("gate", "off").expect()
        yield Row("Any hook, with the gate off", *side_by_side(edit, python, rounds=51))
