"""The tests, and repairs while they fail."""

from ro.config.setting_types import Setting, whole_number
from ro.testing import verdict
from ro.workflows import agents, staff
from ro.workflows.agents import Brief
from ro.workflows.job import Halt, Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

RETRIES = Setting("retries", 4, whole_number(0, 20), "Repairs after the tests fail.")
OPTIONS = (RETRIES,)


def outline(options: Options) -> Outline:
    return Outline(("builder",), options[RETRIES], writes=True, tests="needed")


def run(job: Job, options: Options) -> None:
    found, seen = verdict.of(job, job.tree, "after the build"), {(job.tree, *job.restored)}
    for number in range(1, options[RETRIES] + 1):
        if not found.failing:
            break
        brief = Brief("fix", "builder", staff.builder(job), {"verdict": found, "findings": []})
        agents.adopt(job, agents.build(job, f"repair {number}", brief, job.tree))
        found = verdict.of(job, job.tree, f"after repair {number}")
        if (state := (job.tree, *job.restored)) in seen:
            job.note(f"Repair {number} made no progress, so no more were tried.")
            break
        seen.add(state)
    if found.new:
        raise Halt  # the report names them
