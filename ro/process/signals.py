"""Turning a signal into one `Cancelled` in every thread, and Ctrl-Z into a pause of our children too."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from ro.errors import Cancelled

RETRY_SECONDS = 0.01

children_lock = threading.Lock()  # held to start, find or pause them
_pause_children: Callable[[], AbstractContextManager[None]] = nullcontext
_continued = False
_cancelling = threading.Event()
_terminating = threading.Event()


def install() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if not (
            number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        ):  # under nohup
            signal.signal(number, _cancel)
    if signal.getsignal(signal.SIGTSTP) != signal.SIG_IGN:
        signal.signal(signal.SIGTSTP, _suspend)
        signal.signal(signal.SIGCONT, _note_continued)


def when_suspended(pause: Callable[[], AbstractContextManager[None]]) -> None:
    """From now on, Ctrl-Z suspends ro inside this context."""
    global _pause_children
    _pause_children = pause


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


def _suspend(number: int, frame: object) -> None:
    global _continued
    if children_lock.locked():  # perhaps by the very code that this handler interrupts
        retry = threading.Timer(RETRY_SECONDS, os.kill, (os.getpid(), number))
        retry.daemon = True
        retry.start()
        return
    _continued = False
    with children_lock, _pause_children():
        try:
            signal.signal(number, signal.SIG_DFL)
            if (
                not _continued
            ):  # a script around ro stops at once, so `fg` can come before we are ready
                signal.raise_signal(number)
        finally:
            signal.signal(number, _suspend)


def _note_continued(number: int, frame: object) -> None:
    global _continued
    _continued = True
