"""Builds a workflow's result and its closing report. No figure in them comes from a model."""

from ro import templates
from ro.providers.protocol import Outcome
from ro.runs.context import step_title
from ro.testing.runner import TreeResults
from ro.workflows import budget, code_spans, delivery, roles
from ro.workflows.context import WorkflowContext
from ro.workflows.result import UNTESTED, CallSummary, FailedTest, SuiteSummary, WorkflowResult

MAX_LISTED_FAILURES = 50


def build_result(context: WorkflowContext, is_finished: bool, calls: int) -> WorkflowResult:
    """Write the workflow's patches, and return its result."""
    work = context.work
    log = context.log
    asked = [
        CallSummary(step_title(attempt.step), attempt.provider, attempt.outcome)
        for attempt in budget.list_attempts(context.run.id)
        if attempt.outcome != Outcome.COOLING
    ]
    providers = sorted({call.provider for call in asked if call.outcome == Outcome.OK})
    return WorkflowResult(
        run=context.run.id,
        flow=context.request.flow,
        finished=is_finished,
        start_tree=context.start.tree,
        tree=work.tree,
        files=context.trees.changed_paths(context.start.tree, work.tree),
        applied=log.is_applied,
        left_out=sorted(context.side_work.left_out),
        patches=delivery.write_patches(context),
        work=asked,
        providers=providers,
        cross_model=roles.spans_families(providers) and not _is_self_checked(context),
        authors=list(work.authors),
        plan=work.plan,
        spec=work.spec,
        last_words=work.last_words,
        test_command=context.tests.command,
        tested=log.final_tests,
        test_runs=[_summarize_test_run(tested) for tested in context.tests.history],
        changed_tests=log.changed_tests,
        flaky_tests=sorted(log.flaky_tests),
        excused_tests=log.excused_tests,
        frozen=sorted(work.frozen),
        frozen_tests=sorted(work.required),
        races=log.races,
        parts=log.parts,
        reviews=log.reviews,
        reviewed_tree=log.reviewed_tree,
        caught=log.caught,
        attacks=list(log.attacks.values()),
        findings=log.findings,
        open=log.problems + log.unchecked,
        unchecked=log.unchecked,
        notes=log.notes,
        calls=calls,
    )


def render_report(result: WorkflowResult) -> str:
    """Return the result as Markdown, which is the run's answer."""
    report = templates.render(
        "prompts/flow_report.md",
        **result._asdict(),
        outcome=_describe_outcome(result),
        not_cross_model=_explain_not_cross_model(result),
        live=[finding for finding in result.findings if finding.is_live],
        plain=code_spans.quote,
    )
    return report.strip()


def _is_self_checked(context: WorkflowContext) -> bool:
    """Whether one family both built all of the work and did all the checking."""
    checkers = context.log.checkers
    authors = context.work.authors
    return bool(checkers and authors) and not roles.spans_families([*checkers, *authors])


def _describe_outcome(result: WorkflowResult) -> str:
    if not result.finished:
        return "interrupted"
    if not result.open:
        return f"done, but {UNTESTED}" if result.tested == UNTESTED else "done"
    if result.open == result.unchecked:
        return "incomplete"
    return "failed"


def _explain_not_cross_model(result: WorkflowResult) -> str:
    if result.cross_model or not result.providers:
        return ""
    if roles.spans_families(result.providers):
        return f"{result.authors[0]} both built and checked the work"
    return f"only {roles.name_family(result.providers)} took part"


def _summarize_test_run(tested: TreeResults) -> SuiteSummary:
    results = tested.results
    failures = [FailedTest(case.name, case.message) for case in results.failed.values()]
    return SuiteSummary(
        label=results.label,
        tree=tested.tree,
        summary=results.summary,
        exit_code=results.code,
        itemized=results.itemized,
        passed=len(results.passed),
        failed=len(results.failed),
        skipped=len(results.skipped),
        failures=failures[:MAX_LISTED_FAILURES],
        seconds=results.seconds,
        sandbox=results.sandbox,
        whole=results.is_whole,
        purpose=results.purpose,
        broken=results.has_broken,
        only_lacks_names=results.only_lacks_names,
    )
