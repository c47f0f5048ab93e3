"""The step `tests`: tests written from the spec alone. They must load and fail, and are frozen."""

import re
from functools import partial

from ro import ecosystems
from ro.config.setting_types import Setting, parse_text, whole_number
from ro.git.trees import TreeEntry
from ro.testing.purposes import SuitePurpose
from ro.testing.results import SuiteResults
from ro.workflows import agents, judging, new_tests, parallel
from ro.workflows.agents import Assignment
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.new_tests import Trial
from ro.workflows.options import FlowOptions
from ro.workflows.state import NewTests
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


def outline(options: FlowOptions) -> StepOutline:
    writers = options[TEST_WRITERS]
    most_calls = len(TRY_SUFFIXES) * writers
    return StepOutline(["tester"] * writers, most_calls, writes=True, tests=UseOfTests.WANTED)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Freeze the usable writers' tests into the work, and halt if there are none."""
    if not context.tests.command:
        raise HaltWorkflow("No test runner was set up. Give a test command with --verify.")
    before = context.tests.run_baseline()
    if not before.itemized:  # then only the exit code on the stubs can be compared
        before = judging.test_before_new_tests(context, "the stubs")
    jobs = {
        _writer_name(number): partial(_write_tests, context, options, number, before)
        for number in range(1, options[TEST_WRITERS] + 1)
    }
    written = parallel.run_workers(context, jobs)
    usable: dict[str, NewTests] = {}
    taken: dict[str, TreeEntry] = {}
    for name, trial in written.items():
        if trial.fault:
            context.log.note(f"The tests of {name} were rejected: {trial.fault}.")
        else:
            usable[name] = new_tests.rename_collisions(context.trees.objects, trial.new, taken)
            taken |= usable[name].files

    try_together = partial(_try_tests, context, before, "the blind tests, together")
    together, left_out = new_tests.combine(
        context, list(usable.values()), lambda new: not try_together(new).fault
    )
    for name, new in usable.items():
        if new in left_out:
            context.log.note(f"The tests of {name} were left out: they clash with another's.")
    if not together.files:
        fault = next(iter(written.values())).fault or "they do not run together"
        raise HaltWorkflow(f"There are no usable blind tests: {fault}.")
    trial = try_together(together)
    context.work.freeze_tests(together, [*trial.passed, *(case.name for case in trial.failed)])
    context.run.say(f"Frozen: {', '.join(together.files)}")


def _writer_name(number: int) -> str:
    return f"test writer {number}"


def _write_tests(
    context: WorkflowContext, options: FlowOptions, number: int, before: SuiteResults
) -> Trial:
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
    trial = Trial(NewTests({}))
    for suffix in TRY_SUFFIXES:
        assignment = Assignment(
            "tests",
            "tester",
            context.providers_for("tester"),
            values | {"fault": trial.fault, "output": trial.output},
            is_visible=lambda path: not re.fullmatch(_PLAN_FILES, path),
            is_timed=True,
        )
        given_tree = context.trees.edit(work.tree, trial.new.edits)
        written = agents.write_tests(context, name + suffix, assignment, given_tree)
        new = new_tests.take(context, name, written)
        trial = _try_tests(context, before, f"{name}, before the build", new)
        if not trial.fault:
            break
    return trial


def _try_tests(context: WorkflowContext, before: SuiteResults, label: str, new: NewTests) -> Trial:
    """Run new tests on the stubs. The trial has a fault if they cannot judge the build."""
    if not new.files:
        return Trial(new, fault="no new test file was written")
    results = new_tests.run_on_work(context, new, label, SuitePurpose.BLIND)
    trial = new_tests.read_trial(new, before, results)
    for case in trial.failed:
        if re.match(ecosystems.BROKEN_TEST_PATTERN, case.message):
            return trial._replace(fault=f"the tests do not load ({case.name}: {case.message})")
    if trial.fault == new_tests.NOT_RUN:
        return trial._replace(fault=f"`{context.tests.command}` runs none of them")
    if not (trial.fault or trial.failed):
        return trial._replace(fault="they pass before anything is built")
    return trial


STEP = StepKind(outline, run, [TEST_WRITERS, FRAMEWORK], needs_task=True, needs_earlier="spec")
