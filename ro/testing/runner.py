"""Runs the test command on a tree, once, in a copy that no agent has touched."""

import hashlib
import math
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import NamedTuple

from ro import codec
from ro.config.settings import TEST_PARALLEL, TEST_TIMEOUT
from ro.ecosystems.base import ChosenTests
from ro.providers.protocol import CommandSandbox
from ro.runs.context import Run
from ro.testing import flaky, sandbox
from ro.testing.baseline import BaselineTrial
from ro.testing.copy_pool import CopyPool, ReadyCopy
from ro.testing.execution import SuiteJob
from ro.testing.purposes import SuitePurpose
from ro.testing.results import SuiteResults, fail_whole_command


class TreeResults(NamedTuple):
    tree: str
    results: SuiteResults


class SuiteRunner:
    """Runs one test command on many trees. Threads may share it, once the baseline has run.

    Without `confined_by`, the baseline must be the first run, and chooses the sandbox.
    """

    def __init__(
        self,
        run: Run,
        command: str,
        start_tree: str,
        copies: CopyPool,
        confined_by: CommandSandbox | None = None,
    ) -> None:
        self.command = command  # empty if there is none
        self._run = run
        self._start_tree = start_tree
        self._copies = copies
        self._sandbox = confined_by
        self.is_users_command = True
        self._epoch = ""
        self._finished: dict[str, TreeResults] = {}  # by the name of the step
        self._slots = threading.Semaphore(run.config[TEST_PARALLEL])
        self._network_lock = threading.Lock()

    @property
    def history(self) -> list[TreeResults]:
        """Every test run so far, in the order in which they ended."""
        return list(self._finished.values())

    def adopt_command(self, command: str, tree: str) -> None:
        """Begin with a runner that a model or a stranger set up. No baseline widens its sandbox."""
        self.command = command
        self._start_tree = tree
        self.is_users_command = False

    def start_over(self, epoch: str) -> None:
        """Use no earlier result again, since the machine has changed."""
        self._epoch = epoch

    def run_baseline(self) -> SuiteResults:
        purpose = SuitePurpose.BASELINE
        if not self.is_users_command:
            return self.run_on(self._start_tree, "before the work", purpose=purpose)
        job = SuiteJob(self.command, self._run.config[TEST_TIMEOUT])

        def try_baseline(ready: ReadyCopy) -> SuiteResults:
            self._sandbox, results = BaselineTrial(self._run, job, ready).run()
            return results

        return self._record(self._start_tree, "before the work", purpose, "0", try_baseline)

    def run_on(
        self,
        tree: str,
        label: str,
        chosen: ChosenTests | None = None,
        repeat: str = "",
        max_seconds: float = math.inf,
        purpose: SuitePurpose = SuitePurpose.CHECK,
    ) -> SuiteResults:
        """Return the results for a tree. The same tests run again only for another `repeat`."""
        if chosen and self._cannot_choose():
            chosen = None
        seconds = min(max_seconds, self._run.config[TEST_TIMEOUT])
        job = SuiteJob(self.command, seconds, chosen, is_repeat=bool(repeat))
        variant = (repeat or "0") + (codec.dumps(chosen) if chosen else "")
        return self._record(tree, label, purpose, variant, lambda ready: self._test(job, ready))

    def settle_flaky(
        self,
        tree: str,
        results: SuiteResults,
        suspects: Iterable[str],
        chosen: ChosenTests | None = None,
    ) -> SuiteResults:
        """Run some of a tree's failed tests again. `chosen` is that of the run in `results`."""

        def rerun(alone: ChosenTests | None) -> SuiteResults:
            label = f"{results.label}, again"
            return self.run_on(tree, label, alone or chosen, "again", purpose=SuitePurpose.REPEAT)

        return flaky.settle(results, suspects, rerun)

    def _cannot_choose(self) -> bool:
        """Whether a choice of tests is known to have no effect, so that a whole run will do."""
        first = next(iter(self.history), None)
        return bool(first and not first.results.can_choose and not first.results.failed)

    def _record(
        self,
        tree: str,
        label: str,
        purpose: SuitePurpose,
        variant: str,
        test: Callable[[ReadyCopy], SuiteResults],
    ) -> SuiteResults:
        def test_in_copy() -> SuiteResults:
            with self._slots, self._copies.borrow(tree) as ready:
                results = test(ready)
            self._run.say(f"{label}: {results.summary}")
            return results._replace(label=label, tree=tree, purpose=purpose)

        key = f"{self.command} {tree} {variant}{self._epoch}"
        name = f"tests #{hashlib.sha256(os.fsencode(key)).hexdigest()[:10]}"
        with self._run.lock_step(name):
            if name not in self._finished:
                results = self._run.step(name, SuiteResults, test_in_copy)
                self._finished[name] = TreeResults(tree, results)
        return self._finished[name].results

    def _test(self, job: SuiteJob, ready: ReadyCopy) -> SuiteResults:
        if self._sandbox is None:
            # After `ro resume`, the baseline's is wanted.
            earlier = next((each.results.sandbox for each in self.history), "")
            config = self._run.config
            self._sandbox = sandbox.find_tightest(config, ready.workspace, job.command, earlier)
        if ready.failure:
            results = fail_whole_command(1, "broken", ready.failure.message, ready.failure.output)
            return results._replace(sandbox=self._sandbox.described, is_installed=False)
        confined_by = self._sandbox
        results = self._test_in(confined_by, job, ready)
        if not sandbox.was_denied_a_server(confined_by, results):
            return results
        # The baseline needed no server, but a new test may.
        wider = sandbox.find_one_that_listens(self._run.config, ready.workspace, job.command)
        if not wider:
            return results
        self._sandbox = wider
        ready.copy.reset(ready.copy.tree)
        return self._test_in(wider, job._replace(is_repeat=True), ready)

    def _test_in(
        self, confined_by: CommandSandbox, job: SuiteJob, ready: ReadyCopy
    ) -> SuiteResults:
        # Two runs that share the network could fail each other over a port or a database.
        with self._network_lock if confined_by.has_network else nullcontext():
            return ready.run_tests(job, confined_by)
