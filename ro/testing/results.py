"""The results of one run of a project's test command, as a step of a run stores them."""

from typing import NamedTuple

from ro import codec
from ro.runs.records import StepRecord
from ro.testing.junit import CaseResult

# The name of a failure that the exit code shows and no single test explains.
WHOLE_COMMAND = "(the test command)"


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

    @property
    def summary(self) -> str:
        """A few words for the user, such as "3 passed, 1 failed"."""
        if self.itemized and list(self.failed) != [WHOLE_COMMAND]:
            groups = {"passed": self.passed, "failed": self.failed, "skipped": self.skipped}
            return ", ".join(f"{len(names)} {word}" for word, names in groups.items() if names)
        if self.failed:
            return f"failed: {self.failed[WHOLE_COMMAND].message}"
        return "passed"


def read_suite_results(step: StepRecord) -> SuiteResults | None:
    """Return the results that a step stored, or None if it is not a finished test run."""
    try:
        return codec.decode(SuiteResults, step.result)
    except TypeError:
        return None
