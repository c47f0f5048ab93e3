"""Gives the verdict of the tests on a tree: its failures, and the tests that it has changed."""

from ro.ecosystems.base import ChosenTests
from ro.runs.changed_tests import REFUSED, ChangedTest
from ro.testing import comparison, guard, ruling
from ro.testing.comparison import SuiteVerdict
from ro.testing.purposes import SuitePurpose
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.testing.ruling import RulingCase
from ro.workflows import roles
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import ALLOW_OLD_FAILURES, EDIT_TESTS

NO_TESTS = SuiteVerdict(SuiteResults(0, True, [], [], {}, ""), new=[], old=[], excused=[])


def judge_tree(
    context: WorkflowContext,
    tree: str,
    label: str,
    author: str | None = None,
    purpose: SuitePurpose = SuitePurpose.CHECK,
) -> SuiteVerdict:
    """Test a tree as it is and, once that breaks nothing, with the original tests.

    `author` wrote it, if that is not whoever built the work so far.
    """
    verdict = test_tree(context, tree, label, purpose)
    if verdict.new or not context.tests.command or tree == context.base_tree:
        return verdict
    changed = _rule_on_changes(context, tree, verdict, author or context.work.first_author)
    refused = [change.test for change in changed if change.ruling == REFUSED]
    return verdict._replace(new=refused, missing=(), changed=changed)


def test_tree(
    context: WorkflowContext, tree: str, label: str, purpose: SuitePurpose = SuitePurpose.CHECK
) -> SuiteVerdict:
    """Compare a tree's results with those before the work. A new failure is run again first."""
    tests = context.tests
    if not tests.command:
        return NO_TESTS
    required = context.work.required
    baseline = tests.run_baseline()
    results = tests.run_on(tree, label, purpose=purpose)
    suspects = [test for test in results.failed if test not in baseline.failed]
    results = tests.settle_flaky(tree, results, [t for t in suspects if t not in required])
    context.log.add_flaky_tests(results.flaky)
    excuse_old = context.options[ALLOW_OLD_FAILURES]
    verdict = comparison.compare_to_baseline(baseline, results, required, excuse_old)
    if verdict.excused and not verdict.failing and tree != context.base_tree:
        return _test_past_excused(context, tree, verdict)
    return verdict


def _test_past_excused(context: WorkflowContext, tree: str, verdict: SuiteVerdict) -> SuiteVerdict:
    """Run the command with only a test that passes, so that what follows the runner in it runs."""
    tests = context.tests
    baseline = tests.run_baseline()
    passing = [case for case in baseline.samples if case.status == "passed"]
    if not (passing and baseline.can_choose):
        return verdict
    chosen = ChosenTests(passing)
    results = tests.run_on(tree, f"{verdict.results.label}, without the excused", chosen)
    if WHOLE_COMMAND not in results.failed:
        return verdict
    label = "before the work, without the excused"
    if tests.run_on(context.base_tree, label, chosen, purpose=SuitePurpose.BASELINE).failed:
        return verdict
    failed = verdict.results.failed | {WHOLE_COMMAND: results.failed[WHOLE_COMMAND]}
    results = verdict.results._replace(failed=failed, output=results.output)
    return verdict._replace(results=results, new=[WHOLE_COMMAND])


def test_before_new_tests(context: WorkflowContext, label: str) -> SuiteResults:
    """Test the work so far. Halt if the failures of new tests could not be told from these."""
    results = test_tree(context, context.work.tree, label).results
    if results.failed and not results.itemized:
        raise HaltWorkflow(
            f"`{context.tests.command}` fails already and reports no single tests, "
            "so new tests cannot be judged."
        )
    return results


def _rule_on_changes(
    context: WorkflowContext, tree: str, verdict: SuiteVerdict, author: str | None
) -> list[ChangedTest]:
    work = context.work
    tests = context.tests
    originals = guard.restore_originals(context.trees.objects, work.tests_tree, tree, tests.command)
    changes = {}
    if originals:
        known = {*verdict.results.failed, *verdict.results.flaky}
        found = guard.find_changed_tests(tests, originals, lambda chosen: verdict.results, known)
        changes = {change.test: change for change in found}
    changes |= {test: ChangedTest(test, "gone") for test in verdict.missing}

    # A frozen test cannot be edited, but another runner's set-up could make it pass.
    in_question = [
        change
        for change in changes.values()
        if not context.options[EDIT_TESTS] or (originals and change.test in work.required)
    ]
    if in_question:
        providers = roles.order_for_call(context.run, context.providers_for("reviewer", author))
        case = RulingCase(
            context.task, work.tests_tree, tree, originals, in_question, work.steering
        )
        changes |= {each.test: each for each in ruling.rule(context.run, providers, case)}
    return list(changes.values())
