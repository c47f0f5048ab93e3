"""The result of a workflow, as it is stored and as `--json` shows it."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.committing.result import CommitResult
from ro.review.result import FindingView, ReviewResult
from ro.runs.changed_tests import ChangedTest
from ro.runs.records import RunRecord
from ro.runs.requests import KeptPatch, WorkflowRequest
from ro.testing.purposes import SuitePurpose

UNTESTED = "untested"


class CallSummary(NamedTuple):
    """Who was asked in a step, and how that ended."""

    step: str
    provider: str
    outcome: str


class FailedTest(NamedTuple):
    test: str
    message: str


class SuiteSummary(NamedTuple):
    """One run of the test command."""

    label: str
    tree: str
    summary: str
    exit_code: int | None  # None after a timeout
    itemized: bool  # whether single tests could be told apart
    passed: int
    failed: int
    skipped: int
    failures: Sequence[FailedTest]  # only the first ones
    seconds: float
    sandbox: str
    whole: bool = True  # else only the tests in question were run
    purpose: SuitePurpose | None = None  # version 0.1.0 did not record it
    broken: bool = False  # whether some tests did not load, or could not be run
    only_lacks_names: bool = False  # whether each failure was for a name that is not there


class RacerResult(NamedTuple):
    """How one racer did. One that "changed nothing" or "gave no result" has no rank or tree."""

    name: str
    provider: str
    status: str  # those two, or "passed" or "failed"
    rank: int | None = None
    tree: str | None = None
    files: Sequence[str] = ()
    failing: Sequence[str] = ()  # of the project's tests
    own_failing: Sequence[str] = ()
    answer: str = ""


class CrossTest(NamedTuple):
    """One racer's tests on one racer's code."""

    code: str  # a racer's name
    tests: str  # a racer's name
    passed: int
    failed: int
    not_run: int = 0  # no fault of the code: they may use their author's private names


class RaceResult(NamedTuple):
    base_tree: str
    winner: str
    decided_by: str
    reason: str  # the judge's, if there was one
    racers: Sequence[RacerResult]
    matrix: Sequence[CrossTest]


class TeamPart(NamedTuple):
    """One part of a team's task."""

    number: int
    title: str
    instructions: str
    worker: str
    after: Sequence[int]  # the parts whose code it needs
    status: str = "not begun"
    provider: str | None = None
    tree: str | None = None
    conflicts: Sequence[str] = ()

    @property
    def name(self) -> str:
        return f"part {self.number}"


class CaughtEdit(NamedTuple):
    """Files that an agent changed and was not allowed to."""

    step: str
    provider: str
    files: Sequence[str]
    tree: str  # with those changes


class Attack(NamedTuple):
    """One test of an attacker's; or a file, if the single tests in it could not be seen."""

    provider: str
    files: Sequence[str]
    tests: Sequence[str]  # the one test, if it was seen to run
    status: str  # open, fixed or withdrawn; or why it does not count: passed, flaky or invalid
    message: str = ""
    id: str = ""
    round: int = 0
    dispute: str = ""  # the defender's objection
    reason: str = ""  # for the ruling on that


class WorkflowResult(NamedTuple):
    """All that a workflow did, whether it finished or was interrupted."""

    run: str
    flow: str
    finished: bool  # whether it took all its steps, even if it failed
    start_tree: str
    tree: str
    files: Sequence[str]  # those that differ between the two trees
    applied: bool
    patches: Sequence[KeptPatch]
    work: Sequence[CallSummary]
    providers: Sequence[str]  # those that answered
    cross_model: bool
    authors: Sequence[str]
    plan: str
    spec: str
    last_words: str  # the last builder's answer
    test_command: str
    tested: str  # the summary of the tests of `tree`, or UNTESTED
    test_runs: Sequence[SuiteSummary]
    frozen: Sequence[str]  # the test files that no builder could change
    races: Sequence[RaceResult]
    parts: Sequence[TeamPart]
    reviews: Sequence[ReviewResult]
    caught: Sequence[CaughtEdit]
    attacks: Sequence[Attack]
    findings: Sequence[FindingView]  # each as the latest review left it
    open: Sequence[str]  # why it failed, and then the `unchecked`
    unchecked: Sequence[str]  # why it is incomplete
    notes: Sequence[str]
    calls: int  # that count against `max_calls`
    left_out: Sequence[str] = ()  # files of the work that only the patch `left-out` holds
    changed_tests: Sequence[ChangedTest] = ()
    flaky_tests: Sequence[str] = ()
    frozen_tests: Sequence[str] = ()  # those in the `frozen` files
    commit: CommitResult | None = None
    excused_tests: Sequence[str] = ()  # which fail on `tree`, as they did before the work
    reviewed_tree: str = ""  # the work as the latest review saw it


def read_workflow_result(record: RunRecord) -> WorkflowResult | None:
    """Return a workflow's result, or None for any other run and for one that was killed."""
    if not isinstance(record.request, WorkflowRequest):
        return None
    return record.details_as(WorkflowResult)
