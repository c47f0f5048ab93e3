"""From the start until the other provider is asked, beside the time the bare CLI takes to
give up.
"""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.measuring import Row
from tests.benchmarks.startup import BARE
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.world import World

MOST_SECONDS = 200  # Codex never gives up when it is offline
WEBSOCKET = "500, to a WebSocket first"
CASES = (
    ("codex", "500", codex.SERVER_ERROR),
    ("codex", WEBSOCKET, codex.SERVER_ERROR),
    ("codex", "offline", None),
    ("claude", "500", claude.SERVER_ERROR),
    ("claude", "offline", None),
    ("claude", "429", claude.rate_limited(2)),
)


def break_down(world, name, fault, reply):
    api = world.codex(reply, retries=None) if name == "codex" else world.claude(reply)
    if fault == WEBSOCKET:
        api.upgrade_status = 500
        world.use_codexs_own_provider(api)
    if reply is None:
        api.__exit__()


def bare_gives_up(case):
    name, fault, reply = case
    with World() as world:
        break_down(world, name, fault, reply)
        start = time.monotonic()
        try:
            world.run(*BARE[name], input="task", timeout=MOST_SECONDS).expect(1)
        except subprocess.TimeoutExpired:
            return MOST_SECONDS
        return time.monotonic() - start


def other_is_asked(world, name):
    other = "claude" if name == "codex" else "codex"
    api = world.claude(claude.Text("ok")) if other == "claude" else world.codex(codex.Text("ok"))
    start = time.time() if other == "claude" else time.monotonic()
    world.ro("auto", "task", "--provider", f"{name},{other}").expect()
    return (api.requests[0].received_at if other == "claude" else api.requests[0].at) - start


def measure():
    with ThreadPoolExecutor(len(CASES)) as pool:  # they only sleep
        baselines = list(pool.map(bare_gives_up, CASES))
    for (name, fault, reply), baseline in zip(CASES, baselines, strict=True):
        with World() as world:
            break_down(world, name, fault, reply)
            yield Row(
                f"Failover from {name}, {fault}", other_is_asked(world, name), baseline, 0.2, "s"
            )
    with World() as world:
        break_down(world, "codex", "limit", codex.usage_limit(int(time.time()) + 3600))
        yield Row("Failover from codex, usage limit", other_is_asked(world, "codex"), unit="s")
        yield Row(
            "The next run, with codex known to be out", other_is_asked(world, "codex"), unit="s"
        )
