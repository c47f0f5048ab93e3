from typing import Annotated

from typer import Option

from ro.cli import launch, output
from ro.cli.options import Json
from ro.cli.run_options import RunId, Wait
from ro.cli.views import summary
from ro.config import file
from ro.config.keys.runs import TIMEOUT
from ro.errors import OK
from ro.runs import lifecycle, logs, records
from ro.runs.context import step_title
from ro.runs.records import RunRecord
from ro.workspace import project

GROUP = "Any run"
RECENT = 10
LOG_LINES = 6


def command(
    run_id: RunId = None,
    everything: Annotated[
        bool, Option("--all", help="Active and recent runs of every project and chat.")
    ] = False,
    wait: Wait = False,
    timeout: Annotated[
        str | None, Option("--timeout", metavar="TIME", help="Stop waiting after this long.")
    ] = None,
    json: Json = False,
) -> int:
    """Show how a run is going.

    Example: ro status 3f2a --wait
    """
    lifecycle.reap_dead_runs()
    root = project.find_root()
    if everything and run_id is None and not wait:
        found = records.select("ended IS NULL") + records.select("ended IS NOT NULL", limit=RECENT)
        runs = [record.as_json() for record in found]
        output.result(json, runs, summary.listing(runs, with_project=True) or "No runs yet.")
        return OK
    where, values = records.scope(root)
    if run_id is None and not wait and not records.select(where, values, 1):
        output.result(
            json,
            None,
            "No runs here yet. `ro status --all` shows those of other projects and chats.",
        )
        return OK
    record = records.find(root, run_id)
    if wait:
        seconds = file.parsed(TIMEOUT, timeout, "command line").value if timeout else float("inf")
        return launch.follow(record, json, seconds)
    text = _described(record)
    others = records.select(f"{where} AND ended IS NULL AND number != ?", [*values, record.number])
    if others and run_id is None:
        text += f"\n\nAlso going:\n{summary.listing([other.as_json() for other in others])}"
    output.result(json, record.as_json(), text)
    return OK


def _described(record: RunRecord) -> str:
    lines = [summary.headline(record), f"{record.kind}: {record.title}"]
    lines += [f"  {step.status:10}{step_title(step.name)}" for step in record.steps()]
    if record.ended is None:
        lines += [f"  {line}" for line in logs.tail(record.id, LOG_LINES)]
    if record.changed:
        lines.append(f"Changed{' (undone)' * record.undone}: {summary.some(record.changed)}")
    return "\n".join([*lines, *filter(None, [record.error])])
