"""`ro report`: its memory on very large runs, and its time on a usual one."""

from tests.benchmarks.measuring import Row, peak_megabytes, side_by_side, timed
from tests.support.fake import Turn
from tests.support.world import World

# Files, lines in each, and a line. Before the task, each line has `a` in place of `b`.
DIFFS = {
    "in one file": (1, 500_000, "b" + "x" * 48),
    "in 25 files of short lines": (25, 125_000, "bx🙂"),
    "in 2,500 files": (2500, 200, "b" + "x" * 48),
    "of markup, controls and emoji": (29, 900, "b🙂" + '"\x1b' * 480),
}
ANSWERS = {
    "of prose": "Some **words** and `code`.\n\n",
    "of nothing but markup": "- *a*\n",
    "of tables": "|a|b|\n|-|-|\n|1|2|\n\n",
}


def rewritten(world, files, lines, line):
    world.commit(
        {f"src/{number}.txt": f"{number}\n" + f"a{line[1:]}\n" * lines for number in range(files)}
    )
    world.fake("codex", Turn(shell="sed -i s/^a/b/ src/*"))
    world.ro("auto", "task").expect()


def peak_memory(world, subject):
    return Row(f"Peak memory, {subject}", peak_megabytes(world, "report"), None, 100, "MB")


def measure():
    with World() as world:
        rewritten(world, 10, 20, "b = 1")
        pair = [
            timed(lambda args=args: world.ro(*args).expect())
            for args in (["report"], ["result", "--diff"])
        ]
        yield Row("`report` on ten files, against `result --diff`", *side_by_side(*pair))
    for label, shape in DIFFS.items():
        with World() as world:
            rewritten(world, *shape)
            yield peak_memory(world, f"a 50 MB diff {label}")
    for label, piece in ANSWERS.items():
        with World() as world:
            world.fake("codex", Turn(piece * (2**20 // len(piece))))
            world.ro("auto", "task").expect()
            yield peak_memory(world, f"a 1 MB answer {label}")
