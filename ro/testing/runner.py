"""Runs the test command on a tree, once, in a copy that no agent has touched."""

import hashlib
import math
import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple

from ro import ecosystems
from ro.config.settings import TEST_MEMORY, TEST_PARALLEL, TEST_TIMEOUT
from ro.errors import FAILED, RoError
from ro.process import child, clock
from ro.providers.protocol import CommandSandbox
from ro.runs import recording
from ro.runs.context import Run
from ro.snapshots.copies import ProjectCopy
from ro.testing import junit, sandbox
from ro.testing.junit import CaseResult
from ro.testing.results import WHOLE_COMMAND, SuiteResults

MAX_OUTPUT = 12_000
REPORT_NAME = ".ro-junit.xml"  # in the copy, since the sandbox lets nothing else be written
SHELL_COULD_NOT_RUN = (126, 127)

# Lends a copy of the project that holds the given tree.
CopyLender = Callable[[str], AbstractContextManager[ProjectCopy]]


class TreeResults(NamedTuple):
    tree: str
    results: SuiteResults


class SuiteRunner:
    """Runs one test command on many trees. Threads may share it, once the baseline has run."""

    def __init__(self, run: Run, command: str, start_tree: str, borrow_copy: CopyLender) -> None:
        self.command = command  # empty if there is none
        self._run = run
        self._start_tree = start_tree
        self._borrow_copy = borrow_copy
        self._finished: dict[str, TreeResults] = {}  # by the name of the step
        self._step_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._slots = threading.Semaphore(run.config[TEST_PARALLEL])
        self._network_lock = threading.Lock()
        self._sandbox: CommandSandbox | None = None

    @property
    def history(self) -> list[TreeResults]:
        """Every test run so far, in the order in which they ended."""
        return list(self._finished.values())

    def run_baseline(self) -> SuiteResults:
        return self.run_on(self._start_tree, "before the work")

    def run_on(
        self, tree: str, label: str, repeat: int = 0, max_seconds: float = math.inf
    ) -> SuiteResults:
        """Return the results for a tree. The tests run again only for another `repeat`."""
        digest = hashlib.sha256(os.fsencode(f"{self.command} {tree} {repeat}")).hexdigest()
        name = f"tests #{digest[:10]}"
        limit = min(max_seconds, self._run.config[TEST_TIMEOUT])
        with self._step_locks[name]:
            if name not in self._finished:
                results = self._run.step(name, SuiteResults, lambda: self._test(tree, label, limit))
                self._finished[name] = TreeResults(tree, results)
        return self._finished[name].results

    def _test(self, tree: str, label: str, limit: float) -> SuiteResults:
        with self._slots, self._borrow_copy(tree) as copy:
            if self._finished:
                results = self._test_in_known_sandbox(copy, limit)
            else:
                self._sandbox, results = self._test_baseline(copy, limit)
        self._run.say(f"{label}: {results.summary}")
        return results._replace(label=label)

    def _test_baseline(
        self, copy: ProjectCopy, limit: float
    ) -> tuple[CommandSandbox, SuiteResults]:
        """Run the baseline in the tightest sandbox that it can bear. Refuse a hopeless command."""

        @cache
        def test_outside() -> SuiteResults:  # safe, since no model has written any of this yet
            copy.reset(self._start_tree)
            return _require_usable(self.command, self._execute(copy, sandbox.NO_SANDBOX, limit))

        fault = ""
        for index, candidate in enumerate(sandbox.list_sandboxes(self._run.config, self.command)):
            if index > 0:
                copy.reset(self._start_tree)
            inside = self._execute(copy, candidate, limit)
            if not (inside.itemized or sandbox.can_start(candidate, copy.path)):
                continue
            if inside.code is not None and inside.failed:
                fault = _find_sandbox_fault(inside, test_outside())
                if fault:
                    continue
            return candidate, _require_usable(self.command, inside)
        if fault:
            raise RoError(
                f"`{self.command}` fails in the sandbox for tests in a way that it does not "
                f"outside: {fault}\n`--access network` allows the network; "
                "`ro config set tests.sandbox false` turns the sandbox off."
            )
        return sandbox.NO_SANDBOX, test_outside()

    def _test_in_known_sandbox(self, copy: ProjectCopy, limit: float) -> SuiteResults:
        if self._sandbox is None:
            self._sandbox = self._recover_sandbox(copy)
        # Two runs that share the network could fail each other over a port or a database.
        with self._network_lock if self._sandbox.has_network else nullcontext():
            return self._execute(copy, self._sandbox, limit)

    def _recover_sandbox(self, copy: ProjectCopy) -> CommandSandbox:
        """After `ro resume`, return the baseline's sandbox, or else the tightest that works."""
        earlier = self.run_baseline().sandbox
        working = []
        for candidate in sandbox.list_sandboxes(self._run.config, self.command):
            if sandbox.can_start(candidate, copy.path):
                if candidate.described == earlier:
                    return candidate
                working.append(candidate)
        return working[0] if working else sandbox.NO_SANDBOX

    def _execute(
        self, copy: ProjectCopy, confined_by: CommandSandbox, limit: float
    ) -> SuiteResults:
        """Run the command in a copy, and read the reports that it wrote."""
        run = self._run
        earlier_reports = junit.usual_reports(copy.path)
        report = copy.path / REPORT_NAME
        report.unlink(missing_ok=True)
        report_variables = ecosystems.junit_variables(self.command, copy.path, report)
        inner_env = {**copy.env, **report_variables, "NO_COLOR": "1"}
        argv = sandbox.build_command_line(run.config, confined_by, self.command, inner_env)

        began = clock.now()
        finished = child.run(
            argv,
            copy.path,
            min(limit, run.seconds_left),
            sandbox.keyless_environment(run.caller),
            max_megabytes=run.config[TEST_MEMORY],
        )
        seconds = round(clock.now() - began, 2)
        if finished.code is None and run.seconds_left <= 0:
            raise RoError("The time limit was reached; --timeout raises it.", FAILED)

        reports = junit.usual_reports(copy.path)
        fresh = [path for path in reports if reports[path] != earlier_reports.get(path)]
        cases = junit.read([report], copy.path) or junit.read([report, *fresh], copy.path)
        output = recording.mask_for_store(finished.output.replace(f"{copy.path}/", ""))
        results = _collect_results(finished.code, output[-MAX_OUTPUT:], cases, limit)
        return results._replace(seconds=seconds, sandbox=confined_by.described)


