"""What a kind of step is. The table of them is in `steps/table.py`."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from ro.config.setting_types import Setting
from ro.workflows.context import WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.worker_lists import Worker

BUILDING_STEPS = ("build", "race", "team")  # those that carry out the task


class UseOfTests(IntEnum):
    UNUSED = 0
    USED = 1  # if there is a test command
    WANTED = 2  # unless the project has no tests
    NEEDED = 3


class StepOutline(NamedTuple):
    """What a step will do, as far as that is known before it runs."""

    who: Sequence[str | Worker] = ()  # roles, and workers whose provider is given
    most_calls: int = 0
    writes: bool = False
    tests: UseOfTests = UseOfTests.UNUSED


class StepKind(NamedTuple):
    outline: Callable[[FlowOptions], StepOutline]
    run: Callable[[WorkflowContext, FlowOptions], None]
    options: Sequence[Setting[Any]] = ()
    needs_task: bool = False  # so it cannot be in a flow whose argument is a path or a focus
    needs_earlier: str | None = None  # a kind of step that must come before it
    # The option that a word such as `2:claude,2:codex` before the task sets.
    workers_option: Setting[tuple[Worker, ...]] | None = None
