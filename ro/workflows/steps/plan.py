"""A plan, for the builders that follow."""

from ro.workflows import agents, staff
from ro.workflows.agents import Brief
from ro.workflows.job import Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

OPTIONS = ()


def outline(options: Options) -> Outline:
    return Outline(("planner",), 1)


def run(job: Job, options: Options) -> None:
    brief = Brief(
        "plan", "planner", staff.choice(job.config, job.options, "planner"), effort="high"
    )
    job.plan = agents.read(job, "plan", brief)
