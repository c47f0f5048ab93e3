"""Compares a test run with an earlier one, to tell new failures from old ones."""

from collections.abc import Set
from typing import NamedTuple

from ro.testing.results import WHOLE_COMMAND, SuiteResults


class SuiteVerdict(NamedTuple):
    """What a test run means, given what failed before the work and what has to pass."""

    results: SuiteResults
    new: list[str]  # tests that the work broke, made vanish, or had to make pass
    old: list[str]  # tests that failed before it too, and are not excused
    excused: list[str]

    @property
    def failing(self) -> list[str]:
        return self.new + self.old

    @property
    def reasons(self) -> dict[str, str]:
        """The message of each failing test."""
        failed = self.results.failed
        return {
            test: failed[test].message if test in failed else "it was skipped or not run"
            for test in self.failing
        }


def compare_to_baseline(
    baseline: SuiteResults, results: SuiteResults, required: Set[str], excuse_old: bool
) -> SuiteVerdict:
    """Sort the failures into new and old. A `required` test that fails is always new."""
    new = [test for test in results.failed if test not in baseline.failed or test in required]
    old = [test for test in results.failed if test not in new]
    # A passing exit code is worth nothing if tests were skipped, or the runner left early.
    new += _find_vanished(baseline, results, required)
    # The skip of one parameter, or of a file that did not load before, is not found above.
    once_run = {*baseline.passed, *baseline.failed, *required}
    unaccounted = once_run.difference(new, results.passed, results.failed)
    new += [test for test in results.skipped if test in unaccounted]
    if baseline.itemized and not results.itemized and not new:
        return SuiteVerdict(results, new=[WHOLE_COMMAND], old=[], excused=[])
    if excuse_old and results.itemized:
        return SuiteVerdict(results, new, old=[], excused=old)
    return SuiteVerdict(results, new, old, excused=[])


def list_added_failures(before: SuiteResults, after: SuiteResults) -> list[str]:
    """Return the failures that came with some new test files."""
    added = [test for test in after.failed if test not in before.failed]
    if after.itemized:
        return [test for test in added if test != WHOLE_COMMAND]
    return added


def ran_no_new_test(before: SuiteResults, after: SuiteResults) -> bool:
    """Whether the command is known to have found no test in some new files."""
    if not after.itemized or list_added_failures(before, after):
        return False
    return set(after.passed) <= set(before.passed)


def _find_vanished(baseline: SuiteResults, results: SuiteResults, required: Set[str]) -> list[str]:
    """Return the tests that had to run, and neither passed nor failed."""
    failed_before = [case.name for case in baseline.failed.values() if case.status == "failed"]
    expected = dict.fromkeys([*baseline.passed, *failed_before, *sorted(required)])
    ran = set(map(_without_parameters, (*results.passed, *results.failed, WHOLE_COMMAND)))
    return [test for test in expected if _without_parameters(test) not in ran]


def _without_parameters(test: str) -> str:
    """Drop a test's parameters, which can come from the code under test, or be random."""
    if test.endswith("]"):
        return test.partition("[")[0]
    return test
