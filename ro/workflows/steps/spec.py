"""A spec of behaviour, and stubs of the interface for tests to load."""

from ro import project
from ro.testing import guard
from ro.workflows import agents, staff
from ro.workflows.agents import Brief
from ro.workflows.job import Halt, Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

OPTIONS = ()


def outline(options: Options) -> Outline:
    return Outline(("planner",), 1, writes=True)


def run(job: Job, options: Options) -> None:
    brief = Brief(
        "spec", "architect", staff.choice(job.config, job.options, "planner"), effort="high"
    )
    done = agents.build(job, "spec", brief, job.tree)
    if not done.answer.strip():
        raise Halt("The spec is empty.")
    # A document would show the spec to the builder, and a test would not be blind.
    others = {
        path: old
        for path, old, _ in job.code.differences(job.tree, done.tree)
        if guard.is_test(path) or path.lower().endswith(project.PROSE_SUFFIXES)
    }
    job.spec, job.tree, job.has_only_stubs = done.answer, job.code.edit(done.tree, others), True
