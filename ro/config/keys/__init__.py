"""Every setting that ro has. `all_settings` is the table, in the order that `ro config` shows."""

from functools import cache
from typing import Any

from ro.config.keys import gate, memory, plugins, providers, review, runs, workflows
from ro.config.setting import Setting


@cache
def every() -> dict[str, Setting[Any]]:
    """The settings by key."""
    table: list[Setting[Any]] = [
        gate.GATE_TIMEOUT,
        memory.MODE,
        memory.BUDGET,
        memory.SOURCES,
        memory.AUTO_INIT,
        plugins.LOAD,
        plugins.OFFER,
        plugins.BUDGET,
        providers.PROVIDERS,
        *providers.BINARY.values(),
        *providers.MODEL.values(),
        *providers.EFFORT.values(),
        review.FAIL_ON,
        review.MAX_CALLS,
        review.CALL_TIMEOUT,
        *review.REVIEW_MODEL.values(),
        review.EXCLUDE,
        runs.ACCESS,
        runs.VERIFY,
        runs.RETRIES,
        runs.TIMEOUT,
        runs.IDLE_TIMEOUT,
        runs.PATIENCE,
        runs.PARALLEL,
        *workflows.ROLES.values(),
        workflows.MAX_CALLS,
        workflows.WORKER_TIMEOUT,
        workflows.SETUP,
        workflows.TEST_TIMEOUT,
        workflows.TEST_MEMORY,
        workflows.TEST_SANDBOX,
        workflows.TEST_PARALLEL,
    ]
    return {setting.key: setting for setting in table}
