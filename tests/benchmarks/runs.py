"""`status` and `history` as the store grows, and memory under a flood of provider output."""

import json

from tests.benchmarks.measuring import Row, peak_megabytes, side_by_side, timed
from tests.support.state import sql
from tests.support.world import World


def fill(world, count):
    """One real run, copied."""
    world.fake("codex")
    world.ro("a task of ordinary length " * 4).expect()
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
    for table, keys in (("runs", "i, printf('%08x', i)"), ("attempts", "i, i")):
        rest = ", ".join(column[1] for column in sql(world, f"PRAGMA table_info({table})")[2:])
        sql(
            world,
            f"{numbers} INSERT INTO {table} SELECT {keys}, {rest} FROM n, {table} WHERE number = 1",
        )


def measure():
    with World() as few, World() as many:
        fill(few, 10)
        fill(many, 10_000)
        for command in ("status", "history"):
            pair = [
                timed(lambda world=world, command=command: world.ro(command).expect())
                for world in (many, few)
            ]
            yield Row(
                f"`{command}` with 10,000 runs, against ten", *side_by_side(*pair, rounds=31), 1.2
            )
    for label, size in (
        ("in 1 KB events", 2**10),
        ("in 1 MB events", 2**20),
        ("in one line", 100 * 2**20),
    ):
        with World() as world:
            item = {
                "id": "1",
                "type": "command_execution",
                "command": "cat",
                "aggregated_output": "x" * size,
            }
            line = json.dumps({"type": "item.completed", "item": item}) + "\n"
            flood = world.write(world.base / "flood", line * (100 * 2**20 // size))
            world.program("codex", f"cat {flood}; {world.fake('codex').launcher}")
            yield Row(
                f"Peak memory, 100 MB of output {label}",
                peak_megabytes(world, "auto", "task"),
                None,
                100,
                "MB",
            )
