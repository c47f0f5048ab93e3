"""The step `spec`: a spec of the behaviour, and stubs of the interface for tests to load."""

from ro import project
from ro.testing import guard
from ro.workflows import agents
from ro.workflows.agents import Assignment
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline


def outline(options: FlowOptions) -> StepOutline:
    return StepOutline(["planner"], most_calls=1, writes=True)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Have the spec and the stubs written, and drop any test or document that came with them."""
    assignment = Assignment("spec", "architect", context.providers_for("planner"), effort="high")
    built = agents.build(context, "spec", assignment, context.work.tree)
    if not built.answer.strip():
        raise HaltWorkflow("The spec is empty.")
    # A document would show the spec to the builder, and a test would not be blind.
    reverts = {
        path: old
        for path, old, _ in context.trees.list_differences(context.work.tree, built.tree)
        if guard.is_test_file(path) or path.lower().endswith(project.PROSE_SUFFIXES)
    }
    context.work.set_spec(built.answer, context.trees.edit(built.tree, reverts))


STEP = StepKind(outline, run, needs_task=True)
