"""The limit on a workflow's model calls, which holds across `ro resume`."""

import threading

from ro import templates
from ro.config.setting_types import Setting
from ro.config.settings import WORKFLOW_MAX_CALLS
from ro.errors import FAILED, RoError
from ro.providers.protocol import Outcome
from ro.runs import records
from ro.runs.context import Run
from ro.runs.records import AttemptRecord

# The provider refused the call, so it does not count.
TURNED_AWAY = (
    Outcome.LIMIT,
    Outcome.QUOTA,
    Outcome.LOGIN,
    Outcome.OUTAGE,
    Outcome.USAGE,
    Outcome.CONTEXT,
)
NOT_ASKED = (Outcome.COOLING, Outcome.MISSING)


class CallLimitReached(RoError):
    """Only a higher limit lets the workflow go on."""


class CallBudget:
    """Counts calls. As the run's `before_call`, `spend` also sees reviews and handovers."""

    def __init__(self, run: Run, limit: Setting[int] = WORKFLOW_MAX_CALLS) -> None:
        self._run = run
        self._limit = limit
        self._lock = threading.Lock()
        self._calls_begun = sum(each.outcome not in NOT_ASKED for each in list_attempts(run.id))

    def count_spent(self) -> int:
        turned_away = sum(each.outcome in TURNED_AWAY for each in list_attempts(self._run.id))
        return self._calls_begun - turned_away

    def spend(self) -> None:
        """Count one more call, or raise CallLimitReached."""
        limit = self._run.config[self._limit]
        with self._lock:
            if self.count_spent() >= limit:
                calls = templates.format_count(limit, "model call")
                raise CallLimitReached(f"The limit of {calls} was reached.", FAILED)
            self._calls_begun += 1


def list_attempts(run_id: str) -> list[AttemptRecord]:
    """Return the attempts of a run and of the runs that it resumes, the earliest first."""
    return [attempt for record in records.with_ancestors(run_id) for attempt in record.attempts()]
