"""Reviewing again, a panel, and memory with a 50 MB diff."""

import json
import time

from tests.benchmarks.measuring import Row, peak_megabytes, side_by_side, timed
from tests.review.replies import finding, reply
from tests.support import messages_api, responses_api
from tests.support.fake import Turn
from tests.support.world import World

MEMBER_SECONDS = 10


def measure():
    for rows in (_again, _panel, _memory):
        with World() as world:
            yield from rows(world)


def _module(name, functions):
    return "".join(
        f"def {name}_{n}(items):\n    return sum(items) / len(items) + {n}\n\n\n"
        for n in range(functions)
    )


def _again(world):
    """30 files of 200 lines, six findings, and then a fix of one line."""
    for number in range(30):
        world.write(f"m{number}.py", _module(f"m{number}", 50))
    found = [
        finding(f"Fault {n}", f"def m{n}_25(items):", file=f"m{n}.py", body="Why. " * 80)
        for n in range(6)
    ]
    codex = world.codex(
        *(responses_api.Text(json.dumps(said)) for said in (reply(*found), reply(F1="fixed")))
    )

    def sent():
        """The bytes of ro's prompts, as they reach the API."""
        earlier = len(codex.requests)
        world.ro("review").expect(1)
        return sum(
            len(request.body["input"][-1]["content"][0]["text"].encode())
            for request in codex.requests[earlier:]
        )

    first, requests = sent(), len(codex.requests)
    sent()
    yield Row(
        "Model calls for an unchanged change",
        len(codex.requests) - requests,
        target=0,
        unit="calls",
    )
    world.write("m0.py", world.read("m0.py").replace("len(items) + 25", "(len(items) or 1) + 25"))
    yield Row("Prompt after a small fix, against round one", sent(), first, 0.2, "bytes")


def _panel(world):
    def slowly(answer):
        return lambda request: time.sleep(MEMBER_SECONDS) or answer

    world.write("app.py", _module("f", 50))
    world.codex(slowly(responses_api.Text(json.dumps(reply()))))
    world.claude(slowly(messages_api.structured(reply())))

    def review_by(names):
        return timed(lambda: world.ro("review", "--fresh", "--provider", names).expect())

    panel, *alone = side_by_side(
        *map(review_by, ("codex,claude", "codex", "claude")), rounds=1, warm_up=0
    )
    yield Row("A panel of two, against its slowest member", panel, max(alone), 1.2)


def _memory(world):
    world.fake("codex", Turn(reply()))
    for number in range(10):
        world.write(f"m{number}.py", _module(f"m{number}", 80_000)[:5_000_000])
    yield Row(
        "Memory, refusing a 50 MB diff",
        peak_megabytes(world, "review", expect=2),
        target=100,
        unit="MB",
    )
    whole = peak_megabytes(world, "review", "--max-calls", "400")
    yield Row("Memory, reviewing all of a 50 MB diff", whole, target=100, unit="MB")
