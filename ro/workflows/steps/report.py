"""The step `report`, which ends every workflow: the verdict, and applying the work."""

from ro.config.setting_types import Setting, parse_switch
from ro.errors import RoError
from ro.testing.comparison import SuiteVerdict
from ro.testing.results import WHOLE_COMMAND
from ro.workflows import delivery, judging
from ro.workflows.code_spans import quote_names
from ro.workflows.context import WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.result import UNTESTED
from ro.workflows.step_kind import BUILDING_STEPS, StepKind, StepOutline

APPLY = Setting(
    "apply", True, parse_switch, "Bring the work into the project; else only keep its patch."
)
APPLY_FAILED = Setting(
    "apply-failed", True, parse_switch, "Apply the work even if the workflow has failed."
)


def outline(options: FlowOptions) -> StepOutline:
    return StepOutline()


def run(context: WorkflowContext, options: FlowOptions) -> None:
    judge_work(context)
    apply_work(context, options)


def judge_work(context: WorkflowContext) -> None:
    """Mark the workflow as failed if tests fail or findings block."""
    log = context.log
    has_halted_with_stubs = context.work.has_only_stubs and log.problems
    if not has_halted_with_stubs:
        _judge_tests(context)
    if _was_to_build(context) and context.work.tree == context.start.tree and not log.problems:
        log.mark_failed("The work changed nothing in the end.")
    _note_dependencies(context)
    if log.blocking_findings:
        ids = quote_names(finding.id for finding in log.blocking_findings)
        log.mark_failed(f"Blocking findings are open: {ids}.")


def apply_work(context: WorkflowContext, options: FlowOptions) -> None:
    if _should_apply(context, options):
        try:
            delivery.apply_result(context)
        except RoError as error:
            context.log.mark_failed(str(error))


def _should_apply(context: WorkflowContext, options: FlowOptions) -> bool:
    if not options[APPLY] or context.work.tree == context.start.tree:
        return False
    if context.log.problems:
        return options[APPLY_FAILED] and not context.work.has_only_stubs
    return True


def _was_to_build(context: WorkflowContext) -> bool:
    return any(step.kind in BUILDING_STEPS for step in context.request.steps)


def _judge_tests(context: WorkflowContext) -> None:
    log = context.log
    verdict = judging.judge_tree(context, context.work.tree, "at the end")
    is_untested = verdict.results.found_no_test and not verdict.failing
    summary = UNTESTED if is_untested else verdict.results.summary
    log.set_final_tests(summary, verdict.changed, verdict.excused)
    if verdict.refused:
        names = quote_names(change.test for change in verdict.refused)
        log.mark_failed(
            f"The task does not call for the change to these tests: {names}. "
            "If it does, add --edit-tests."
        )
    elif verdict.new:
        log.mark_failed(f"Tests fail: {_name_failures(verdict, verdict.new)}.")
    if verdict.missing:
        log.mark_failed(f"Tests were skipped or not run: {quote_names(verdict.missing)}.")
    if log.flaky_tests:
        names = quote_names(sorted(log.flaky_tests))
        log.note(f"These are flaky, as they failed and then passed on the same code: {names}.")
    if verdict.old:
        problem = "Tests fail"
        if context.request.task or context.work.tree != context.start.tree:
            problem += " as they did before the work"
        problem += f": {_name_failures(verdict, verdict.old)}."
        if verdict.results.itemized:
            problem += " If that is unrelated, add --allow-old-failures."
        log.mark_failed(problem)
    if verdict.excused and not verdict.results.passed:
        log.mark_incomplete("No test passed, so the tests say nothing of the work.")
    if verdict.excused:
        names = quote_names(verdict.excused)
        log.note(f"These failed before the work too, and are excused: {names}.")


def _note_dependencies(context: WorkflowContext) -> None:
    """What was installed in a copy does not come back with the work."""
    changed = context.copies.find_needs(context.work.tree)
    if changed:
        context.log.note(
            f"Install the project's dependencies again: {quote_names(changed)} changed."
        )


def _name_failures(verdict: SuiteVerdict, tests: list[str]) -> str:
    if tests == [WHOLE_COMMAND]:
        return verdict.reasons[WHOLE_COMMAND]
    return quote_names(tests)


STEP = StepKind(outline, run, [APPLY, APPLY_FAILED])
