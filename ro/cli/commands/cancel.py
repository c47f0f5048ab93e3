from typing import Annotated

from typer import Argument

from ro.cli import output
from ro.cli.options import Json
from ro.runs import lifecycle, records
from ro.workspace import project

GROUP = "Any run"


def command(
    run_id: Annotated[
        str | None, Argument(metavar="[ID]", help="By default the latest that is going.")
    ] = None,
    json: Json = False,
) -> None:
    """End a run and everything that it started. Its edits stay; `ro undo` takes them back.

    Example: ro cancel 3f2a
    """
    lifecycle.reap_dead_runs()
    record = records.find(project.find_root(), run_id, "ended IS NULL", "run going")
    was_going = record.ended is None
    record = lifecycle.cancel(record) if was_going else record
    stopped = was_going and record.status == "cancelled"
    text = (
        "is cancelled; none of its processes is left"
        if stopped
        else f"had already ended ({record.status})"
    )
    output.result(json, record.as_json(), f"Run {record.id} {text}.")
