from ro.cli import output, running
from ro.cli.options import DryRun, Json, Yes
from ro.cli.run_options import RunId
from ro.cli.views import summary
from ro.config.layers import Config
from ro.errors import FAILED, OK, RoError
from ro.runs import lifecycle, records, undo
from ro.runs.records import Record
from ro.workspace import project

GROUP = "Any run"
ACTIONS = {"added": "bring back", "modified": "restore", "deleted": "remove"}
# Repeating `ro undo` steps further back, so an undo is undone only by its id.
UNDOABLE = "NOT undone AND kind != 'undo' AND (changed != '[]' OR before IS NOT NULL AND after IS NULL)"


def command(run_id: RunId = None, yes: Yes = False, dry_run: DryRun = False, json: Json = False) -> int:
    """Take back what a run changed. Your own edits, from before and since, stay.

    Example: ro undo
    """
    lifecycle.settle()
    target = records.find(project.find_root(), run_id, UNDOABLE, "run left to undo")
    proposal = undo.propose(target)
    text, paths = _described(target, proposal), [change.path for change in proposal.named + proposal.unnamed]
    if dry_run:
        output.result(json, {"id": target.id, "changed_files": paths, "left": proposal.left}, text)
        return OK
    output.say(text)
    if not paths:
        advice = "For an earlier run, give its id from `ro history`."
        raise RoError(f"Run {target.id} has no change that can be taken back. {advice}", FAILED)
    if not output.confirm("Go ahead?", yes):
        raise RoError("Nothing was changed.", FAILED)
    request = {"target": target.id, "paths": paths, "left": proposal.left}
    config = Config(target.project, use_files=False)  # the run may have broken them
    return running.start("undo", f"{target.id}: {target.title}", config, request, json=json, parent=target)


def _described(target: Record, proposal: undo.Proposal) -> str:
    lines = [f"Undo {target.id} ({target.title[:60]}):"]
    lines += [f"  {ACTIONS[change.status]:11}{change.path}" for change in proposal.named]
    if proposal.unnamed:
        lines.append("Changed during the run but not by its edit tools, so by a command or by you:")
        lines += [f"  {ACTIONS[change.status]:11}{change.path}" for change in proposal.unnamed]
    if proposal.left:
        lines += ["Left as they are:", *(f"  {path}: {reason}" for path, reason in proposal.left.items())]
    if target.not_covered:
        lines.append(f"Not covered: {summary.some(target.not_covered)}")
    if proposal.head_moved:
        lines.append("HEAD has moved since. Only files are restored; commits and branches stay.")
    return "\n".join(lines)
