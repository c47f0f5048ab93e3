"""The step `spec`: a spec of the behaviour, and stubs of the interface for tests to load."""

import re

from ro import ecosystems, project
from ro.testing import file_kinds
from ro.workflows import agents
from ro.workflows.agents import Assignment
from ro.workflows.code_spans import quote, quote_names
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.result import CaughtEdit
from ro.workflows.step_kind import StepKind, StepOutline

_COMMAND_LINE = r"(?im)^\W{0,4}test command\W*:[*` ]*(\S.{0,500}?)[*` ]*$"


def outline(options: FlowOptions) -> StepOutline:
    return StepOutline(["planner"], most_calls=1, writes=True)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Have the spec and the stubs written, and a test runner set up if the project has none."""
    needs_runner = not context.tests.command
    providers = context.providers_for("planner")
    values = {"needs_runner": needs_runner}
    assignment = Assignment("spec", "specifier", providers, values, effort="high")
    built = agents.build(context, "spec", assignment, context.work.tree)
    spec = re.sub(_COMMAND_LINE, "", built.answer).strip()
    if not spec:
        raise HaltWorkflow("The spec is empty.")
    # A document would show the spec to the builder, and a test would not be blind.
    is_test = file_kinds.is_test_module if needs_runner else file_kinds.is_test_file
    reverts = {
        path: old
        for path, old, _ in context.trees.list_differences(context.work.tree, built.tree)
        if is_test(path) or _is_document(path)
    }
    if reverts:
        context.log.add_caught_edit(
            CaughtEdit("spec", built.provider, list(reverts), built.tree),
            f"{built.provider} may write no test or document. Dropped: {quote_names(reverts)}.",
        )
    context.work.set_spec(spec, context.trees.edit(built.tree, reverts))
    if needs_runner:
        _adopt_runner(context, built.answer)


def _is_document(path: str) -> bool:
    is_read_by_tools = ecosystems.has_name_in(
        (*ecosystems.BUILD_FILES, *ecosystems.RUNNER_FILES), path
    )
    return path.lower().endswith(project.PROSE_SUFFIXES) and not is_read_by_tools


def _adopt_runner(context: WorkflowContext, answer: str) -> None:
    named = re.findall(_COMMAND_LINE, answer)
    if named:
        command = named[-1]
    else:
        with context.copies.borrow(context.work.tree) as ready:
            command = ecosystems.detect_test_command(ready.copy.path)
    if command:
        context.tests.adopt_command(command, context.work.tree)
        context.work.adopt_runner()
        context.log.note(f"The project had no tests, so a runner was set up: {quote(command)}.")


STEP = StepKind(outline, run, needs_task=True)
