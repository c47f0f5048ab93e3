"""Getting work to the user: into their folder, or as a patch."""

import re
import shutil
import time

from ro import paths
from ro.providers.protocol import Json
from ro.review import ledger
from ro.review.findings import LIVE
from ro.runs import records, upkeep
from ro.runs.active import Result, Run
from ro.workflows.job import Job
from ro.workspace import restore

RESULT = "result"


def apply(run: Run, base: str, tree: str, findings: list[Json]) -> list[str]:
    """Make the change in the project, on top of any edits made meanwhile. On a conflict: nothing, and a RoError."""
    plan = restore.plan(run.root, base, tree)
    if not plan.conflicts:
        run.protect()
        run.name_files(change.path for change in plan.changes)
    restore.apply(run.root, plan)
    ledger.hand_over(run.root, [finding["id"] for finding in findings if finding["status"] in LIVE])
    return [change.path for change in plan.changes]


def apply_kept(run: Run) -> Result:
    """The whole of a run that `ro flow apply` starts."""
    patch, source = run.request["patch"], run.request["source"]
    details = records.get(source).details
    changed = apply(run, patch["base"], patch["tree"], details["findings"] if patch["tree"] == details["tree"] else [])
    described = f"`{patch['name']}` of run {source}"
    answer = f"Applied {described}. `ro undo` takes it back." if changed else f"The project has {described} already."
    return Result(answer, patch["provider"])


def keep_patches(job: Job) -> list[Json]:
    """Write all the work there is, each piece as a change to the project as it was when the workflow began."""
    loose = {re.sub(r"\W+", "-", name): tree for name, tree in job.loose.items() if tree not in job.rivals.values()}
    pieces = {name: tree for name, tree in {RESULT: job.tree, **job.rivals, **loose}.items() if tree != job.start}
    if pieces:
        job.code.keep(*pieces.values())
    for folder in paths.state_dir("patches").iterdir():
        if folder.stat().st_mtime < time.time() - upkeep.MAX_AGE:
            shutil.rmtree(folder, ignore_errors=True)
    providers = {racer["name"]: racer["provider"] for race in job.races for racer in race["racers"]}
    providers[RESULT] = next(iter(job.authors), None)
    kept = []
    for name, tree in pieces.items():
        path = paths.state_dir("patches", job.run.id) / f"{name}.patch"
        with path.open("wb") as file:
            file.writelines(job.code.patch(job.start, tree))
        kept.append({"name": name, "base": job.start, "tree": tree, "file": str(path), "provider": providers.get(name)})
    return kept
