"""The limit on a workflow's model calls, which holds across `ro resume`."""

import threading

from ro import templates
from ro.config.settings import WORKFLOW_MAX_CALLS
from ro.errors import FAILED, RoError
from ro.providers.protocol import Outcome
from ro.runs import records
from ro.runs.context import Run
from ro.runs.records import AttemptRecord

TURNED_AWAY = (
    Outcome.LIMIT,
    Outcome.QUOTA,
    Outcome.LOGIN,
    Outcome.OUTAGE,
    Outcome.USAGE,
    Outcome.CONTEXT,
)
NOT_ASKED = (Outcome.COOLING, Outcome.MISSING)


class Spent(RoError):
    """Only a higher limit lets the workflow go on."""


class Budget:
    """`spend` is the run's `admit`, so it also counts reviews, repairs and handovers."""

    def __init__(self, run: Run) -> None:
        self._run, self._lock = run, threading.Lock()
        self._begun = sum(attempt.outcome not in NOT_ASKED for attempt in attempts(run.id))

    @property
    def spent(self) -> int:
        return self._begun - sum(
            attempt.outcome in TURNED_AWAY for attempt in attempts(self._run.id)
        )

    def spend(self) -> None:
        with self._lock:
            if self.spent >= (most := self._run.config[WORKFLOW_MAX_CALLS]):
                raise Spent(
                    f"The limit of {templates.format_count(most, 'model call')} was reached.",
                    FAILED,
                )
            self._begun += 1


def attempts(run_id: str) -> list[AttemptRecord]:
    """Those of this run and of the runs that it resumes, the earliest first."""
    record = records.get(run_id)
    return (attempts(record.parent) if record.parent else []) + record.attempts()
