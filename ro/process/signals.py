"""Handles signals: Ctrl-C and SIGTERM raise `Cancelled` once, and Ctrl-Z pauses children too."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from ro.errors import Cancelled
from ro.process.cancellation import PROCESS_TOKEN

RETRY_SECONDS = 0.01

children_lock = threading.Lock()  # held to start, find or pause them
_pause_children: Callable[[], AbstractContextManager[None]] = nullcontext
_was_continued = False
_is_terminating = False


def install() -> None:
    """Install the handlers, but for signals that our parent chose to ignore, as `nohup` does."""
    signal.signal(signal.SIGINT, _cancel)
    signal.signal(signal.SIGTERM, _cancel)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _cancel)
    if signal.getsignal(signal.SIGTSTP) != signal.SIG_IGN:
        signal.signal(signal.SIGTSTP, _suspend)
        signal.signal(signal.SIGCONT, _note_continued)


def when_suspended(pause: Callable[[], AbstractContextManager[None]]) -> None:
    """Make Ctrl-Z suspend ro inside the context that `pause` returns."""
    global _pause_children
    _pause_children = pause


def recover_from_interrupt() -> None:
    """Go on after Ctrl-C, as the prompt loop does. A request to end the process still stands."""
    if _is_terminating:
        raise Cancelled
    PROCESS_TOKEN.reset()


def _cancel(number: int, frame: object) -> None:
    global _is_terminating
    if number != signal.SIGINT:
        _is_terminating = True
    if not PROCESS_TOKEN.is_cancelled:  # a second Ctrl-C must not cut the clean-up short
        PROCESS_TOKEN.cancel()
        raise Cancelled


def _suspend(number: int, frame: object) -> None:
    global _was_continued
    if children_lock.locked():  # perhaps by the very code that this handler interrupts
        retry = threading.Timer(RETRY_SECONDS, os.kill, (os.getpid(), number))
        retry.daemon = True
        retry.start()
        return
    _was_continued = False
    with children_lock, _pause_children():
        try:
            signal.signal(number, signal.SIG_DFL)
            # A script around ro stops at once, so `fg` can come before we are ready.
            if not _was_continued:
                signal.raise_signal(number)
        finally:
            signal.signal(number, _suspend)


def _note_continued(number: int, frame: object) -> None:
    global _was_continued
    _was_continued = True
