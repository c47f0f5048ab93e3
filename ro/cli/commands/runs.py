"""`ro status`, `ro result` and `ro cancel`."""

import math
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ro import masking, project
from ro.api import runs
from ro.cli import launch, output
from ro.cli.options import Json
from ro.cli.run_options import RunId, Wait
from ro.cli.views import summary
from ro.config import config_file
from ro.config.settings import TIMEOUT
from ro.errors import OK
from ro.runs import logs, records
from ro.runs.caller import Caller
from ro.runs.context import step_title
from ro.runs.records import RunRecord, StepRecord

RECENT_RUNS = 10
LOG_LINES = 6

Everywhere = Annotated[
    bool, Option("--all", help="Active and recent runs of every project and chat.")
]
WaitLimit = Annotated[
    str | None, Option("--timeout", metavar="TIME", help="Stop waiting after this long.")
]
AsPatch = Annotated[bool, Option("--diff", help="Show what the run changed, as a patch.")]
RunningId = Annotated[
    str | None, Argument(metavar="[ID]", help="By default the latest that is going.")
]


def status(
    run_id: RunId = None,
    everywhere: Everywhere = False,
    wait: Wait = False,
    timeout: WaitLimit = None,
    json: Json = False,
) -> int:
    """Show how a run is going.

    Example: ro status 3f2a --wait
    """
    root = project.find_root()
    caller = Caller.from_environment()
    if wait:
        record = runs.find(root, caller, run_id)
        seconds = (
            config_file.parse_value(TIMEOUT, timeout, "command line").value if timeout else math.inf
        )
        return launch.follow(record, json, seconds)
    if run_id is not None:
        record = runs.find(root, caller, run_id)
        output.result(json, record.as_json(), _describe(record))
    elif everywhere:
        found = runs.list_everywhere(RECENT_RUNS)
        text = summary.list_runs(found, with_project=True) or "No runs yet."
        output.result(json, [record.as_json() for record in found], text)
    else:
        _show_latest(root, caller, json)
    return OK


def result(run_id: RunId = None, diff: AsPatch = False, json: Json = False) -> int:
    """Print a run's result again, with its exit code.

    Example: ro result --diff
    """
    record = runs.find(project.find_root(), Caller.from_environment(), run_id)
    if not diff or record.ended is None:
        return launch.present(record, json)
    patch = runs.read_patch(record)
    if json:
        output.show_json(record.as_json() | {"diff": b"".join(patch).decode(errors="replace")})
    elif not record.changed:
        output.say(f"Run {record.id} changed no files.")
    elif sys.stdout.isatty():
        for line in patch:
            output.show(line.decode(errors="replace").rstrip("\r\n"))
    else:
        sys.stdout.buffer.writelines(patch)  # exact bytes, so that `git apply` takes it
    return OK


def cancel(run_id: RunningId = None, json: Json = False) -> None:
    """End a run and everything that it started. Its edits stay; `ro undo` takes them back.

    Example: ro cancel 3f2a
    """
    before = runs.find(project.find_root(), Caller.from_environment(), run_id, records.UNFINISHED)
    record = runs.cancel(before)
    if before.ended is None and record.status == "cancelled":
        text = f"Run {record.id} is cancelled; none of its processes is left."
    else:
        text = f"Run {record.id} had already ended ({record.status})."
    output.result(json, record.as_json(), text)


def _show_latest(root: Path, caller: Caller, json: bool) -> None:
    latest = runs.list_own(root, caller, limit=1)
    if not latest:
        text = "No runs here yet. `ro status --all` shows those of other projects and chats."
        output.result(json, None, text)
        return
    record = latest[0]
    text = _describe(record)
    unfinished = runs.list_own(root, caller, records.UNFINISHED)
    others = [other for other in unfinished if other.id != record.id]
    if others:
        text += f"\n\nAlso going:\n{summary.list_runs(others)}"
    output.result(json, record.as_json(), text)


def _describe(record: RunRecord) -> str:
    lines = [summary.headline(record), f"{record.kind}: {record.title}"]
    lines += [f"  {_describe_step(record, step)}" for step in record.steps()]
    if record.ended is None:
        lines += [f"  {line}" for line in logs.tail(record.id, LOG_LINES)]
    if record.changed:
        masking.watch_project(record.project)
        label = "Changed (undone)" if record.undone else "Changed"
        lines.append(f"{label}: {summary.list_names(record.changed)}")
    if record.error:
        lines.append(record.error)
    return "\n".join(lines)


def _describe_step(record: RunRecord, step: StepRecord) -> str:
    """Give a test run's outcome, since its step succeeds whatever the tests do."""
    title = step_title(step.name)
    if title == "tests":  # only those need the code that this loads
        from ro.report import suite_runs
        from ro.testing.results import read_suite_results
        from ro.workflows.result import read_workflow_result

        results = read_suite_results(step)
        if results:
            workflow = read_workflow_result(record)
            meaning = suite_runs.explain_results(results, workflow.tree if workflow else None)
            return f"{'ran':10}tests, {results.label}: {meaning.badge.words}"
    return f"{step.status:10}{title}"
