"""Starting a run of any kind from the command line, and presenting it."""

import time

from ro.cli import kinds, output, progress, views
from ro.config.layers import Config
from ro.errors import CANCELLED, OK, UNAVAILABLE, Cancelled
from ro.providers.protocol import Json
from ro.runs import chat, lifecycle, logs, records
from ro.runs.records import RunRecord


def start(
    kind: str,
    title: str,
    config: Config,
    request: Json,
    *,
    json: bool,
    background: bool = False,
    wait: bool = False,
    parent: RunRecord | None = None,
) -> int:
    """Do the run, or detach it, and return the exit code."""
    if not background:
        return present(here(kind, title, config, request, parent), json)
    chat.require_room_to_run()
    record = lifecycle.detach(lifecycle.create(kind, title, config, request, parent))
    if wait:
        output.say(f"Run {record.id} is in the background.")
        return follow(record, json)
    output.result(json, record.as_json(), record.id)
    output.say(f"Follow it with: ro status {record.id} --wait")
    return OK


def here(
    kind: str, title: str, config: Config, request: Json, parent: RunRecord | None = None
) -> RunRecord:
    """Do the run in this process, showing its progress."""
    chat.require_room_to_run()
    work = kinds.function(kind)
    run = lifecycle.create(kind, title, config, request, parent)
    with progress.showing(run):
        return lifecycle.execute(run, work)


def follow(record: RunRecord, json: bool, seconds: float = float("inf")) -> int:
    try:
        for line in logs.follow(record.id, time.monotonic() + seconds):
            output.say(line)
    except Cancelled:
        message = f"Stopped following. The run goes on; `ro cancel {record.id}` ends it."
        return output.fail(["--json"] * json, message, CANCELLED)
    lifecycle.reap_dead_runs()
    return present(records.get(record.id), json)


def present(record: RunRecord, json: bool) -> int:
    """Print a run's result, and return its exit code. One that has not ended is incomplete."""
    if json:
        output.show_json(record.as_json())
    elif record.ended:
        views.show(record)
    if record.error:
        output.say(f"ro: {record.error}")
    if record.exit_code is None:
        output.say(
            f"Run {record.id} is still {record.status}. `ro status {record.id} --wait` waits for it."
        )
        return UNAVAILABLE
    return record.exit_code
