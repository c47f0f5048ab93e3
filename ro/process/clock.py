"""The clock for deadlines. It stands still while ro is suspended or the machine sleeps.

No signal announces SIGSTOP or a paused virtual machine. So a thread beats, and a long gap between
two beats counts as a short one.
"""

import threading
import time
from typing import NamedTuple

BEAT_SECONDS = 0.1
MAX_GAP_SECONDS = 0.5


class Beat(NamedTuple):
    at: float  # on the system's clock
    counted: float

    def counted_by(self, moment: float) -> float:
        return self.counted + min(moment - self.at, MAX_GAP_SECONDS)


_last: Beat | None = None
_starting = threading.Lock()


def now() -> float:
    """Return the seconds for which ro has been running since some fixed moment."""
    beat = _last or _start()
    return beat.counted_by(time.monotonic())


def _start() -> Beat:
    global _last
    with _starting:
        if not _last:
            moment = time.monotonic()
            first = Beat(moment, moment)
            threading.Thread(target=_keep_beating, args=[first], daemon=True).start()
            _last = first
        return _last


def _keep_beating(beat: Beat) -> None:
    global _last
    while True:
        time.sleep(BEAT_SECONDS)
        moment = time.monotonic()
        beat = Beat(moment, beat.counted_by(moment))
        _last = beat
