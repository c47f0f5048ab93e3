"""Showing a run's progress on stderr as it happens."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from ro.cli import output
from ro.process import clock
from ro.runs.context import Run

ERASE_LINE = "\r\x1b[K"


@contextlib.contextmanager
def showing(run: Run) -> Iterator[None]:
    """Each event gets a line. A terminal also gets a last line with the clock and the steps under way."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        run.listener = output.say
        yield
        return
    lock, ended, started = threading.Lock(), threading.Event(), clock.now()

    def draw(line: str = "") -> None:
        with lock, contextlib.suppress(OSError):
            width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            minutes, seconds = divmod(int(clock.now() - started), 60)
            status = f"{minutes}:{seconds:02} {', '.join(run.doing) or 'running'} (Ctrl-C cancels)"
            above = f"{output.harmless(line)}\n" if line else ""
            sys.stderr.write(
                f"{ERASE_LINE}{above}{'' if ended.is_set() else output.harmless(status)[:width]}"
            )
            sys.stderr.flush()

    def tick() -> None:
        while not ended.wait(1):
            draw()

    run.listener = draw
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        draw()
