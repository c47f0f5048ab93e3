"""Runs started through `ro.api`, with no command line, each with its own caller and
cancellation.
"""

import json

from tests.support.fake import Turn

TWO_RUNS = """
import json, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from ro.api import runs, tasks
from ro.config.layers import Config, Flags
from ro.runs.caller import Caller
from ro.runs.requests import TaskRequest

root = Path.cwd()
callers = {"codex": Caller("claude", "one"), "claude": Caller("codex", "two", depth=1)}

def start(provider):
    config = Config(root, Flags({"providers": provider}))
    return runs.start(tasks.prepare(config, TaskRequest("wait")), callers[provider])

with ThreadPoolExecutor() as pool:
    started = [pool.submit(start, provider) for provider in callers]
    while not all((root / f"depth-{provider}").exists() for provider in callers):
        time.sleep(0.02)
    runs.cancel(runs.find(root, callers["codex"], None))
    (root / "go").touch()
print(json.dumps([[run.result().chat, run.result().status] for run in started]))
"""


def test_cancelling_one_run_spares_another_in_the_same_process(world):
    for name in ("codex", "claude"):
        wait = f"echo $RO_DEPTH > depth-{name}; until [ -e go ]; do sleep 0.05; done"
        world.fake(name, Turn(shell=f"{wait}; touch finished-{name}"))
    ended = json.loads(world.run("python", "-c", TWO_RUNS).expect().out)
    assert ended == [["claude:one", "cancelled"], ["codex:two", "succeeded"]]
    assert [path.name for path in world.project.glob("finished-*")] == ["finished-claude"]
    assert (world.read("depth-codex"), world.read("depth-claude")) == ("1\n", "2\n")
    assert not world.processes()
