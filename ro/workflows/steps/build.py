"""The work itself: by one builder, or by the best of several."""

from typing import Any

from ro.config.setting_types import Setting
from ro.workflows import agents, contest, crew, staff
from ro.workflows.agents import Brief
from ro.workflows.crew import Worker
from ro.workflows.job import Halt, Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

BUILDERS: Setting[tuple[Worker, ...]] = Setting(
    "builders", (), crew.parse, "Who builds, as in 2:claude,1:codex; several race."
)
OPTIONS: tuple[Setting[Any], ...] = (BUILDERS,)


def outline(options: Options) -> Outline:
    names = tuple(worker.name for worker in options[BUILDERS])
    if len(names) > 1:
        return Outline(
            (*names, "judge"), len(names) + contest.MOST_CALLS_TO_JUDGE, writes=True, tests="needed"
        )
    return Outline(names or ("builder",), 1, writes=True, tests="used")


def run(job: Job, options: Options) -> None:
    workers = options[BUILDERS] or (Worker("", staff.choice(job.config, job.options, "builder")),)
    if len(workers) > 1:
        done = contest.hold(job, workers)[0].work
    else:
        brief = Brief(
            "build", workers[0].role, workers[0].provider, {"has_rivals": False}, workers[0].model
        )
        done = agents.build(job, "build", brief, job.tree)
    is_idle = done.tree == job.tree and not done.restored
    agents.adopt(job, done)
    if is_idle:
        raise Halt("The builder changed nothing.")
