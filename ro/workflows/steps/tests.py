"""The step `tests`: tests written from the spec alone. They must load and fail, and are frozen."""

import re
from functools import partial
from typing import NamedTuple

from ro import ecosystems
from ro.config.setting_types import Setting, parse_text, whole_number
from ro.git.trees import TreeEntry
from ro.testing import comparison, guard
from ro.testing.results import SuiteResults
from ro.workflows import agents, parallel
from ro.workflows.agents import Assignment
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline, UseOfTests

TEST_WRITERS = Setting(
    "test-writers", 1, whole_number(1, 8), "How many write blind tests, side by side."
)
FRAMEWORK = Setting(
    "framework", "", parse_text, "The test framework to write for; else the project's."
)

# What each of a writer's tries adds to the name of its step.
TRY_SUFFIXES = ("", ", second try")
# Files that could tell a writer how the behaviour is to be built.
_PLAN_FILES = r"(?i)memory/.*\.md|(.*/)?(plans/[^/]*|([^/]*[-_.])?plan([-_.][^/]*)?)\.md"


class BlindTests(NamedTuple):
    """One writer's test files."""

    files: dict[str, TreeEntry]
    fault: str  # why they were rejected, if they were
    output: str  # of their test run


def outline(options: FlowOptions) -> StepOutline:
    writers = options[TEST_WRITERS]
    most_calls = len(TRY_SUFFIXES) * writers
    return StepOutline(["tester"] * writers, most_calls, writes=True, tests=UseOfTests.NEEDED)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Freeze the usable writers' tests into the work, and halt if there are none."""
    before = context.test_before_new_tests("the stubs")
    jobs = {
        _writer_name(number): partial(_write_tests, context, options, number, before)
        for number in range(1, options[TEST_WRITERS] + 1)
    }
    written = parallel.run_workers(context, jobs)
    files: dict[str, TreeEntry] = {}
    for name, tests in written.items():
        if tests.fault:
            context.log.note(f"The tests of {name} were rejected: {tests.fault}.")
        else:
            files |= guard.rename_collisions(tests.files, files)

    tree = context.trees.edit(context.work.tree, files)
    after = context.tests.run_on(tree, "the blind tests, together")
    if files:
        fault = _find_fault(context, files, before, after)
    else:
        fault = next(iter(written.values())).fault
    if fault:
        raise HaltWorkflow(f"There are no usable blind tests: {fault}.")
    new_tests = {*after.passed, *after.failed}.difference(before.passed, before.failed)
    context.work.freeze_tests(files, new_tests)
    context.run.say(f"Frozen: {', '.join(files)}")


def _writer_name(number: int) -> str:
    return f"test writer {number}"


def _write_tests(
    context: WorkflowContext, options: FlowOptions, number: int, before: SuiteResults
) -> BlindTests:
    """Have one writer write its tests, and mend them once if they are rejected."""
    name = _writer_name(number)
    work = context.work
    values = {
        "spec": work.spec,
        "stubs": context.trees.changed_paths(context.start.tree, work.tree),
        "framework": options[FRAMEWORK],
        "number": number,
        "writers": options[TEST_WRITERS],
    }
    tests = BlindTests({}, fault="", output="")
    for suffix in TRY_SUFFIXES:
        assignment = Assignment(
            "tests",
            "tester",
            context.providers_for("tester"),
            values | {"fault": tests.fault, "output": tests.output},
            is_visible=lambda path: not re.fullmatch(_PLAN_FILES, path),
            is_timed=True,
        )
        given_tree = context.trees.edit(work.tree, tests.files)
        written = agents.write_tests(context, name + suffix, assignment, given_tree)
        files = agents.take_new_tests(context, name, written)
        tree = context.trees.edit(work.tree, files)
        after = context.tests.run_on(tree, f"{name}, before the build")
        tests = BlindTests(files, _find_fault(context, files, before, after), after.output)
        if not tests.fault:
            break
    return tests


def _find_fault(
    context: WorkflowContext, files: dict[str, TreeEntry], before: SuiteResults, after: SuiteResults
) -> str:
    """Say why new test files cannot judge the build, or return "" if they can."""
    if not files:
        return "no new test file was written"
    if after.code is None:
        return "they do not finish"
    failures = [after.failed[test] for test in comparison.list_added_failures(before, after)]
    for case in failures:
        if case.status == "broken" or re.match(ecosystems.BROKEN_TEST_PATTERN, case.message):
            return f"they do not load ({case.name}: {case.message})"
    if before.itemized and not after.itemized:
        return "they stop the test runner"
    if comparison.ran_no_new_test(before, after):
        return f"`{context.tests.command}` runs none of them"
    if not failures:
        return "they pass before anything is built"
    return ""


STEP = StepKind(outline, run, [TEST_WRITERS, FRAMEWORK], needs_task=True, needs_earlier="spec")
