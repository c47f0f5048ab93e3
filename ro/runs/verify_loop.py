"""The loop that tasks and workflows share: check the work, and repair it while the check fails."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class LoopEnd(NamedTuple, Generic[T]):
    last_check: T
    repairs: int
    is_stuck: bool  # the last repair made no progress


def check_and_repair(
    check: Callable[[int], T],
    needs_repair: Callable[[T], bool],
    repair: Callable[[int, T], bool],
    max_repairs: int,
) -> LoopEnd[T]:
    """Repair until a check needs no repair, a repair makes no progress, or none is left.

    `check` gets the number of repairs so far. `repair` gets its own number and the failed check,
    and returns whether it made progress. Every repair is checked, even one that seems to have made
    none: no snapshot sees an installed package or an ignored file.
    """
    last_check = check(0)
    repairs = 0
    while repairs < max_repairs and needs_repair(last_check):
        repairs += 1
        made_progress = repair(repairs, last_check)
        last_check = check(repairs)
        if not made_progress:
            return LoopEnd(last_check, repairs, is_stuck=True)
    return LoopEnd(last_check, repairs, is_stuck=False)
