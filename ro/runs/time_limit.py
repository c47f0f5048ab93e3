"""A run's deadline, which a wait for a provider's reset puts off."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ro.process import clock


class TimeLimit:
    def __init__(self, seconds: float) -> None:
        self.deadline = clock.now() + seconds
        self.waited = 0.0
        self._counted_until = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Do not count the time in this block. Threads that wait together pause it once."""
        began = clock.now()
        try:
            yield
        finally:
            with self._lock:
                now = clock.now()
                seconds = now - max(began, self._counted_until)
                self._counted_until = now
                self.waited += seconds
                self.deadline += seconds
