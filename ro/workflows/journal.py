"""Records the results of a workflow's steps, so that `ro resume` does not pay for them again.

Nothing else of a workflow's state is saved. A resumed run takes the steps again from the top, and
each recorded result stands in for its work, so a step must decide from those results alone.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from ro import codec
from ro.runs import records
from ro.runs.context import Run
from ro.runs.records import RunRecord, StepRecord

T = TypeVar("T")


class KeyedResult(NamedTuple):
    """A step's result as it is stored."""

    key: str  # the place in the flow, and the tree that the step was given
    value: object  # as `codec.encode` made it


class StepJournal:
    """The recorded results of one workflow. Threads may share it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._position = 0  # in the flow, of the step under way
        inherited = records.get(run.id).steps()
        self._inherited_count = len(inherited)
        self._results = _read_results(inherited)

    @property
    def has_progress(self) -> bool:
        """Whether there is more to resume from than the opening snapshot."""
        return max(self._inherited_count, len(self._results)) > 1

    def enter_step(self, position: int) -> None:
        self._position = position

    def record(self, name: str, tree: str, result_type: type[T], work: Callable[[], T]) -> T:
        """Do `work` once. The result is reused only for the same step of the flow and tree."""
        key = self._key(tree)
        while name in self._results and self._results[name].key != key:
            name += " again"
        keyed = self._run.step(name, KeyedResult, lambda: KeyedResult(key, codec.encode(work())))
        self._results[name] = keyed
        return codec.decode(result_type, keyed.value)

    def list_recorded(self, tree: str, record_type: type[T]) -> list[T]:
        """Return the results of one type for this place and tree, the latest first."""
        found = []
        for keyed in reversed(self._results.copy().values()):
            if keyed.key == self._key(tree):
                with suppress(TypeError):  # it is of another type
                    found.append(codec.decode(record_type, keyed.value))
        return found

    def _key(self, tree: str) -> str:
        return f"{self._position} {tree}"


def find_last_position(record: RunRecord) -> int:
    """Return the place in the flow of the last step that has recorded anything."""
    keys = [result.key for result in _read_results(record.steps()).values()]
    return max((int(key.partition(" ")[0]) for key in keys), default=0)


def _read_results(steps: Sequence[StepRecord]) -> dict[str, KeyedResult]:
    results = {}
    for step in steps:
        with suppress(TypeError):  # test runs and reviewers' calls have no key
            results[step.name] = codec.decode(KeyedResult, step.result)
    return results
