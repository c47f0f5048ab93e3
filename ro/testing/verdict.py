"""What a test run means, given what failed before the work and what has to pass."""

from typing import NamedTuple

from ro import templates
from ro.testing.runner import WHOLE, Results
from ro.workflows.job import Halt, Job
from ro.workflows.options import ALLOW_OLD_FAILURES

MAX_NAMED = 5


class Verdict(NamedTuple):
    results: Results
    new: list[str]  # tests that the work broke, made vanish, or had to make pass
    old: list[str]  # tests that failed before it too, and are not excused
    excused: list[str]

    @property
    def failing(self) -> list[str]:
        return self.new + self.old

    @property
    def reasons(self) -> dict[str, str]:
        failed = self.results.failed
        return {
            test: failed[test].message if test in failed else "it was skipped or not run"
            for test in self.failing
        }


def of(job: Job, tree: str, label: str) -> Verdict:
    before, results = job.tests.baseline, job.tests.on(tree, label)
    new = [test for test in results.failed if test not in before.failed or test in job.required]
    old = [test for test in results.failed if test not in new]
    # A passing exit code is worth nothing if tests were skipped, or the runner was made to leave early.
    expected = [
        *before.passed,
        *(case.name for case in before.failed.values() if case.status == "failed"),
    ]
    ran = {_without_parameters(test) for test in (*results.passed, *results.failed, WHOLE)}
    new += [
        test
        for test in dict.fromkeys([*expected, *sorted(job.required)])
        if _without_parameters(test) not in ran
    ]
    once_run = {*before.passed, *before.failed, *job.required}.difference(
        new, results.passed, results.failed
    )
    new += [
        test for test in results.skipped if test in once_run
    ]  # one parameter, or a file that did not load
    if before.itemized and not results.itemized and not new:
        new, old = [WHOLE], []
    if job.options[ALLOW_OLD_FAILURES] and results.itemized:
        return Verdict(results, new, [], old)
    return Verdict(results, new, old, [])


def added_failures(before: Results, after: Results) -> list[str]:
    """The failures that come with some new test files."""
    return [
        test
        for test in after.failed
        if test not in before.failed and (test != WHOLE or not after.itemized)
    ]


def ran_none(before: Results, after: Results) -> bool:
    """Whether the command is known to have found no test in some new files."""
    return (
        after.itemized
        and not added_failures(before, after)
        and set(after.passed) <= set(before.passed)
    )


def require_telling(job: Job, before: Results) -> None:
    """New tests can be judged only if their failures can be told from those that are there already."""
    if before.failed and not before.itemized:
        raise Halt(
            f"`{job.tests.command}` fails already and writes no JUnit XML, so new tests cannot be judged."
        )


def quoted(text: str) -> str:
    """Someone else's words as a code span on one line, so that they cannot pass for our own."""
    return "`{}`".format(" ".join(text.replace("`", "'").split()))


def named(names: list[str]) -> str:
    return templates.format_names(list(map(quoted, names)), MAX_NAMED)


def _without_parameters(test: str) -> str:
    """Parameters can come from the code under test, or be random."""
    return test.partition("[")[0] if test.endswith("]") else test
