"""Notes when an agent only thought. A file that was saved then is not its work."""

import time

# A CLI may report a command a moment after it has begun.
MARGIN_SECONDS = 1.0

IdleTimes = dict[float, float]  # from the start of each stretch to its end, in Unix time


class IdleWatch:
    """Follows the output of one call."""

    def __init__(self, found: IdleTimes) -> None:
        self._found = found
        self._last_output: float | None = None

    def note(self, has_output: bool, is_idle: bool) -> None:
        """Take in one look at the output. Only a look that finds none proves a silence."""
        now = time.time()
        if has_output:
            self._last_output = now
        elif is_idle and self._last_output and now - MARGIN_SECONDS > self._last_output:
            self._found[self._last_output] = now - MARGIN_SECONDS


def includes(times: IdleTimes, moment: float) -> bool:
    return any(start < moment < end for start, end in times.items())
