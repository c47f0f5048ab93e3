"""The run of kind `workflow`: its steps, one after another."""

from contextlib import ExitStack

from ro.errors import CANCELLED, FAILED, OK, UNAVAILABLE, USAGE, Cancelled, RoError
from ro.runs import fallback
from ro.runs.context import Run, RunResult
from ro.runs.requests import WorkflowRequest
from ro.snapshots import checkouts
from ro.workflows import account, steps
from ro.workflows.budget import Budget, Spent
from ro.workflows.job import Halt, Job
from ro.workflows.options import Options


def execute(run: Run, request: WorkflowRequest) -> RunResult:
    checkouts.sweep("copies")  # those of a killed run, even if this one needs none
    budget = Budget(run)
    run.before_call = budget.spend
    with ExitStack() as stack:
        job = Job(run, request, stack)
        try:
            _walk(job)
        except (Cancelled, RoError) as stop:
            if isinstance(stop, RoError) and stop.exit_code == USAGE and not budget.spent:
                raise  # a refusal to start leaves nothing to report
            exit_code, error = _interrupted(job, stop)
        else:
            exit_code = FAILED if job.problems else UNAVAILABLE if job.unchecked else OK
            error = " ".join(job.problems + job.unchecked)
        details = account.details(job) | {"calls": budget.spent}
    return RunResult(
        account.report(details), next(iter(job.authors), None), exit_code, error or None, details
    )


def _walk(job: Job) -> None:
    if job.tests.command and not job.tests.baseline.itemized:
        job.note(
            f"`{job.tests.command}` wrote no JUnit XML, so only its exit code counts: "
            "single tests, and new failures and old ones, could not be told apart."
        )
    is_halted = False
    for position, (kind, written) in enumerate(job.request.steps, 1):
        if is_halted and kind != "report":
            continue
        job.position = position
        job.run.say(f"Step {position} of {len(job.request.steps)}: {kind}")
        try:
            steps.load(kind).run(job, Options(written))
        except Halt as halt:
            job.problems += halt.args
            is_halted = True
        job.loose.clear()


def _interrupted(job: Job, stop: Cancelled | RoError) -> tuple[int, str]:
    job.is_finished = False
    if isinstance(stop, Cancelled):
        return CANCELLED, f"Cancelled. `ro resume {job.run.id}` continues it."
    if isinstance(stop, Spent):
        return (
            FAILED,
            f"{stop}\n`ro resume {job.run.id} --max-calls N` continues it, with a higher limit.",
        )
    has_failed = (isinstance(stop, fallback.NoAnswer) and stop.out_of_time) or any(
        finding["blocking"] for finding in job.findings
    )
    advice = f"\n`ro resume {job.run.id}` continues it." if len(job.recorded) > 1 else ""
    return FAILED if has_failed else stop.exit_code, f"{stop}{advice}"
