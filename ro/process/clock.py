"""The clock for deadlines and silences."""

import time


def now() -> float:
    """Seconds since some fixed moment."""
    return time.monotonic()
