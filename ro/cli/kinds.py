"""The one table from a run's kind to its module, for the foreground, workers and `ro resume`.

That module has `execute(run) -> Result`. If cli/views/ has a module named after the kind, its `show(record)`
prints the result; otherwise the answer is printed.
"""

from collections.abc import Callable
from importlib import import_module

from ro.runs.context import Run, RunResult

MODULES = {
    "task": "ro.tasks.runner",
    "undo": "ro.runs.undo",
    "review": "ro.review.reviewing",
    "plan": "ro.review.planning.plan_review",
    "consult": "ro.review.consulting",
    "workflow": "ro.workflows.engine",
}


def function(kind: str) -> Callable[[Run], RunResult]:
    execute: Callable[[Run], RunResult] = import_module(MODULES[kind]).execute
    return execute
