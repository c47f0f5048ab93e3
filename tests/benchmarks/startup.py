"""From `ro "task"` to the first model request, beside the bare CLI."""

import random
import string
import time

from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.support import messages_api, responses_api
from tests.support.world import World

TASK = "make the invoice export retry when the storage upload fails"
BARE = {
    "codex": ("codex", "exec", "--json", "-s", "workspace-write", "-"),
    "claude": ("claude", "-p", "--output-format", "stream-json", "--verbose"),
}


def first_request(world, api, *argv, input=None):
    def contender():
        seen, start = len(api.requests), (time.monotonic(), time.time())
        world.run(*argv, input=input).expect()
        request = api.requests[seen]
        return request.at - start[0] if hasattr(request, "at") else request.received_at - start[1]

    return contender


def add_knowledge(world):
    """500 plugins and 1 MB of memory, of made-up words with the task's own among them."""
    chance = random.Random(1)
    words = [
        "".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5000)
    ] + TASK.split() * 5

    def text(count):
        return " ".join(chance.choices(words, k=count))

    for number in range(500):
        world.write(
            f"plugins/p{number}/SKILL.md",
            f"---\nname: p{number}\ndescription: {text(30)}\n---\n{text(800)}\n",
        )
    world.commit({"memory/decisions.md": "".join(f"- {text(25)}\n" for _ in range(5400))})


def add_files(world):
    world.commit({f"src/{number // 100}/{number}.txt": str(number) for number in range(100_000)})
    world.git("gc", "--quiet")


def against_bare(label, name, sandbox=()):
    with World() as world:
        api = (
            world.codex(responses_api.Text("ok"))
            if name == "codex"
            else world.claude(messages_api.Text("ok"))
        )
        if name == "claude" and not sandbox:
            world.uninstall("socat")
        world.configure("retries: 2\n")
        world.commit(
            {"AGENTS.md": "Be brief.\n", "memory/decisions.md": "- Amounts are whole cents.\n"}
        )
        ours, bare = (
            first_request(world, api, "ro", TASK),
            first_request(world, api, *BARE[name], *sandbox, input=TASK),
        )
        yield Row(f"First request, {label}", *side_by_side(ours, bare, rounds=21), 2)
        if sandbox:
            plain = first_request(world, api, *BARE[name], input=TASK)
            yield Row(
                "The same, against Claude without its sandbox",
                *side_by_side(ours, plain, rounds=21),
                2,
            )
        add_knowledge(world)
        time.sleep(3)  # an index trusts only files that have been still for a moment
        yield Row(
            f"First request, {label}, 500 plugins and 1 MB of memory",
            *side_by_side(ours, bare, rounds=21),
            2,
        )


def measure():
    yield from against_bare("Codex", "codex")
    yield from against_bare("Claude where it has no sandbox", "claude")
    yield from against_bare(
        "Claude in its sandbox", "claude", ("--settings", '{"sandbox": {"enabled": true}}')
    )
    with World() as small, World() as large:
        small.commit({"AGENTS.md": ""})
        large.write("AGENTS.md", "")
        large.git("config", "gc.auto", "0")
        add_files(large)
        tasks = [
            first_request(world, world.codex(responses_api.Text("ok")), "ro", TASK)
            for world in (small, large)
        ]
        few, many, status = side_by_side(*tasks, timed(lambda: large.git("status", "--porcelain")))
        yield Row("Added by 100,000 tracked files, against `git status`", many - few, status, 2)
