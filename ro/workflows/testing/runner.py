"""Running the test command on a tree, once, in a copy that no agent has touched."""

import hashlib
import os
import threading
import time
from collections import defaultdict
from typing import NamedTuple

from ro.config.keys.workflows import TEST_PARALLEL, TEST_TIMEOUT
from ro.errors import FAILED, RoError
from ro.process import child
from ro.providers.protocol import Json
from ro.runs import chat, recording
from ro.runs.active import Run
from ro.workflows.pool import Pool
from ro.workflows.testing import confinement, junit
from ro.workflows.testing.junit import Case

MAX_OUTPUT = 12_000
MAX_LISTED = 50
WHOLE = "(the test command)"  # stands for whatever the exit code says and no single test explains
REPORT = ".ro-junit.xml"  # in the copy, since the sandbox lets nothing else be written


class Results(NamedTuple):
    code: int | None
    itemized: bool  # whether single tests could be told apart
    passed: list[str]
    skipped: list[str]
    failed: dict[str, Case]
    output: str
    seconds: float
    sandbox: str

    @property
    def summary(self) -> str:
        if not self.itemized or list(self.failed) == [WHOLE]:
            return f"failed: {self.failed[WHOLE].message}" if self.failed else "passed"
        counts = {"passed": self.passed, "failed": self.failed, "skipped": self.skipped}
        return ", ".join(f"{len(names)} {word}" for word, names in counts.items() if names)


class Runner:
    """`command` is empty if the workflow has none. `log` has each run, for the report."""

    def __init__(self, run: Run, command: str, start: str, copies: Pool) -> None:
        self._run, self.command, self._start, self._copies = run, command, start, copies
        self.log: list[Json] = []
        self._known: dict[str, Results] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._slots = threading.Semaphore(run.config[TEST_PARALLEL])
        self._sandbox: confinement.Sandbox | None = None

    @property
    def baseline(self) -> Results:
        return self.on(self._start, "before the work")

    def on(self, tree: str, label: str, repeat: int = 0, seconds: float = float("inf")) -> Results:
        """The same tree gives the same results, unless it is another `repeat`."""
        name = "tests #" + hashlib.sha256(os.fsencode(f"{self.command} {tree} {repeat}")).hexdigest()[:10]
        with self._locks[name]:
            if name not in self._known:
                stored = self._run.step(name, lambda: self._execute(tree, label, seconds))
                results = Results(*stored)
                results = results._replace(failed={test: Case(*case) for test, case in results.failed.items()})
                self._known[name] = results
                self.log.append(_logged(results, label, tree))
        return self._known[name]

    def _execute(self, tree: str, label: str, seconds: float) -> Results:
        run = self._run
        limit = min(seconds, run.config[TEST_TIMEOUT])
        with self._slots, self._copies.holding(tree) as copy:
            self._sandbox = self._sandbox or confinement.find_sandbox(run.config, self.command, copy.path)
            report, earlier = copy.path / REPORT, junit.usual_reports(copy.path)
            report.unlink(missing_ok=True)
            asked = junit.asking_for(report, self.command, copy.path)
            env = {**chat.child_environment(), **confinement.without_keys(), **copy.env, **asked, "NO_COLOR": "1"}
            argv, began = confinement.command_line(run.config, self._sandbox, self.command), time.monotonic()
            done = child.run(argv, copy.path, min(limit, run.seconds_left), env)
            took = round(time.monotonic() - began, 2)
            fresh = [path for path, stamp in junit.usual_reports(copy.path).items() if earlier.get(path) != stamp]
            cases = junit.read([report], copy.path) or junit.read([report, *fresh], copy.path)
            output = recording.clean(done.output[-MAX_OUTPUT:].replace(f"{copy.path}/", ""))
        if done.code is None and run.seconds_left <= 0:
            raise RoError("The time limit was reached; --timeout raises it.", FAILED)
        if tree == self._start and not cases:
            _require_usable(self.command, done.code, output, limit)
        results = _results(done.code, cases, limit)._replace(output=output, seconds=took)
        run.say(f"{label}: {results.summary}")
        return results._replace(sandbox=self._sandbox.described)


def _results(code: int | None, cases: list[Case] | None, limit: float) -> Results:
    # Tests can share a name. One failure then counts for all.
    failed = {case.name: case for case in cases or () if case.status in ("failed", "broken")}
    passed = [case.name for case in cases or () if case.status == "passed" and case.name not in failed]
    skipped = [case.name for case in cases or () if case.status == "skipped"]
    if code is None:
        failed[WHOLE] = Case(WHOLE, "failed", f"stopped after {limit:g} s")
    elif cases is not None and not (passed or failed):
        failed[WHOLE] = Case(WHOLE, "failed", "no test ran")
    elif code and not failed:
        failed[WHOLE] = Case(WHOLE, "failed", f"exit code {code}")
    return Results(code, cases is not None, passed, skipped, failed, "", 0, "")


def _require_usable(command: str, code: int | None, output: str, limit: float) -> None:
    """Before anything is spent on a command that could never pass."""
    if code is None:
        raise RoError(f"`{command}` did not finish in {limit:g} s. Raise `tests.timeout`, or give another --verify.")
    if code in (126, 127):
        last = output.strip().rpartition("\n")[2][:200]
        raise RoError(
            f"`{command}` cannot be run in a copy of the project: {last}\n"
            "If it needs ignored files, name them in .worktreeinclude or give a `setup` command."
        )


def _logged(results: Results, label: str, tree: str) -> Json:
    failures = [{"test": case.name, "message": case.message} for case in results.failed.values()]
    return {
        "label": label,
        "tree": tree,
        "summary": results.summary,
        "exit_code": results.code,
        "itemized": results.itemized,
        "passed": len(results.passed),
        "failed": len(results.failed),
        "skipped": len(results.skipped),
        "failures": failures[:MAX_LISTED],
        "seconds": results.seconds,
        "sandbox": results.sandbox,
    }
