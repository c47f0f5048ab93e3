from typing import Annotated

from typer import Option

from ro.cli import launch, output
from ro.cli.options import DryRun, Json, Yes
from ro.cli.run_options import RunId
from ro.cli.views import summary
from ro.config.layers import Config
from ro.errors import FAILED, OK, RoError
from ro.runs import lifecycle, records, undo
from ro.runs.records import RunRecord
from ro.workspace import project

GROUP = "Any run"
ACTIONS = {"added": "bring back", "modified": "restore", "deleted": "remove"}
# Repeating `ro undo` steps further back, so an undo is undone only by its id.
UNDOABLE = (
    "NOT undone AND kind != 'undo' AND (changed != '[]' OR before IS NOT NULL AND after IS NULL)"
)


def command(
    run_id: RunId = None,
    everything: Annotated[
        bool,
        Option("--all", help="If the run has no closing snapshot, take back all since its start."),
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Take back what a run changed. Your own edits, from before and since, stay.

    Example: ro undo
    """
    lifecycle.reap_dead_runs()
    target = records.find(project.find_root(), run_id, UNDOABLE, "run left to undo")
    proposal = undo.propose(target, everything)
    text, paths = (
        _described(target, proposal),
        [change.path for change in proposal.named + proposal.unnamed],
    )
    if dry_run:
        result = {
            "id": target.id,
            "changed_files": paths,
            "left": proposal.left,
            "lost": proposal.lost,
        }
        output.result(json, result, text)
        return OK
    output.say(text)
    if not paths:
        advice = "For an earlier run, give its id from `ro history`."
        raise RoError(f"Run {target.id} has no change that can be taken back. {advice}", FAILED)
    if not output.confirm("Go ahead?", yes):
        raise RoError("Nothing was changed.", FAILED)
    request = {"target": target.id, "paths": paths, "left": proposal.left, "lost": proposal.lost}
    config = Config(target.project, use_files=False)  # the run may have broken them
    return launch.start(
        "undo", f"{target.id}: {target.title}", config, request, json=json, parent=target
    )


def _described(target: RunRecord, proposal: undo.Proposal) -> str:
    lines = [f"Undo {target.id} ({target.title[:60]}):"]
    moved = {path for move in proposal.moves for path in (move.origin, move.destination)}
    named, unnamed = (
        [f"  {ACTIONS[status]:11}{path}" for path, status in changes if path not in moved]
        for changes in (proposal.named, proposal.unnamed)
    )
    lines += named
    lines += [f"  {'move back':11}{move.destination} -> {move.origin}" for move in proposal.moves]
    if unnamed:
        lines += [
            "Changed during the run but not by its edit tools, so by a command or by you:",
            *unnamed,
        ]
    if proposal.left:
        lines += [
            "Left as they are:",
            *(f"  {path}: {reason}" for path, reason in proposal.left.items()),
        ]
    if proposal.lost:
        lines += ["Gone, and no snapshot has them:", *(f"  {path}" for path in proposal.lost)]
    if skipped := [
        path for path in target.not_covered if path not in target.lost and path not in moved
    ]:
        lines.append(f"Not covered: {summary.some(skipped)}")
    if proposal.head_moved:
        lines.append("HEAD has moved since. Only files are restored; commits and branches stay.")
    return "\n".join(lines)
