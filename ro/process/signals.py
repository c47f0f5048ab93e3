"""Turning a signal into one `Cancelled` in every thread."""

import signal
import threading

from ro.errors import Cancelled

_cancelling = threading.Event()
_terminating = threading.Event()


def install() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if not (number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN):  # under nohup
            signal.signal(number, _cancel)


def check() -> None:
    """For threads, which signals do not reach."""
    if _cancelling.is_set():
        raise Cancelled


def carry_on() -> None:
    """Go on after Ctrl-C, as the prompt loop does. A request to end the process still stands."""
    if _terminating.is_set():
        raise Cancelled
    _cancelling.clear()


def _cancel(number: int, frame: object) -> None:
    if number != signal.SIGINT:
        _terminating.set()
    if not _cancelling.is_set():  # a second Ctrl-C must not cut the clean-up short
        _cancelling.set()
        raise Cancelled
