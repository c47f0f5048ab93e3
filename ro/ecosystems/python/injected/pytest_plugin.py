"""Has pytest report each test, go on after failures, and run only the chosen tests."""

from __future__ import annotations

import os
import re
from typing import Any

import pluggy

from .observation import EventWriter, OutermostRun, RunPlan

NO_TESTS_COLLECTED = 5
hookimpl = pluggy.HookimplMarker("pytest")  # `pytest` itself is still being imported


def observe(config_module: Any) -> None:
    """Register the plugins with each run. `-p` would fail wherever this cannot be imported."""
    get_config = config_module.get_config

    def get_config_with_plugins(*args: Any, **options: Any) -> Any:
        config = get_config(*args, **options)
        if "RO_PYTHON_OUTERMOST" in os.environ:
            run = OutermostRun()
            config.add_cleanup(run.release)
            _steer(config, run.plan)
            config.pluginmanager.register(PytestReporter(run.plan))
        elif "PYTEST_XDIST_WORKER" in os.environ:
            config.pluginmanager.register(XdistWorkerPlugin())
        return config

    config_module.get_config = get_config_with_plugins


def _steer(config: Any, plan: RunPlan) -> None:
    import pytest

    config.pluginmanager.register(PytestSteering(plan))
    if plan.has_choice:
        is_old = int(pytest.__version__.partition(".")[0]) < 7
        config.pluginmanager.register(OldPytestFilter(plan) if is_old else PytestFilter(plan))


class XdistWorkerPlugin:
    """Steers a worker if it belongs to the outermost run."""

    def pytest_configure(self, config: Any) -> None:
        if getattr(config, "workerinput", {}).get("ro_is_steered"):
            _steer(config, RunPlan())


class PytestSteering:
    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan

    @hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        # `-o cache_dir` would be an unknown option where the cache is turned off.
        config._inicache["cache_dir"] = os.path.join(self._plan.reports, "pytest-cache")
        coverage = config.pluginmanager.get_plugin("_cov")
        if coverage and self._plan.has_choice:
            coverage.options.cov_fail_under = 0

    @hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["ro_is_steered"] = True


class PytestFilter:
    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return self._ignores(str(collection_path))

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._plan.is_chosen(_locate(item), item.nodeid)]

    def pytest_sessionfinish(self, session: Any) -> None:
        # The chosen tests may be in the next part of `pytest a && pytest b`.
        if session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0

    def _ignores(self, path: str) -> bool | None:
        """Return None to leave it to pytest's other rules."""
        if not os.path.isfile(path) or os.path.basename(path) == "__init__.py":
            return None
        return None if self._plan.may_have_chosen(path) else True


class OldPytestFilter(PytestFilter):
    def pytest_ignore_collect(self, path: Any) -> bool | None:
        return self._ignores(str(path))


class PytestReporter:
    _events: EventWriter

    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan

    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        root = getattr(config, "rootpath", None) or config.rootdir
        self._events = EventWriter(self._plan, str(root))
        config.add_cleanup(self._events.close)

    def pytest_collectstart(self, collector: Any) -> None:
        if collector.nodeid.endswith(".py"):
            self._events.write("loading", collector.nodeid)

    @hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        outcome = yield
        if collector.nodeid.endswith(".py") and not outcome.excinfo:
            self._events.write("done", collector.nodeid)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._events.write("broken", report.nodeid, _find_load_error(str(report.longrepr)))
        elif report.skipped:
            self._events.write("skipped", report.nodeid)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._events.write("running", nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed:
            self._events.write("failed", report.nodeid, _describe_failure(report))
        elif report.skipped and not is_subtest:
            self._events.write("skipped", report.nodeid)
        elif report.passed and report.when == "call" and not is_subtest:
            self._events.write("passed", report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._events.write("done", nodeid)


def _locate(item: Any) -> str:
    return str(getattr(item, "path", None) or item.fspath)


def _describe_failure(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    reason = str(crash.message if crash else report.longrepr)
    if report.when in ("setup", "teardown"):
        return f'failed on {report.when} with "{reason}"'
    return reason


def _find_load_error(text: str) -> str:
    errors = re.findall(r"(?m)^E +([\w.]*(?:Error|Exception)\b.*)", text)
    return str(errors[-1]) if errors else text.strip().partition("\n")[0]
