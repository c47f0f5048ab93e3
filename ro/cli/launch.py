"""Starts a run from the command line, and prints how it ended."""

import math
from typing import NamedTuple

from ro.api import runs
from ro.cli import output, progress
from ro.cli.run_options import LaunchOptions
from ro.cli.views import results
from ro.errors import CANCELLED, OK, UNAVAILABLE, Cancelled
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord


class Launch(NamedTuple):
    """A run that a command wants started. Calling it does so, and returns the exit code.

    Commands return this rather than start the run, so that `ro chat` can start it in its own way.
    """

    new_run: NewRun
    caller: Caller
    options: LaunchOptions = LaunchOptions()

    def __call__(self) -> int:
        as_json = self.options.json
        if not self.options.background:
            return present(run_here(self.new_run, self.caller), as_json)
        record = runs.start_in_background(self.new_run, self.caller)
        if self.options.wait:
            output.say(f"Run {record.id} is in the background.")
            return follow(record, as_json)
        output.result(as_json, record.as_json(), record.id)
        output.say(f"Follow it with: ro status {record.id} --wait")
        return OK


def run_here(new_run: NewRun, caller: Caller) -> RunRecord:
    """Do a run in this process, and show its progress."""
    return runs.start(new_run, caller, progress.show_progress)


def follow(
    record: RunRecord, as_json: bool, seconds: float = math.inf, advice_if_unfinished: str = ""
) -> int:
    """Show a run's progress until it ends or the time is up, and then present it."""
    try:
        record = runs.wait(record, output.say, seconds)
    except Cancelled:
        message = f"Stopped following. The run goes on; `ro cancel {record.id}` ends it."
        return output.fail(message, CANCELLED, as_json)
    exit_code = present(record, as_json)
    if record.ended is None and advice_if_unfinished:
        output.say(advice_if_unfinished)
    return exit_code


def present(record: RunRecord, as_json: bool) -> int:
    """Print a run's result, and return its exit code. One that has not ended is incomplete."""
    if as_json:
        output.show_json(record.as_json())
    elif record.ended:
        results.show(record)
    if record.error:
        output.say(f"ro: {record.error}")
    if record.exit_code is None:
        output.say(
            f"Run {record.id} is still {record.status}. "
            f"`ro status {record.id} --wait` waits for it."
        )
        return UNAVAILABLE
    return record.exit_code