def _require_usable(command: str, baseline: SuiteResults) -> SuiteResults:
    if baseline.code is None:
        stopped = baseline.failed[WHOLE_COMMAND].message
        raise RoError(
            f"`{command}` did not finish, and was {stopped}. "
            "Raise `tests.timeout`, or run fewer tests."
        )
    if baseline.code in SHELL_COULD_NOT_RUN and not baseline.itemized:
        raise RoError(
            f"`{command}` cannot be run in a copy of the project: {_last_line(baseline)}\n"
            "If it needs ignored files, name them in .worktreeinclude or give a `setup` command."
        )
    return baseline


def _find_sandbox_fault(inside: SuiteResults, outside: SuiteResults) -> str:
    """Describe what fails only in a sandbox, or return "" if nothing does."""
    lost_report = outside.itemized and not inside.itemized
    fails_more = inside.failed.keys() > outside.failed.keys()
    if not (lost_report or fails_more):
        return ""
    for case in inside.failed.values():
        if case.name != WHOLE_COMMAND and case.name not in outside.failed:
            return f"{case.name}: {case.message}"
    return _last_line(inside)


def _last_line(results: SuiteResults) -> str:
    return results.output.strip().rpartition("\n")[2][:200] or f"exit code {results.code}"


def _collect_results(
    code: int | None, output: str, cases: list[CaseResult] | None, limit: float
) -> SuiteResults:
    """Combine the exit code with the reported cases, which are None without a report."""
    itemized = cases is not None
    cases = cases or []
    failed = {case.name: case for case in cases if case.status in ("failed", "broken")}
    # Tests can share a name. One failure then counts for all.
    passed = [case.name for case in cases if case.status == "passed" and case.name not in failed]
    skipped = [case.name for case in cases if case.status == "skipped"]
    if code is None:
        failed[WHOLE_COMMAND] = CaseResult(WHOLE_COMMAND, "failed", f"stopped after {limit:g} s")
    elif itemized and not (passed or failed):
        failed[WHOLE_COMMAND] = CaseResult(WHOLE_COMMAND, "failed", "no test ran")
    elif code and not failed:
        load_error = re.search(ecosystems.LOAD_ERROR_PATTERN, output)
        if load_error and not itemized:
            failed[WHOLE_COMMAND] = CaseResult(WHOLE_COMMAND, "broken", load_error[0])
        else:
            failed[WHOLE_COMMAND] = CaseResult(WHOLE_COMMAND, "failed", f"exit code {code}")
    return SuiteResults(code, itemized, passed, skipped, failed, output)
