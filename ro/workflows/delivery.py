"""Gets a workflow's work to the user: into their folder, or as patches."""

from collections.abc import Sequence
from typing import NamedTuple

from ro import files, paths
from ro.errors import UNAVAILABLE
from ro.review import ledger, plans
from ro.review.result import FindingView
from ro.runs import records, retention
from ro.runs.context import Run, RunResult
from ro.runs.requests import ApplyPatchRequest, KeptPatch
from ro.snapshots import capture, restore
from ro.workflows.code_spans import quote_names
from ro.workflows.context import WorkflowContext
from ro.workflows.result import read_workflow_result
from ro.workflows.state import LEFT_OUT_PATCH, RESULT_PATCH


class AppliedChange(NamedTuple):
    changed: list[str]
    # New files where the user has an ignored one, which the builder could not see.
    withheld: list[str]

    @property
    def warning(self) -> str:
        names = quote_names(self.withheld)
        return f"Not applied, since you have an ignored file of that name: {names}."


def apply_result(context: WorkflowContext) -> None:
    """Bring the work so far into the project."""
    tree = context.work.tree
    applied = _apply_change(context.run, context.start.tree, tree, context.log.findings)
    context.log.mark_applied()
    if context.request.plan:
        plans.record_build(context.run.root, context.request.plan)
    if applied.withheld:
        entries = context.trees.list_entries(tree)
        context.side_work.leave_out({path: entries.get(path) for path in applied.withheld})
        context.log.mark_incomplete(
            f"{applied.warning} The patch `{LEFT_OUT_PATCH}` has the builder's."
        )


def apply_kept(run: Run, request: ApplyPatchRequest) -> RunResult:
    """Do the run that `ro flow apply` starts."""
    patch = request.patch
    source = read_workflow_result(records.get(request.source))
    findings: Sequence[FindingView] = ()
    if source and source.tree == patch.tree:  # the other patches were not reviewed
        findings = source.findings
    applied = _apply_change(run, patch.base, patch.tree, findings)

    described = f"`{patch.name}` of run {request.source}"
    answer = f"Applied {described}. `ro undo` takes it back." if applied.changed else None
    if applied.withheld:
        return RunResult(answer, patch.provider, UNAVAILABLE, applied.warning)
    return RunResult(answer or f"The project has {described} already.", patch.provider)


def write_patches(context: WorkflowContext) -> list[KeptPatch]:
    """Write each piece of work as a change to the project as it was when the workflow began."""
    start = context.start.tree
    all_trees = {
        RESULT_PATCH: context.work.tree,
        **context.side_work.list_trees(),
        LEFT_OUT_PATCH: context.trees.edit(start, context.side_work.left_out),
    }
    trees = {name: tree for name, tree in all_trees.items() if tree != start}
    if trees:
        context.trees.pin(*trees.values())
    files.prune_folder(paths.state_dir("patches"), retention.MAX_AGE)

    providers = {RESULT_PATCH: context.work.first_author}
    for race in context.log.races:
        providers.update({racer.name: racer.provider for racer in race.racers})
    patches = []
    for name, tree in trees.items():
        path = paths.state_dir("patches", context.run.id) / f"{name}.patch"
        with path.open("wb") as file:
            file.writelines(context.trees.stream_patch(start, tree))
        patches.append(KeptPatch(name, start, tree, str(path), providers.get(name)))
    return patches


def _apply_change(run: Run, base: str, tree: str, findings: Sequence[FindingView]) -> AppliedChange:
    """Change the project, on top of any edits made meanwhile. A conflict is a RoError.

    The findings that are still open become those of the user's own work.
    """
    plan = restore.plan_restore(run.root, base, tree)
    withheld = capture.filter_uncovered(run.root, base, plan.conflicts) + plan.left_alone
    plan = plan._replace(conflicts=[path for path in plan.conflicts if path not in withheld])
    changed = [change.path for change in plan.changes]
    if not plan.conflicts:
        run.snapshot_before_edits(watched=changed)
        run.record_edits(changed)
    restore.apply_plan(run.root, plan, run.id)
    ledger.mark_applied(run.root, [finding.id for finding in findings if finding.is_live])
    return AppliedChange(changed, withheld)
