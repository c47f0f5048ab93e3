"""Reviews in 200,000 files, all masked, against 0.1.0, which masked only the changed files."""

import itertools
import sys

from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.benchmarks.snapshots import fill
from tests.review.replies import reply
from tests.support.fake import Turn
from tests.support.released import unpack_release
from tests.support.world import REPO, World

FILES = 200_000


def measure():
    with World() as world:
        world.git("config", "gc.auto", "0")
        fill(world, FILES)
        yield from compared(world, f"{FILES:,} files")


def compared(world, label):
    released = unpack_release(world)
    world.fake("claude", Turn(reply()))
    world.write(".git/info/exclude", ".env\n")
    edits = itertools.count()

    def review(code, state, has_new_secret=False):
        def contender():
            number = next(edits)
            world.write("app.py", f"edit = {number}\n")
            if has_new_secret:
                world.write(".env", f"DB_PASSWORD=Otter{number}x!q4\n")
            env = {"PYTHONPATH": code, "RO_STATE_DIR": world.base / state}
            return timed(
                lambda: world.run(
                    sys.executable, "-Pm", "ro", "review", env=env, timeout=900
                ).expect()
            )()

        return contender

    world.write(".env", "DB_PASSWORD=Zebra77x!q4\n")
    ours, theirs = review(REPO, "ours"), review(released, "theirs")
    yield Row(f"A first review in {label}", *side_by_side(ours, theirs, rounds=1, warm_up=0))
    yield Row(f"A second review in {label}", *side_by_side(ours, theirs, rounds=5, warm_up=0), 1.2)
    searching = review(REPO, "ours", has_new_secret=True)
    yield Row(
        "The same, after a new secret has appeared",
        *side_by_side(searching, theirs, rounds=1, warm_up=0),
    )
