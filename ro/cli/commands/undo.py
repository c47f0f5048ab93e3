"""`ro undo`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Option

from ro import masking, project
from ro.api import undo
from ro.cli import output
from ro.cli.launch import Launch
from ro.cli.options import DryRun, Json, Yes
from ro.cli.run_options import LaunchOptions, RunId
from ro.cli.views import summary
from ro.errors import FAILED, RoError
from ro.git.trees import FileChange
from ro.runs.caller import Caller
from ro.runs.records import RunRecord
from ro.runs.undo import UndoPreview

ACTIONS = {"added": "bring back", "modified": "restore", "deleted": "remove"}

Everything = Annotated[
    bool, Option("--all", help="If the run has no closing snapshot, take back all since its start.")
]


def command(
    run_id: RunId = None,
    everything: Everything = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> Launch | None:
    """Take back what a run changed. Your own edits, from before and since, stay.

    Example: ro undo
    """
    caller = Caller.from_environment()
    target = undo.find_target(project.find_root(), caller, run_id)
    planned = undo.preview(target, everything)
    masking.watch_project(target.project)
    text = _describe(target, planned)
    if dry_run:
        value = {
            "id": target.id,
            "changed_files": target.mask_names(planned.paths),
            "left": masking.mask_keys(planned.left),
            "lost": target.mask_names(planned.lost),
        }
        output.result(json, value, text)
        return None
    output.say(text)
    new_run = undo.prepare(target, planned)
    if not output.confirm("Go ahead?", yes):
        raise RoError("Nothing was changed.", FAILED)
    return Launch(new_run, caller, LaunchOptions(json=json))


def _describe(target: RunRecord, planned: UndoPreview) -> str:
    moved = {path for move in planned.moves for path in (move.origin, move.destination)}

    def actions(changes: Sequence[FileChange]) -> list[str]:
        return [f"  {ACTIONS[status]:11}{path}" for path, status in changes if path not in moved]

    lines = [f"Undo {target.id} ({target.title[:60]}):", *actions(planned.edited)]
    lines += [f"  {'move back':11}{move.destination} -> {move.origin}" for move in planned.moves]
    if actions(planned.other):
        lines.append("Changed during the run but not by its edit tools, so by a command or by you:")
        lines += actions(planned.other)
    if planned.left:
        lines.append("Left as they are:")
        lines += [f"  {path}: {reason}" for path, reason in planned.left.items()]
    if planned.lost:
        lines.append("Gone, and no snapshot has them:")
        lines += [f"  {path}" for path in planned.lost]
    skipped = [path for path in target.not_covered if path not in target.lost and path not in moved]
    if skipped:
        lines.append(f"Not covered: {summary.list_names(skipped)}")
    if planned.head_moved:
        lines.append("HEAD has moved since. Only files are restored; commits and branches stay.")
    return "\n".join(map(masking.mask, lines))
