"""The step `build`: the work itself, by one builder or by the best of several."""

from ro.config.setting_types import Setting
from ro.workflows import agents, races, worker_lists
from ro.workflows.agents import Assignment
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline, UseOfTests
from ro.workflows.worker_lists import Worker

BUILDERS: Setting[tuple[Worker, ...]] = Setting(
    "builders",
    (),
    worker_lists.parse_workers,
    "Who builds, as in 2:claude,1:codex. If there are several, they race.",
)


def outline(options: FlowOptions) -> StepOutline:
    workers = options[BUILDERS]
    if len(workers) > 1:
        return races.outline_race(workers)
    return StepOutline(workers or ["builder"], most_calls=1, writes=True, tests=UseOfTests.USED)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Build the task, and halt if the builder changed nothing."""
    workers = options[BUILDERS]
    values = {"has_rivals": False}
    if len(workers) > 1:
        built = races.run_race(context, workers)[0].work
    else:
        if workers:
            assignment = agents.assign_to_worker(workers[0], "build", values)
        else:
            assignment = Assignment("build", "builder", context.providers_for("builder"), values)
        built = agents.build(context, "build", assignment, context.work.tree)
    is_idle = built.tree == context.work.tree and not built.restored
    agents.adopt_work(context, built)
    if is_idle:
        raise HaltWorkflow("The builder changed nothing.")


STEP = StepKind(outline, run, [BUILDERS], needs_task=True)
