"""A snapshot of 100,000 tracked files, against `git status`."""

import shutil
import time
from unittest import mock

from ro.snapshots import checkpoints
from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.support.world import World

FILES = 100_000


def fill(world, count=FILES):
    """Commit this many files, straight into a pack, and check them out."""
    rows = ["commit refs/heads/main\ncommitter test <test@example.invalid> 0 +0000\ndata 0\n"]
    for number in range(count):
        text = f"value = {number}\n"
        path = f"src/p{number // 5000}/m{number // 50}/f{number}.py"
        rows.append(f"M 644 inline {path}\ndata {len(text)}\n{text}")
    world.git("fast-import", "--quiet", input="".join(rows))
    world.git("reset", "--quiet", "--hard")
    time.sleep(1.1)  # git rereads files that are as young as the index
    world.git("status")


def measure():
    with World() as world, mock.patch.dict("os.environ", world.env, clear=True):
        fill(world)
        for number in range(10):
            world.write(f"src/p{number}/m{number * 100}/f{number * 5000}.py", "edited\n")
            world.write(f"src/p{number}/new.py", "new\n")
        take = timed(lambda: checkpoints.take_opening(world.project, "run"))

        def first():
            shutil.rmtree(world.state_dir, ignore_errors=True)
            return take()

        def after_staging():
            world.write("staged.py", str(time.time()))
            world.git("add", "staged.py")
            return take()

        def closing():
            opening = checkpoints.take_opening(world.project, "run")
            checkpoints.complete_opening(world.project, "run", opening)  # while the agent works
            world.write("src/p0/m0/f1.py", str(time.time()))
            return timed(lambda: checkpoints.take_closing(world.project, "run", opening, ()))()

        status = timed(lambda: world.git("--no-optional-locks", "status"))
        for kind in ("", ", text=auto"):
            baseline, *ours = side_by_side(status, first, take, after_staging, closing, rounds=5)
            for name, took in zip(
                ("first", "later", "after `git add`", "closing"), ours, strict=True
            ):
                yield Row(
                    f"Snapshot of 100,000 files{kind}: {name} / git status", took, baseline, 2
                )
            world.write(".gitattributes", "* text=auto\n")
