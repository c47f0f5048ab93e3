"""Says what a run of the tests means, since many are meant to fail. Its label tells which."""

import re
from typing import NamedTuple

from ro.report.outcomes import Badge
from ro.workflows.result import WorkflowResult


class SuiteMeaning(NamedTuple):
    badge: Badge
    note: str = ""


class SuitePurpose(NamedTuple):
    pattern: str  # of the label
    remark: str  # after the count of failures
    note: str
    tone: str = "quiet"


_PURPOSES = (
    SuitePurpose(r".*, again", "in a repeat", "A repeat, to rule out a flaky test."),
    SuitePurpose(
        r".*, spoilt on purpose",
        "as intended",
        "The test file was broken on purpose, to see that the command runs it.",
    ),
    SuitePurpose(
        r".*, before the build|the blind tests, together|the stubs",
        "as intended",
        "Tests that are written before the code must fail at first.",
    ),
    SuitePurpose(
        r"(attack [\d.]+|a renamed attack|with attacks \d+)(, .*)?",
        "as intended",
        "An attack is a test that is written to fail on a fault in the change.",
    ),
    SuitePurpose(
        r"test of F\d+ on the base",
        "for comparison",
        "The finding's test, on the code as it was before the change.",
    ),
    SuitePurpose(
        r"test of F\d+(, .*)?", "as intended", "A test confirms a finding by failing on the change."
    ),
    SuitePurpose(
        r"before the work(, .*)?|the untouched code",
        "already",
        "These failures were there before any agent began.",
        "warn",
    ),
    SuitePurpose(
        r".*, with the original tests",
        "as first written",
        "Test files were edited, so their earlier versions were run on the new code.",
        "warn",
    ),
)


def explain(label: str, words: str, has_failed: bool, is_decisive: bool) -> SuiteMeaning:
    """Return a run's badge with these words. A failure that `is_decisive` is never explained."""
    if not has_failed:
        return SuiteMeaning(Badge(words, "good"))
    for purpose in () if is_decisive else _PURPOSES:
        if re.fullmatch(purpose.pattern, label):
            return SuiteMeaning(Badge(f"{words}, {purpose.remark}", purpose.tone), purpose.note)
    return SuiteMeaning(Badge(words, "bad"))


def find_decisive_label(workflow: WorkflowResult | None) -> str | None:
    """Return the label of the test run that judged a workflow's result.

    Each tree is tested once, so that may be a run which began for another purpose.
    """
    if not workflow:
        return None
    of_result = (each for each in workflow.test_runs if each.tree == workflow.tree and each.whole)
    return next((each.label for each in of_result), None)
