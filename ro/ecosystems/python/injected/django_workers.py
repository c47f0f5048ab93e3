"""Keeps one failure from ending `manage.py test --parallel`, as it does without tblib."""

from __future__ import annotations

import traceback
from typing import Any

METHODS = ("addError", "addFailure", "addSubTest", "addExpectedFailure")


def send_failures_as_text(runner_module: Any) -> None:
    if getattr(runner_module, "tblib", True) is not None:
        return
    result_class = runner_module.RemoteTestResult
    for name in METHODS:
        setattr(result_class, name, _without_traceback(getattr(result_class, name)))


def _without_traceback(method: Any) -> Any:
    def add(*args: Any) -> Any:
        *others, err = args
        if err:
            kind = err[0] if err[0].__module__ == "builtins" else Exception
            error = kind.__new__(kind)
            error.args = (f"{err[1]}\n{''.join(traceback.format_exception(*err))}",)
            err = (kind, error, None)
        return method(*others, err)

    return add
