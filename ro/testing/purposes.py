"""Why the tests are run, which decides what a failure means."""

from enum import StrEnum


class SuitePurpose(StrEnum):
    """The values are stored, so they never change."""

    CHECK = "check"  # of some work, which should pass
    BASELINE = "baseline"  # on the code as it was before the run
    BLIND = "blind"  # of new tests, before the code that they describe is built
    ATTACK = "attack"  # with a test that was written to fail on a fault, as a proof is too
    COMPARISON = "comparison"  # of a proof, on the code as it was before the change
    ORIGINALS = "originals"  # of the earlier versions of edited tests, on the new code
    SPOILT = "spoilt"  # with a test file broken, to see that the command runs it
    REPEAT = "repeat"  # of tests that have failed, to rule out a flaky one
