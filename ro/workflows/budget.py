"""The limit on a workflow's model calls."""

import threading
from typing import Any

from ro.config.keys.runs import PARALLEL
from ro.config.keys.workflows import MAX_CALLS
from ro.errors import FAILED, RoError
from ro.providers.protocol import Outcome
from ro.runs import records
from ro.runs.active import Run

TURNED_AWAY = (Outcome.LIMIT, Outcome.QUOTA, Outcome.LOGIN, Outcome.OUTAGE, Outcome.USAGE, Outcome.CONTEXT)


class Budget:
    """Every call takes one of the run's slots, so counting there also catches reviews, repairs and handovers."""

    def __init__(self, run: Run) -> None:
        self._run, self._begun, self._lock = run, 0, threading.Lock()
        run.slots = {name: _Slots(self, run.config[PARALLEL]) for name in run.slots}

    @property
    def spent(self) -> int:
        return self._begun - sum(attempt.outcome in TURNED_AWAY for attempt in records.get(self._run.id).attempts())

    def spend(self) -> None:
        with self._lock:
            if self.spent >= (most := self._run.config[MAX_CALLS]):
                raise RoError(f"The limit of {most} model call{'s' * (most != 1)} was reached (--max-calls).", FAILED)
            self._begun += 1


class _Slots(threading.Semaphore):
    def __init__(self, budget: Budget, count: int) -> None:
        super().__init__(count)
        self._budget = budget

    def __enter__(self, *args: Any, **options: Any) -> bool:
        self._budget.spend()
        return self.acquire(*args, **options)
