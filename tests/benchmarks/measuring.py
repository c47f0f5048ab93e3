"""What the benchmarks share: side-by-side timing, peak memory and the row that they report."""

import statistics
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """`ours / baseline` must be at most `target`; or, with `at_least`, `ours` must reach it."""

    name: str
    ours: float
    baseline: float | None = None
    target: float | None = None
    unit: str = "ms"
    at_least: bool = False

    @property
    def ratio(self):
        return self.ours / self.baseline if self.baseline else None

    @property
    def met(self):
        if self.target is None:
            return None
        if self.at_least:
            return self.ours >= self.target
        return (self.ours if self.baseline is None else self.ratio) <= self.target


def timed(action):
    """Make a contender for `side_by_side` that is timed as a whole."""

    def contender():
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return contender


def side_by_side(*contenders, rounds=11, warm_up=1):
    """The median, in ms, of the seconds that each contender returns.

    They take turns, to share the noise.
    """
    samples = [[contender() for contender in contenders] for _ in range(warm_up + rounds)]
    return [1000 * statistics.median(column) for column in zip(*samples[warm_up:], strict=True)]


# Not getrusage, whose figure starts from that of the process that forked it.
_REPORT_PEAK = """
import atexit, re, sys
from ro.__main__ import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
sys.exit(main())
"""


def peak_megabytes(world, *args, expect=0):
    """The most memory that ro's own process held while it ran this command. Linux only."""
    done = world.run(sys.executable, "-Pc", _REPORT_PEAK, *args, timeout=900).expect(expect)
    return int(done.err.split()[-1]) / 2**10
