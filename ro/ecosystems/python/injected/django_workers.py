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
            error = _flatten(err)
            err = (type(error), error, None)
        return method(*others, err)

    return add


def _flatten(err: Any) -> Exception:
    """Return an error that can be pickled, with the traceback in its text."""
    kind, error, _ = err
    details = "".join(traceback.format_exception(*err))
    for plain_kind in (AssertionError, AttributeError, ImportError, NameError):
        if issubclass(kind, plain_kind):
            return plain_kind(f"{error}\n{details}")
    return Exception(f"{kind.__name__}: {error}\n{details}")
