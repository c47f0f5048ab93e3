"""Says what a run of the tests means, since many are meant to fail."""

from typing import TYPE_CHECKING, NamedTuple

from ro.report.outcomes import Badge
from ro.testing.purposes import SuitePurpose
from ro.workflows.result import SuiteSummary

if TYPE_CHECKING:
    from ro.testing.results import SuiteResults


class SuiteMeaning(NamedTuple):
    badge: Badge
    note: str = ""
    is_on_result: bool = False


class FailureWords(NamedTuple):
    remark: str  # after the count of failures
    note: str
    tone: str = "quiet"


_EXPECTED = {
    SuitePurpose.REPEAT: FailureWords("in a repeat", "A repeat, to rule out a flaky test."),
    SuitePurpose.SPOILT: FailureWords(
        "as intended", "The test file was broken on purpose, to see that the command runs it."
    ),
    SuitePurpose.BLIND: FailureWords(
        "as intended", "Tests that are written before the code must fail at first."
    ),
    SuitePurpose.ATTACK: FailureWords(
        "as intended", "An attack is a test that is written to fail on a fault in the code."
    ),
    SuitePurpose.COMPARISON: FailureWords(
        "for comparison", "The finding's test, on the code as it was before the change."
    ),
    SuitePurpose.BASELINE: FailureWords(
        "already", "These failures were there before this run changed anything.", "warn"
    ),
    SuitePurpose.ORIGINALS: FailureWords(
        "as first written",
        "Test files were edited, so their earlier versions were run on the new code.",
        "warn",
    ),
}
_NOT_LOADED = FailureWords("could not run", "A test that does not load shows nothing.", "warn")
_MISSING_NAME = FailureWords(
    "on a missing name",
    "A test that uses a name which the code lacks shows a fault only if the change removed it.",
    "warn",
)


class _SuiteFacts(NamedTuple):
    """What the meaning follows from."""

    tree: str
    is_whole: bool
    purpose: SuitePurpose | None
    has_failed: bool
    has_broken: bool
    only_lacks_names: bool
    has_timed_out: bool


def explain_summary(tested: SuiteSummary, result_tree: str) -> SuiteMeaning:
    """Explain one of a workflow's test runs."""
    facts = _SuiteFacts(
        tree=tested.tree,
        is_whole=tested.whole,
        purpose=tested.purpose,
        has_failed=tested.failed > 0,
        has_broken=tested.broken,
        only_lacks_names=tested.only_lacks_names,
        has_timed_out=tested.exit_code is None,
    )
    return _explain(facts, tested.summary, result_tree)


def explain_results(results: "SuiteResults", result_tree: str | None) -> SuiteMeaning:
    """Explain a test run of any kind of run, in fewer words. Only a workflow has a result."""
    facts = _SuiteFacts(
        tree=results.tree,
        is_whole=results.is_whole,
        purpose=results.purpose,
        has_failed=bool(results.failed),
        has_broken=results.has_broken,
        only_lacks_names=results.only_lacks_names,
        has_timed_out=results.code is None,
    )
    words = "passed"
    if facts.has_timed_out:
        words = "timed out"
    elif results.failed:
        words = f"{len(results.failed)} failed" if results.itemized else "failed"
    return _explain(facts, words, result_tree)


def _explain(facts: _SuiteFacts, words: str, result_tree: str | None) -> SuiteMeaning:
    # Each tree is tested once, so the run that judges the result may have had another purpose.
    is_first_whole_run = facts.is_whole and facts.purpose != SuitePurpose.REPEAT
    is_on_result = is_first_whole_run and facts.tree == result_tree
    if not facts.has_failed:
        return SuiteMeaning(Badge(words, "good"), is_on_result=is_on_result)
    if is_on_result or facts.has_timed_out or facts.purpose == SuitePurpose.CHECK:
        return SuiteMeaning(Badge(words, "bad"), is_on_result=is_on_result)
    if facts.purpose is None:
        return SuiteMeaning(Badge(words, "quiet"), "Whether it was meant to fail is not recorded.")
    failure = _EXPECTED[facts.purpose]
    if facts.has_broken and facts.purpose in (SuitePurpose.BLIND, SuitePurpose.ATTACK):
        failure = _NOT_LOADED
    elif facts.only_lacks_names and facts.purpose == SuitePurpose.ATTACK:
        failure = _MISSING_NAME
    return SuiteMeaning(Badge(f"{words}, {failure.remark}", failure.tone), failure.note)
