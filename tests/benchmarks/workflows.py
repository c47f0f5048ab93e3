"""A race and a team, each against its slowest member doing the same work alone.

Members take 10 s. The other agents answer at once, and the tests are real pytest in Codex's
sandbox.
"""

from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.support.world import World
from tests.workflows import scripted
from tests.workflows.sample import (
    FLOORED,
    PYTEST,
    RIGHT,
    TASK,
    TEST_EVEN,
    TEST_ODD,
    python_project,
    review,
    split,
    step,
)

MEMBER_SECONDS = 10


def measure():
    with World() as world:
        python_project(world)
        world.configure("memory:\n  auto_init: false\n")
        for start, number, code, test in (
            (scripted.claude, 1, FLOORED, TEST_EVEN),
            (scripted.codex, 2, RIGHT, TEST_ODD),
        ):
            build = step(
                "build", {"calc.py": code, f"tests/test_{number}.py": test}, sleep=MEMBER_SECONDS
            )
            part = step("part", {f"part_{number}.py": code}, sleep=MEMBER_SECONDS)
            start(world, split(("claude-1",), ("codex-1",)), build, part, review())

        def run(*args):
            def contender():
                seconds = timed(lambda: world.ro(*args).expect())()
                world.git("reset", "--hard")
                world.git("clean", "-fd")
                return seconds

            return contender

        members = [
            run("build", "# Your step: build", "--provider", name, *PYTEST, "--retries", "0")
            for name in ("codex", "claude")
        ]
        flows = [run(name, TASK, *PYTEST, "--apply") for name in ("race", "team")]
        race, team, *alone = side_by_side(*flows, *members, rounds=3, warm_up=0)
        yield Row("A race of two, against its slowest member", race, max(alone), 1.2)
        yield Row("A team of two, against its slowest member", team, max(alone), 1.2)
        yield Row("The race, against the time of its models alone", race, 1000 * MEMBER_SECONDS)
        yield Row("The team, against the time of its models alone", team, 1000 * MEMBER_SECONDS)
