"""Every everyday command, in a project of the usual size and in one ten times as large.

Providers are fakes that answer at once, so the times are ro's own. Ten times the input may cost ten
times the time.
"""

import contextlib
import time
from functools import partial

from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.review import replies
from tests.support.fake import Turn
from tests.support.world import World
from tests.workflows import sample

USUAL = {"files": 1000, "changed": 10, "decisions": 100, "plugins": 10, "findings": 5, "tests": 50}
COMMANDS = (
    ["--help"],
    ["config"],
    ["trust", "--dry-run"],
    ["completion", "--for", "--", "result", ""],
    ["--dry-run", "cache the parsed invoices"],
    ["edit the modules"],
    ["status"],
    ["result", "--diff"],
    ["undo", "--dry-run"],
    ["report"],
    ["history", "modules"],
    ["resume", "and again"],
    ["memory", "search", "invoice"],
    ["memory", "check"],
    ["plugin", "list"],
    ["plugin", "search", "invoice"],
    ["install"],
    ["doctor"],
    ["export"],
    ["review", "--fresh"],
    ["review"],
    ["findings"],
    ["consult", "is it right?"],
    ["plan", "review", "plan.md", "--fresh"],
    ["report", "--all"],
    ["chat", "status"],
)
FLOWS = (
    ["auto-validate"],
    ["pipeline", sample.TASK],
    ["auto-plan", sample.TASK],
    ["auto-ralph", sample.TASK],
    ["race", sample.TASK],
    ["team", sample.TASK],
    ["blind-test", sample.TASK],
    ["forge", "--quick", sample.TASK],
)
STRESS = ["stress", "calc.py", "--rounds", "1"]


def module(number):
    return "".join(
        f"def step_{number}_{line}(value):\n    return value + {line}\n" for line in range(30)
    )


def furnish(world, scale):
    size = {name: count * scale for name, count in USUAL.items()}
    files = {f"src/{number % 50}/m{number}.py": module(number) for number in range(size["files"])}
    files["memory/decisions.md"] = "".join(
        f"- Invoice rule {number}: amounts of kind {number} are rounded by table {number * 7}.\n"
        for number in range(size["decisions"])
    )
    for number in range(size["plugins"]):
        files[f"plugins/p{number}/SKILL.md"] = (
            f"---\ndescription: Handles ledger format {number}\n---\n{module(number)}"
        )
    files["plan.md"] = "".join(
        f"{number}. Change module {number}.\n" for number in range(size["changed"] * 5)
    )
    files["tests/test_many.py"] = "".join(
        f"def test_{number}(): pass\n" for number in range(size["tests"])
    )
    sample.python_project(world, files)
    return size, list(files)[: size["changed"]]


def script_commands(world, size, changed):
    found = [
        replies.finding(
            f"Fault {number}", f"def step_{number}_3(value):", file=changed[number], severity="low"
        )
        for number in range(size["findings"])
    ]
    sample.both(
        world,
        Turn(
            when="edit the modules",
            shell=f"for f in {' '.join(changed)}; do date +x=%N >> $f; done",
        ),
        Turn(replies.reply(*found), when=sample.REVIEW),
        Turn(when="and again"),
        Turn(when="is it right?"),
    )


def script_flows(world):
    parts = (
        sample.split(("claude-1",), ("codex-1",)),
        sample.step("part", {"calc.py": sample.RIGHT}),
    )
    sample.both(world, *parts, *sample.forge_turns())


def complete(world, *args):
    done = world.ro(*args)
    done.expect(
        int("over the budget" in done.out)
    )  # which `memory check` reports of the large project


def rows(worlds, lines, extra=(), rounds=5):
    for args in lines:
        large, usual = side_by_side(
            *(timed(partial(complete, world, *args, *extra)) for world in worlds), rounds=rounds
        )
        yield Row(
            f"`ro {' '.join(args).replace(sample.TASK, 'TASK').strip()}`, 10× against usual",
            large,
            usual,
            10,
        )


def measure():
    with contextlib.ExitStack() as stack:
        worlds = [stack.enter_context(World()) for _ in range(2)]
        for world, scale in zip(worlds, (10, 1), strict=True):
            script_commands(world, *furnish(world, scale))
        time.sleep(3)  # an index trusts only files that have been still for a moment
        yield from rows(worlds, COMMANDS)
        for world in worlds:
            script_flows(world)
            world.configure("tests: {sandbox: false}")  # the fake Codex has none
        options = (*sample.PYTEST, "--no-apply", "--max-calls", "200")
        yield from rows(worlds, FLOWS, options, rounds=1)
        for world in worlds:
            world.write("calc.py", sample.FLOORED)  # a fault for the attack to find
        yield from rows(worlds, [STRESS], options, rounds=1)
