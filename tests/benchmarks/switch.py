"""From a chat at its limit, with a 50 MB transcript, until the other CLI shows its prompt."""

import shutil
import time

from tests.benchmarks.measuring import Row, side_by_side
from tests.support.world import World
from tests.switching.transcripts import ClaudeChat, CodexChat
from tests.switching.windows import READY, Window, set_up_both

TRANSCRIPT_BYTES = 50 * 10**6
ROUNDS = 5
OUTPUT = "".join(f'src/part_{line}.py:{line}: "ok" in 0.{line} s\n' for line in range(120))


def write_long_chat(world, kind, size=TRANSCRIPT_BYTES):
    chat = kind(world).ask("Build the exporter.")
    number = 0
    while chat.path.stat().st_size < size:
        number += 1
        chat.say(f"Now for step {number}, which needs a look at the tests.")
        chat.run(f"pytest -k step_{number}", OUTPUT)
        if number % 50 == 0:
            chat.ask(f"Go on with part {number}.")
    return chat.hit_limit(time.time() + 3600) if kind is ClaudeChat else chat


def until_prompt(world, name, *command):
    def contender():
        # Each round is a first switch.
        for path in world.state_dir.glob("store.db*"):
            path.unlink()
        shutil.rmtree(world.state_dir / "left", ignore_errors=True)
        world.ro("history").expect()
        start = time.perf_counter()
        window = Window(world, *command).shows(READY[name])
        seconds = time.perf_counter() - start
        window.close()
        return seconds

    return contender


def measure():
    for kind, target in ((ClaudeChat, "codex"), (CodexChat, "claude")):
        with World() as world:
            world.commit({"app.py": ""})
            set_up_both(world)
            chat = write_long_chat(world, kind)
            ours, bare = side_by_side(
                until_prompt(world, target, "ro", "switch", "--chat", chat.session),
                until_prompt(world, target, target),
                rounds=ROUNDS,
            )
            yield Row(f"Switch to {target}, until its prompt", ours, bare)
            yield Row(f"Switch to {target}, beyond its own start", ours - bare, target=1000)
