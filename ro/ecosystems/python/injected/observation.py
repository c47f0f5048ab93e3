"""What the observers of pytest and unittest share: the choice of tests, and the report.

A test is known by its address, which is `FILE::CLASS::TEST`, with FILE from the runner's root.
"""

from __future__ import annotations

import json
import os
import re
import time
from json import dumps  # tests may patch the module

MAX_MESSAGE = 2000


class RunPlan:
    """What ro wants of this test run."""

    def __init__(self) -> None:
        with open(os.environ["RO_PYTHON_PLAN"], encoding="utf-8") as file:
            plan = json.load(file)
        self.folder: str = plan["folder"]
        self.reports: str = plan["reports"]
        self.pytest_options: str = plan["pytest_options"]
        self.has_choice: bool = plan["has_choice"]
        self.files = {os.path.realpath(path) for path in plan["files"]}  # chosen whole
        self._addresses = set(map(_without_variants, plan["addresses"]))
        self._files_of_cases = {os.path.realpath(path) for path in plan["files_of_cases"]}

    def may_have_chosen(self, file: str) -> bool:
        path = os.path.realpath(file)
        return not self.has_choice or path in self.files or path in self._files_of_cases

    def is_chosen(self, file: str, address: str) -> bool:
        if not self.has_choice or _without_variants(address) in self._addresses:
            return True
        return os.path.realpath(file) in self.files


class OutermostRun:
    """The run that the test command started. Those that its tests start are left alone."""

    def __init__(self) -> None:
        self.plan = RunPlan()
        self._hidden = {"RO_PYTHON_OUTERMOST": os.environ.pop("RO_PYTHON_OUTERMOST")}
        options = os.environ.pop("PYTEST_ADDOPTS", "")
        self._hidden["PYTEST_ADDOPTS"] = options
        users_options = options.replace(self.plan.pytest_options, "").strip()
        if users_options:
            os.environ["PYTEST_ADDOPTS"] = users_options

    def release(self) -> None:
        """Let the next run of this process, or of a child, be reported too."""
        os.environ.update(self._hidden)


class EventWriter:
    """Writes each event at once, so that the report shows which test ended the process."""

    def __init__(self, plan: RunPlan, root: str) -> None:
        path = os.path.join(plan.reports, f"python-{time.time_ns()}-{os.getpid()}.jsonl")
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self.write("root", os.path.realpath(root))

    def write(self, event: str, address: str = "", message: str = "") -> None:
        self._file.write(f"{dumps([event, address, message[:MAX_MESSAGE]])}\n".encode())

    def close(self) -> None:
        self.write("end")
        self._file.close()


def _without_variants(address: str) -> str:
    """Drop the parameters, which can be random, and the group that xdist adds later."""
    return re.split(r"[\[@]", address)[0]
