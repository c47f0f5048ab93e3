import sys
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from ro.cli import launch, output
from ro.cli.options import Json
from ro.cli.run_options import RunId
from ro.errors import FAILED, OK, RoError
from ro.runs import lifecycle, records
from ro.runs.records import RunRecord
from ro.workspace import project, snapshots

GROUP = "Any run"


def command(
    run_id: RunId = None,
    diff: Annotated[bool, Option("--diff", help="Show what the run changed, as a patch.")] = False,
    json: Json = False,
) -> int:
    """Print a run's result again, with its exit code.

    Example: ro result --diff
    """
    lifecycle.reap_dead_runs()
    record = records.find(project.find_root(), run_id)
    if not diff or record.ended is None:
        return launch.present(record, json)
    if record.before and not record.after:
        advice = f"`ro undo {record.id} --dry-run` lists what differs now."
        raise RoError(
            f"Run {record.id} has no closing snapshot, so its change is not known. {advice}", FAILED
        )
    if json:
        output.show_json(
            record.as_json() | {"diff": b"".join(_patch(record)).decode(errors="replace")}
        )
    elif not record.changed:
        output.say(f"Run {record.id} changed no files.")
    elif sys.stdout.isatty():
        for line in _patch(record):
            output.show(line.decode(errors="replace").rstrip("\r\n"))
    else:
        sys.stdout.buffer.writelines(_patch(record))  # exact bytes, so that `git apply` takes it
    return OK


def _patch(record: RunRecord) -> Iterator[bytes]:
    if record.before and record.after and record.changed:
        before, after = record.before.tree, record.after.tree
        is_whole = len(snapshots.changes(record.project, before, after)) == len(record.changed)
        yield from snapshots.diff(record.project, before, after, () if is_whole else record.changed)
