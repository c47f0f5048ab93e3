"""Holds a task or a workflow to its `max_cost`."""

from ro import templates
from ro.errors import FAILED, RoError
from ro.runs import records
from ro.runs.context import Run


class CostLimitReached(RoError):
    """Nobody is asked any more, not even a provider that reports no cost."""

    def __init__(self, run: Run) -> None:
        standing = records.get(run.id).cost_limit()
        assert standing
        limit = templates.format_dollars(standing.limit_usd)
        spent = templates.format_dollars(standing.spent_usd)
        super().__init__(
            f"The cost limit of {limit} was reached, with {spent} spent. The work so far is kept.\n"
            f"To raise the limit: ro resume {run.id} --max-cost USD",
            FAILED,
        )


def find_allowance(run: Run) -> float | None:
    """Return what the next call may cost, or None without a limit. Raise if nothing is left."""
    standing = records.get(run.id).cost_limit() if run.max_cost else None
    if not standing:
        return None
    left = round(standing.limit_usd - standing.spent_usd, 6)
    if left <= 0:
        raise CostLimitReached(run)
    return left
