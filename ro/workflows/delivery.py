"""Getting work to the user: into their folder, or as a patch."""

import re
import shutil
import time
from typing import NamedTuple

from ro import paths
from ro.errors import UNAVAILABLE
from ro.providers.protocol import Json
from ro.review import ledger
from ro.review.findings import LIVE
from ro.runs import records, retention
from ro.runs.context import Run, RunResult
from ro.runs.requests import ApplyPatchRequest
from ro.snapshots import capture, restore
from ro.testing import verdict
from ro.workflows import leftovers
from ro.workflows.job import Job

RESULT = "result"


class Delivered(NamedTuple):
    changed: list[str]
    withheld: list[
        str
    ]  # new files where the user has an ignored one, which the builder could not see

    @property
    def warning(self) -> str:
        return f"Not applied, since you have an ignored file of that name: {verdict.named(self.withheld)}."


def apply(run: Run, base: str, tree: str, findings: list[Json]) -> Delivered:
    """Make the change in the project, on top of any edits made meanwhile. On a conflict: nothing, and a RoError."""
    plan = restore.plan_restore(run.root, base, tree)
    withheld = capture.filter_uncovered(run.root, base, plan.conflicts) + plan.left_alone
    plan = plan._replace(conflicts=[path for path in plan.conflicts if path not in withheld])
    changed = [change.path for change in plan.changes]
    if not plan.conflicts:
        run.snapshot_before_edits(watched=changed)
        run.record_edits(changed)
    restore.apply_plan(run.root, plan, run.id)
    ledger.hand_over(run.root, [finding["id"] for finding in findings if finding["status"] in LIVE])
    return Delivered(changed, withheld)


def apply_result(job: Job) -> None:
    delivered = apply(job.run, job.start, job.tree, job.findings)
    job.is_applied = True
    if delivered.withheld:
        entries = job.code.entries(job.tree)
        job.left_out |= {path: entries.get(path) for path in delivered.withheld}
        job.unchecked.append(
            f"{delivered.warning} The patch `{leftovers.PATCH}` has the builder's."
        )


def apply_kept(run: Run, request: ApplyPatchRequest) -> RunResult:
    """The whole of a run that `ro flow apply` starts."""
    patch, source = request.patch, request.source
    details = records.get(source).details
    findings = details["findings"] if patch.tree == details["tree"] else []
    delivered = apply(run, patch.base, patch.tree, findings)
    described = f"`{patch.name}` of run {source}"
    answer = f"Applied {described}. `ro undo` takes it back." if delivered.changed else None
    if delivered.withheld:
        return RunResult(answer, patch.provider, UNAVAILABLE, delivered.warning)
    return RunResult(answer or f"The project has {described} already.", patch.provider)


def keep_patches(job: Job) -> list[Json]:
    """Write all the work there is, each piece as a change to the project as it was when the workflow began."""
    loose = {
        re.sub(r"\W+", "-", name): tree
        for name, tree in job.loose.items()
        if tree not in job.rivals.values()
    }
    everything = {
        RESULT: job.tree,
        **job.rivals,
        **loose,
        leftovers.PATCH: job.code.edit(job.start, job.left_out),
    }
    pieces = {name: tree for name, tree in everything.items() if tree != job.start}
    if pieces:
        job.code.keep(*pieces.values())
    for folder in paths.state_dir("patches").iterdir():
        if folder.stat().st_mtime < time.time() - retention.MAX_AGE:
            shutil.rmtree(folder, ignore_errors=True)
    providers = {racer["name"]: racer["provider"] for race in job.races for racer in race["racers"]}
    providers[RESULT] = next(iter(job.authors), None)
    kept = []
    for name, tree in pieces.items():
        path = paths.state_dir("patches", job.run.id) / f"{name}.patch"
        with path.open("wb") as file:
            file.writelines(job.code.patch(job.start, tree))
        kept.append(
            {
                "name": name,
                "base": job.start,
                "tree": tree,
                "file": str(path),
                "provider": providers.get(name),
            }
        )
    return kept
