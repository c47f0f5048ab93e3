"""Tells a flaky test from one that fails."""

from collections.abc import Callable, Iterable

from ro.ecosystems.base import ChosenTests
from ro.testing.results import WHOLE_COMMAND, SuiteResults

# Runs the same tests on the same code again: the chosen ones, or for None all that ran at first.
Rerun = Callable[[ChosenTests | None], SuiteResults]


def settle(first: SuiteResults, suspects: Iterable[str], rerun: Rerun) -> SuiteResults:
    """Run some failed tests again, and return the results with the flaky ones as passed.

    One that passes alone may be broken by another test, so it must then pass among them too.
    """
    tests = [test for test in suspects if first.failed[test].status == "failed"]
    if not tests or first.code is None:
        return first
    chosen = choose_failures(first, tests)
    again = rerun(chosen)
    if chosen and again.select_passed(tests):
        tests = again.select_passed(tests)
        again = rerun(None)
    flaky = again.select_passed(tests)
    if not flaky:
        return first
    failed = {name: case for name, case in first.failed.items() if name not in flaky}
    # A failure can end a run, and keep other tests from being reported.
    unreported = (again.names | {WHOLE_COMMAND}) - first.names
    failed |= {name: case for name, case in again.failed.items() if name in unreported}
    passed = [name for name in again.passed if name in unreported or name in flaky]
    return first._replace(
        itemized=again.itemized, passed=first.passed + passed, failed=failed, flaky=flaky
    )


def choose_failures(results: SuiteResults, tests: Iterable[str]) -> ChosenTests | None:
    """Return the choice of these failed tests, or None if only a whole run can show them again."""
    cases = [results.failed[test] for test in tests]
    if not results.can_choose or any(case.name == WHOLE_COMMAND for case in cases):
        return None
    return ChosenTests(cases)
