"""Shows a run's progress on stderr as it happens."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from ro.cli import output, plan_prompt
from ro.escaping import escape_controls
from ro.process import clock
from ro.runs.context import Run

ERASE_LINE = "\r\x1b[K"


@contextlib.contextmanager
def show_progress(run: Run) -> Iterator[None]:
    """Print each line of progress. A terminal also gets a last line with the time and the steps."""
    if run.caller.is_person and output.can_ask():
        run.confirm_plan = plan_prompt.confirm
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        run.on_progress = output.say
        yield
        return
    lock = threading.Lock()  # held while drawing, and while the user is asked something
    ended = threading.Event()
    started = clock.now()

    def draw(line: str = "") -> None:
        with lock, contextlib.suppress(OSError):
            text = ERASE_LINE
            if line:
                text += f"{escape_controls(line)}\n"
            if not ended.is_set():
                text += _status_line(run, clock.now() - started)
            sys.stderr.write(text)
            sys.stderr.flush()

    def tick() -> None:
        while not ended.wait(1):
            draw()

    def confirm_plan(plan: str) -> str | None:
        with lock:
            sys.stderr.write(ERASE_LINE)
            return plan_prompt.confirm(plan)

    run.on_progress = draw
    if run.confirm_plan:
        run.confirm_plan = confirm_plan
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        draw()


def _status_line(run: Run, elapsed: float) -> str:
    minutes, seconds = divmod(int(elapsed), 60)
    steps = ", ".join(run.active_steps) or "running"
    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    return escape_controls(f"{minutes}:{seconds:02} {steps} (Ctrl-C cancels)")[: width - 1]
