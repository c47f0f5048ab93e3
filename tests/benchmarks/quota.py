"""The requests that go to a provider which is known to be nearly spent, while another has room."""

from tests.benchmarks.measuring import Row
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.world import World

TASKS = 5


def count_requests(low, order, reserve):
    with World() as world:
        world.commit({"app.py": "", "AGENTS.md": ""})
        world.configure(f"providers: [{order}]\nusage.reserve: {reserve}")
        apis = {
            "codex": world.codex(codex.Text("done")),
            "claude": world.claude(claude.Text("done"), subscription=True),
        }
        for name, module in (("codex", codex), ("claude", claude)):
            apis[name].quota_headers = module.quota(97 if name == low else 30, 30)
        world.ro("the task that reads the quota").expect()
        known_after = len(apis[low].requests)
        for _ in range(TASKS):
            world.ro("a later task").expect()
        return len(apis[low].requests) - known_after


def measure():
    for low, order in (("codex", "codex, claude"), ("claude", "claude, codex")):
        yield Row(
            f"Requests to {low} at 97% in {TASKS} tasks, beside no reserve",
            count_requests(low, order, reserve=5),
            count_requests(low, order, reserve=0),
            target=0,
            unit="",
        )
