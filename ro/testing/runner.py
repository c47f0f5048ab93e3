"""Running the test command on a tree, once, in a copy that no agent has touched."""

import hashlib
import os
import re
import threading
from collections import defaultdict
from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

from ro.config.settings import TEST_MEMORY, TEST_PARALLEL, TEST_TIMEOUT
from ro.errors import FAILED, RoError
from ro.process import child, clock
from ro.process.child import Finished
from ro.providers.protocol import Json
from ro.runs import recording
from ro.runs.context import Run
from ro.snapshots.copies import ProjectCopy
from ro.testing import confinement, junit
from ro.testing.confinement import Sandbox
from ro.testing.junit import Case
from ro.workflows.pool import Pool

MAX_OUTPUT = 12_000
MAX_LISTED = 50
WHOLE = "(the test command)"  # stands for whatever the exit code says and no single test explains
REPORT = ".ro-junit.xml"  # in the copy, since the sandbox lets nothing else be written
_DID_NOT_LOAD = r"(Syntax|Indentation|Import|ModuleNotFound)Error|Cannot find module|build failed|could not compile"


class Results(NamedTuple):
    code: int | None
    itemized: bool  # whether single tests could be told apart
    passed: list[str]
    skipped: list[str]
    failed: dict[str, Case]
    output: str
    seconds: float = 0
    sandbox: str = ""
    label: str = ""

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
        self._network = threading.Lock()
        self._sandbox: Sandbox | None = None

    @property
    def baseline(self) -> Results:
        return self.on(self._start, "before the work")

    def on(self, tree: str, label: str, repeat: int = 0, seconds: float = float("inf")) -> Results:
        """The same tree gives the same results, unless it is another `repeat`."""
        name = (
            "tests #"
            + hashlib.sha256(os.fsencode(f"{self.command} {tree} {repeat}")).hexdigest()[:10]
        )
        with self._locks[name]:
            if name not in self._known:
                stored = self._run.untyped_step(name, lambda: self._execute(tree, label, seconds))
                results = Results(*stored)
                results = results._replace(
                    failed={test: Case(*case) for test, case in results.failed.items()}
                )
                self._known[name] = results
                self.log.append(_logged(results, tree))
        return self._known[name]

    def _execute(self, tree: str, label: str, seconds: float) -> Results:
        limit = min(seconds, self._run.config[TEST_TIMEOUT])
        with self._slots, self._copies.holding(tree) as copy:
            if not self._known:
                self._sandbox, results = self._first(copy, limit)
            else:
                self._sandbox = self._sandbox or self._as_before(copy)
                # Two runs that share the network could fail each other over a port or a database.
                with self._network if self._sandbox.has_network else nullcontext():
                    results = self._once(copy, self._sandbox, limit)
        self._run.say(f"{label}: {results.summary}")
        return results._replace(label=label)

    def _first(self, copy: ProjectCopy, limit: float) -> tuple[Sandbox, Results]:
        """The baseline, in the tightest sandbox that the tests can bear. A hopeless command is refused here."""

        @cache
        def outside() -> Results:  # no model has written any of this yet
            copy.reset(self._start)
            return _usable(self.command, self._once(copy, confinement.NONE, limit))

        fault = ""
        for tried, sandbox in enumerate(confinement.sandboxes(self._run.config, self.command)):
            if tried:
                copy.reset(self._start)
            inside = self._once(copy, sandbox, limit)
            if not (inside.itemized or confinement.works(sandbox, copy.path)):
                continue
            if inside.code is None or not (
                inside.failed and (fault := _hindrance(inside, outside()))
            ):
                return sandbox, _usable(self.command, inside)
        if fault:
            raise RoError(
                f"`{self.command}` fails in the sandbox for tests in a way that it does not outside: {fault}\n"
                "`--access network` allows the network; `ro config set tests.sandbox false` turns the sandbox off."
            )
        return confinement.NONE, outside()

    def _as_before(self, copy: ProjectCopy) -> Sandbox:
        """After `ro resume`: the baseline's sandbox, or else the tightest that works."""
        choices = confinement.sandboxes(self._run.config, self.command)
        choices.sort(key=lambda choice: choice.described != self.baseline.sandbox)
        return next(
            (choice for choice in choices if confinement.works(choice, copy.path)), confinement.NONE
        )

    def _once(self, copy: ProjectCopy, sandbox: Sandbox, limit: float) -> Results:
        run, report, earlier = self._run, copy.path / REPORT, junit.usual_reports(copy.path)
        report.unlink(missing_ok=True)
        env = {**copy.env, **junit.asking_for(report, self.command, copy.path), "NO_COLOR": "1"}
        argv, began = confinement.command_line(run.config, sandbox, self.command, env), clock.now()
        outer = {**self._run.caller.child_environment(), **confinement.without_keys()}
        done = child.run(
            argv,
            copy.path,
            min(limit, run.seconds_left),
            outer,
            max_megabytes=run.config[TEST_MEMORY],
        )
        took = round(clock.now() - began, 2)
        if done.code is None and run.seconds_left <= 0:
            raise RoError("The time limit was reached; --timeout raises it.", FAILED)
        fresh = [
            path
            for path, stamp in junit.usual_reports(copy.path).items()
            if earlier.get(path) != stamp
        ]
        cases = junit.read([report], copy.path) or junit.read([report, *fresh], copy.path)
        output = recording.mask_for_store(done.output.replace(f"{copy.path}/", ""))[-MAX_OUTPUT:]
        return _results(Finished(done.code, output), cases, limit)._replace(
            seconds=took, sandbox=sandbox.described
        )


