"""Compares a test run with an earlier one, to tell new failures from old ones."""

from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from ro.runs.changed_tests import REFUSED, ChangedTest
from ro.testing.results import WHOLE_COMMAND, SuiteResults


class SuiteVerdict(NamedTuple):
    """What a test run means, given what failed before the work and what has to pass."""

    results: SuiteResults
    new: list[str]  # tests that the work broke, or had to make pass
    old: list[str]  # tests that failed before it too, and are not excused
    excused: list[str]
    missing: Sequence[str] = ()  # the project's tests that were skipped or not run
    changed: Sequence[ChangedTest] = ()  # the refused ones are in `new` too

    @property
    def failing(self) -> list[str]:
        return self.new + self.old

    @property
    def refused(self) -> list[ChangedTest]:
        return [change for change in self.changed if change.ruling == REFUSED]

    @property
    def reasons(self) -> dict[str, str]:
        """Why each failing test counts as one."""
        reasons = dict.fromkeys(self.failing, "it was skipped or not run")
        reasons[WHOLE_COMMAND] = "the test runner ended with no report"
        reasons |= dict.fromkeys(self.results.flaky, "it is flaky: it failed, and then passed")
        reasons |= {name: case.message for name, case in self.results.failed.items()}
        reasons |= {change.test: change.describe() for change in self.refused}
        return {test: reasons[test] for test in self.failing}


def compare_to_baseline(
    baseline: SuiteResults, results: SuiteResults, required: Set[str], excuse_old: bool
) -> SuiteVerdict:
    """Sort the failures into new and old. A `required` test that does not pass is always new."""
    has_no_tests = baseline.found_no_test and results.found_no_test
    if has_no_tests and results.code in (0, baseline.code) and not required:
        return SuiteVerdict(results, new=[], old=[], excused=[])
    if baseline.itemized and not results.itemized:
        return SuiteVerdict(results, [WHOLE_COMMAND], [], [], missing=list_executed(baseline))
    new = [test for test in results.failed if test not in baseline.failed or test in required]
    old = [test for test in results.failed if test in baseline.failed and test not in required]
    # Only a test that the project had already can be flaky through no fault of the work.
    had_already = baseline.names | {WHOLE_COMMAND}
    new += [test for test in results.flaky if test in required or test not in had_already]
    missing = list_missing(list_executed(baseline) + sorted(required), results)
    # A file that did not load before has no tests to miss, but it can be skipped as a whole.
    missing += [test for test in results.skipped if test in baseline.failed and test not in missing]
    new += [test for test in missing if test in required]
    missing = [test for test in missing if test not in required]
    if excuse_old and results.itemized:
        return SuiteVerdict(results, new, [], old, missing)
    return SuiteVerdict(results, new, old, [], missing)


def list_executed(results: SuiteResults) -> list[str]:
    """Return the single tests that ran to an end."""
    failed = [case.name for case in results.failed.values() if case.status == "failed"]
    return [test for test in (*results.passed, *failed) if test != WHOLE_COMMAND]


def list_missing(expected: Sequence[str], results: SuiteResults) -> list[str]:
    """Return those of the tests that neither passed nor failed."""
    ran = {*results.passed, *results.failed, WHOLE_COMMAND}
    skipped = set(results.skipped) - ran
    unique = dict.fromkeys(expected)
    # Cases may get other parameters, but not become fewer.
    fewer = Counter(map(_without_parameters, unique)) - Counter(map(_without_parameters, ran))
    absent = [test for test in unique if test not in ran]
    return [test for test in absent if test in skipped or _without_parameters(test) in fewer]


def _without_parameters(test: str) -> str:
    """Drop a test's parameters, which can come from the code under test, or be random."""
    if test.endswith("]"):
        return test.partition("[")[0]
    return test
