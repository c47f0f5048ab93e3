"""Cancel tokens. Each run has its own, and a signal cancels the one that all of them descend from.

Code deep inside a run calls `check`, which finds the run's token in the current context.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ro.errors import Cancelled


class CancelToken:
    """A request to stop, which any thread may make or look for."""

    def __init__(self, parent: "CancelToken | None" = None) -> None:
        self._parent = parent
        self._is_cancelled = False

    @property
    def is_cancelled(self) -> bool:
        return self._is_cancelled or (self._parent is not None and self._parent.is_cancelled)

    def cancel(self) -> None:
        self._is_cancelled = True

    def reset(self) -> None:
        self._is_cancelled = False


PROCESS_TOKEN = CancelToken()

_current = ContextVar("cancel_token", default=PROCESS_TOKEN)


@contextmanager
def using(token: CancelToken) -> Iterator[None]:
    """Make `check` answer to this token during the block."""
    previous = _current.set(token)
    try:
        yield
    finally:
        _current.reset(previous)


def check() -> None:
    """Raise Cancelled if the current run is to stop. Threads need this: no signal reaches them."""
    if _current.get().is_cancelled:
        raise Cancelled