def _usable(command: str, baseline: Results) -> Results:
    if baseline.code is None:
        stopped = baseline.failed[WHOLE].message
        raise RoError(
            f"`{command}` did not finish, and was {stopped}. Raise `tests.timeout`, or run fewer tests."
        )
    if baseline.code in (126, 127) and not baseline.itemized:
        raise RoError(
            f"`{command}` cannot be run in a copy of the project: {_last_line(baseline)}\n"
            "If it needs ignored files, name them in .worktreeinclude or give a `setup` command."
        )
    return baseline


def _hindrance(inside: Results, outside: Results) -> str:
    """What fails only in a sandbox, if anything."""
    if outside.itemized <= inside.itemized and not outside.failed.keys() < inside.failed.keys():
        return ""
    own = [case for case in inside.failed.values() if case.name not in (WHOLE, *outside.failed)]
    return f"{own[0].name}: {own[0].message}" if own else _last_line(inside)


def _last_line(results: Results) -> str:
    return results.output.strip().rpartition("\n")[2][:200] or f"exit code {results.code}"


def _results(done: Finished, cases: list[Case] | None, limit: float) -> Results:
    # Tests can share a name. One failure then counts for all.
    failed = {case.name: case for case in cases or () if case.status in ("failed", "broken")}
    passed = [
        case.name for case in cases or () if case.status == "passed" and case.name not in failed
    ]
    skipped = [case.name for case in cases or () if case.status == "skipped"]
    if done.code is None:
        failed[WHOLE] = Case(WHOLE, "failed", f"stopped after {limit:g} s")
    elif cases is not None and not (passed or failed):
        failed[WHOLE] = Case(WHOLE, "failed", "no test ran")
    elif done.code and not failed:
        unloaded = cases is None and re.search(_DID_NOT_LOAD, done.output)
        failed[WHOLE] = (
            Case(WHOLE, "broken", unloaded[0])
            if unloaded
            else Case(WHOLE, "failed", f"exit code {done.code}")
        )
    return Results(done.code, cases is not None, passed, skipped, failed, done.output)


def _logged(results: Results, tree: str) -> Json:
    failures = [{"test": case.name, "message": case.message} for case in results.failed.values()]
    return {
        "label": results.label,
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
