"""The results of one run of a project's test command, as a step of a run stores them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro import codec, ecosystems
from ro.ecosystems.base import CaseResult
from ro.runs.records import StepRecord
from ro.testing.purposes import SuitePurpose

# The name of a failure that the exit code shows and no single test explains.
WHOLE_COMMAND = "(the test command)"
NO_TEST_RAN = "no test ran"


class SuiteResults(NamedTuple):
    """What one run of the test command gave."""

    code: int | None  # None after a timeout
    itemized: bool  # whether single tests could be told apart
    passed: list[str]
    skipped: list[str]
    failed: dict[str, CaseResult]
    output: str
    seconds: float = 0
    sandbox: str = ""
    label: str = ""  # which tree was tested, such as "after the build"
    can_choose: bool = False  # whether its runner can run chosen tests alone
    is_whole: bool = True  # no tests were chosen
    files: Mapping[str, str] = {}  # where each test is written; only if tests were chosen
    flaky: Sequence[str] = ()  # those of `passed` that failed first
    samples: Sequence[CaseResult] = ()  # of a whole run: one that passed, and skipped ones
    is_installed: bool = True  # else the set-up failed, and the command was not run
    tree: str = ""
    purpose: SuitePurpose | None = None  # version 0.1.0 recorded neither this nor the tree

    @property
    def summary(self) -> str:
        """A few words for the user, such as "3 passed, 1 failed"."""
        if self.itemized and list(self.failed) != [WHOLE_COMMAND]:
            groups = {"passed": self.passed, "failed": self.failed, "skipped": self.skipped}
            return ", ".join(f"{len(names)} {word}" for word, names in groups.items() if names)
        if self.failed:
            return f"failed: {self.failed[WHOLE_COMMAND].message}"
        return "passed"

    @property
    def names(self) -> set[str]:
        """Every test that was reported."""
        return {*self.passed, *self.skipped, *self.failed} - {WHOLE_COMMAND}

    @property
    def has_broken(self) -> bool:
        """Whether some tests did not load, or the command could not run them."""
        return any(case.status == "broken" for case in self.failed.values())

    @property
    def only_lacks_names(self) -> bool:
        """Whether tests failed, and each of them for using a name that is not there."""
        messages = [case.message for case in self.failed.values()]
        return bool(messages) and all(map(ecosystems.is_missing_name, messages))

    @property
    def found_no_test(self) -> bool:
        messages = {case.message for case in self.failed.values()}
        return self.itemized and not self.names and messages <= {NO_TEST_RAN}

    def select_passed(self, tests: Sequence[str]) -> list[str]:
        """Return those of the tests that were seen to pass. The command did if nothing failed."""
        passed = set(self.passed) if self.failed else {*self.passed, WHOLE_COMMAND}
        return [test for test in tests if test in passed]


def fail_whole_command(code: int | None, status: str, message: str, output: str) -> SuiteResults:
    """Return the results of a run that tells nothing of single tests."""
    failed = {WHOLE_COMMAND: CaseResult(WHOLE_COMMAND, status, message)}
    return SuiteResults(code, False, [], [], failed, output)


def read_suite_results(step: StepRecord) -> SuiteResults | None:
    """Return the results that a step stored, or None if it is not a finished test run."""
    try:
        return codec.decode(SuiteResults, step.result)
    except TypeError:
        return None
