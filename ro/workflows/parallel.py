"""Runs several workers side by side, and goes on without those that stall or break down."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

from ro.config.settings import WORKER_TIMEOUT
from ro.errors import FAILED, RoError
from ro.providers.protocol import Outcome
from ro.runs.fallback import NoAnswer
from ro.workflows.context import WorkflowContext

T = TypeVar("T")

# These say nothing about a provider's next call, unlike a limit or an outage.
WORKERS_OWN_FAULTS = (Outcome.TIMEOUT, Outcome.ERROR, Outcome.CONTEXT)


class LostWorker(NamedTuple):
    """A worker that the workflow went on without. A resumed run does not ask it again."""

    step: str
    cause: str


def run_workers(context: WorkflowContext, jobs: Mapping[str, Callable[[], T]]) -> dict[str, T]:
    """Do the jobs, which are keyed by their steps' names, and return the results that there are.

    If the providers or the whole run's time are out, that is raised, so that `ro resume` can do
    the rest.
    """
    lost_earlier = context.journal.list_recorded(context.work.tree, LostWorker)
    earlier_causes = {lost.step: lost.cause for lost in lost_earlier if lost.cause}
    results: dict[str, T] = {}
    failures: dict[str, NoAnswer] = {}

    def do_job(step: str) -> None:
        if step in earlier_causes:
            context.log.note(f"`{step}` gave no result: {earlier_causes[step]}")
            return
        try:
            results[step] = jobs[step]()
        except NoAnswer as failure:
            faults = [reply for reply in failure.replies if reply.outcome in WORKERS_OWN_FAULTS]
            if not faults or context.run.seconds_left <= 0:
                raise
            failures[step] = failure
            context.log.note(f"`{step}` gave no result: {faults[0].message}")

    context.run.parallel([partial(do_job, step) for step in jobs])
    if failures and len(failures) == len(jobs):
        raise _explain_total_loss(context, list(failures.values()))
    for step, failure in failures.items():
        _record_loss(context, LostWorker(step, failure.replies[0].message))
    return {step: results[step] for step in jobs if step in results}


def _explain_total_loss(context: WorkflowContext, failures: list[NoAnswer]) -> RoError:
    for failure in failures:
        if not failure.out_of_time:
            return failure
    seconds = context.run.config[WORKER_TIMEOUT]
    return RoError(f"No worker finished in {seconds:g} s; --worker-timeout raises it.", FAILED)


def _record_loss(context: WorkflowContext, lost: LostWorker) -> None:
    context.journal.record(f"{lost.step}, lost", context.work.tree, LostWorker, lambda: lost)
