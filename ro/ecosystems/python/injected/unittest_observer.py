"""Has unittest, and Django's runner with it, report each test and run only the chosen ones."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from .observation import EventWriter, OutermostRun, RunPlan


def observe(suite_module: Any) -> None:
    """Hook into the call of a suite, which every runner built on unittest makes."""
    call = suite_module.BaseTestSuite.__call__

    def call_and_report(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        if "RO_PYTHON_OUTERMOST" not in os.environ:
            return call(suite, result, *args, **options)
        run = OutermostRun()
        if run.plan.has_choice:
            _keep_chosen(suite, run.plan)
        reporter = UnittestReporter(run.plan, suite)
        reporter.attach(result)
        result.failfast = suite.failfast = False
        try:
            outcome = call(suite, result, *args, **options)
        finally:
            run.release()
        reporter.detach(result)
        return outcome

    suite_module.BaseTestSuite.__call__ = call_and_report


class UnittestReporter:
    """Listens to the methods of a result. Django replays those of its workers there too."""

    def __init__(self, plan: RunPlan, suite: Any) -> None:
        self._folder = plan.folder
        self._events = EventWriter(plan, plan.folder)
        self._addresses: dict[str, list[str]] = {}  # by the name of a class or a module
        for test in _list_tests(suite):
            module = type(test).__module__
            for owner in (module, f"{module}.{type(test).__qualname__}"):
                self._addresses.setdefault(owner, []).append(_find_address(test, plan.folder))
        self._listeners = {
            "startTest": lambda test: self._write("running", test),
            "stopTest": lambda test: self._write("done", test),
            "addSuccess": lambda test: self._write("passed", test),
            "addSkip": lambda test, reason: self._write("skipped", test),
            "addExpectedFailure": lambda test, err: self._write("skipped", test),
            "addUnexpectedSuccess": lambda test: self._write("failed", test, "unexpected success"),
            "addFailure": self._write_failure,
            "addError": self._write_failure,
            "addSubTest": lambda test, subtest, err: self._write_failure(test, err),
        }

    def attach(self, result: Any) -> None:
        for name, listener in self._listeners.items():
            if hasattr(result, name):
                setattr(result, name, _call_both(listener, getattr(result, name)))

    def detach(self, result: Any) -> None:
        for name in self._listeners:
            vars(result).pop(name, None)
        self._events.close()

    def _write_failure(self, test: Any, err: Any) -> None:
        if err is None:  # a subtest that passed
            return
        if _is_load_failure(test):
            self._write("broken", test, _find_load_error(str(err[1])))
            return
        try:
            message = str(err[1])
        except Exception:
            message = ""
        self._write("failed", test, f"{err[0].__name__}: {message}")

    def _write(self, event: str, test: Any, message: str = "") -> None:
        for address in self._find_addresses(test):
            self._events.write(event, address, message)

    def _find_addresses(self, test: Any) -> list[str]:
        """A failure such as that of `setUpClass (tests.AddTest)` is one of each test there."""
        if type(test).__name__ == "_ErrorHolder":
            owner = test.id().partition("(")[2].rstrip(")")
            return self._addresses.get(owner) or [f"::{test.id()}"]
        if type(test).__name__ == "_SubTest":
            test = test.test_case
        return [_find_address(test, self._folder)]


def _call_both(listener: Any, method: Any) -> Any:
    def call(*args: Any, **options: Any) -> Any:
        listener(*args, **options)
        return method(*args, **options)

    return call


def _is_suite(test: Any) -> bool:
    return hasattr(test, "_tests")


def _is_load_failure(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


def _list_tests(suite: Any) -> Iterator[Any]:
    for test in suite:
        if _is_suite(test):
            yield from _list_tests(test)
        else:
            yield test


def _keep_chosen(suite: Any, plan: RunPlan) -> None:
    # The chosen tests may be in the next part of a command with `&&`.
    vars(sys.modules["unittest.main"])["_NO_TESTS_EXITCODE"] = 0
    files = {name: _locate_module(name) for name in list(sys.modules)}
    chosen = [name for name, file in files.items() if file and os.path.realpath(file) in plan.files]
    modules = [vars(sys.modules[name]) for name in chosen]
    if any("load_tests" in module for module in modules):  # it can bring in any test
        return
    classes = {id(value) for module in modules for value in module.values()}

    def is_wanted(test: Any) -> bool:
        if _is_suite(test) or id(type(test)) in classes:
            return True
        file = _locate(test)
        if _is_load_failure(test) and os.path.basename(file) in ("", "__init__.py"):
            return True
        return plan.is_chosen(file, _find_address(test, plan.folder))

    pending = [suite]
    while pending:
        inner = pending.pop()
        inner._tests = list(filter(is_wanted, inner._tests))
        pending += filter(_is_suite, inner)


def _find_address(test: Any, folder: str) -> str:
    file = os.path.relpath(os.path.join(folder, _locate(test)), folder)
    if _is_load_failure(test):
        return file if file != "." else f"::{test._testMethodName}"
    class_name = type(test).__qualname__
    prefix = f"{type(test).__module__}.{class_name}."
    if file.startswith("../") or file == "." or not test.id().startswith(prefix):
        return f"::{test.id()}"  # such as a doctest
    return f"{file}::{class_name}::{test.id()[len(prefix) :]}"


def _locate(test: Any) -> str:
    if not _is_load_failure(test):
        return _locate_module(type(test).__module__)
    stem = test._testMethodName.replace(".", "/")
    files = re.findall(r'File "(.*)", line', str(test._exception))
    endings = (f"/{stem}.py", f"/{stem}/__init__.py")
    return next((file for file in files if file.endswith(endings)), "")


def _locate_module(name: str) -> str:
    try:
        # An ordinary look-up would load a lazy module.
        return str(object.__getattribute__(sys.modules[name], "__file__") or "")
    except (KeyError, AttributeError):
        return ""


def _find_load_error(text: str) -> str:
    errors = re.findall(r"(?m)^[\w.]*(?:Error|Exception)\b.*", text)
    return str(errors[-1]) if errors else text.strip().rpartition("\n")[2]
