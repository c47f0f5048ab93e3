"""The first test run, which chooses the sandbox and shows whether a copy can judge the work."""

from contextlib import closing

from ro import templates
from ro.config.settings import ACCESS
from ro.ecosystems.base import ChosenTests
from ro.errors import FAILED, RoError
from ro.git import object_store, trees
from ro.providers.protocol import CommandSandbox
from ro.runs.context import Run
from ro.snapshots import capture
from ro.testing import caches, execution, file_kinds, flaky, outputs, sandbox
from ro.testing.copy_pool import ReadyCopy
from ro.testing.execution import SuiteJob
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.testing.warm_sandbox import WarmSandbox

SHELL_COULD_NOT_RUN = (126, 127)
MAX_NAMED_PATHS = 8


class BaselineTrial:
    """Runs the user's own code, which may run anywhere, since no model has written any of it."""

    def __init__(self, run: Run, job: SuiteJob, ready: ReadyCopy) -> None:
        self._run = run
        self._job = job
        self._ready = ready
        self._is_used = False

    def run(self) -> tuple[CommandSandbox, SuiteResults]:
        """Return the tightest sandbox that the tests can bear, and their results in it.

        Raise RoError if they fail for being in a sandbox or in a copy.
        """
        ready = self._ready
        command = self._job.command
        if ready.failure:
            raise RoError(ready.failure.describe(), FAILED)
        fault = ""
        for candidate in sandbox.list_sandboxes(self._run.config, ready.workspace, command):
            results = self._test_copy(candidate)
            if sandbox.was_denied_a_server(candidate, results) and self._can_listen_elsewhere():
                continue
            if results.itemized or sandbox.can_start(candidate, ready.copy.path):
                results, fault = self._explain_failures(candidate, results)
                if not fault:
                    return candidate, results
        if fault:
            raise RoError(
                f"`{command}` fails in the sandbox for tests in a way that it does not "
                f"outside: {fault}\n`--access network` allows the network; "
                "`ro config set tests.sandbox false` turns the sandbox off."
            )
        results = self._test_copy(sandbox.NO_SANDBOX)
        return sandbox.NO_SANDBOX, self._explain_failures(sandbox.NO_SANDBOX, results)[0]

    def _can_listen_elsewhere(self) -> bool:
        workspace = self._ready.workspace
        return bool(sandbox.find_one_that_listens(self._run.config, workspace, self._job.command))

    def _explain_failures(
        self, confined_by: CommandSandbox, results: SuiteResults
    ) -> tuple[SuiteResults, str]:
        """Return the results without flaky failures, and what fails only in this sandbox."""
        self._require_finished(results)
        self._require_same_skips(results)
        if not results.failed:
            return results, ""
        chosen = flaky.choose_failures(results, results.failed)
        suspects = _list_own_failures(results, self._test_project(chosen))
        if not suspects:
            self._require_runnable(results)
            return results, ""

        reruns: list[SuiteResults] = []

        def rerun(again: ChosenTests | None) -> SuiteResults:
            reruns.append(self._test_copy(confined_by, again))
            return reruns[-1]

        results = flaky.settle(results, suspects, rerun)
        # What passes alone here as well depends on the other tests, not on the place.
        passes_alone = reruns[0].select_passed(suspects) if reruns else []
        suspects = [test for test in suspects if test not in passes_alone]
        if not suspects:
            return results, ""
        if confined_by is not sandbox.NO_SANDBOX:
            outside = self._test_copy(sandbox.NO_SANDBOX, chosen)
            if set(suspects) <= set(_list_own_failures(results, outside)):
                return results, _describe_failure(results, suspects[0])
        raise self._build_copy_error(_describe_failure(results, suspects[0]), results.output)

    def _test_copy(
        self, confined_by: CommandSandbox, chosen: ChosenTests | None = None
    ) -> SuiteResults:
        ready = self._ready
        job = self._job._replace(chosen=chosen, is_repeat=self._is_used)
        if self._is_used:
            ready.copy.reset(ready.copy.tree)
        self._is_used = True
        return ready.run_tests(job, confined_by)

    def _test_project(self, chosen: ChosenTests | None) -> SuiteResults:
        """Run some tests as the user would, unless the project is read-only or has other code."""
        run = self._run
        tree = self._ready.copy.tree
        if run.config[ACCESS] == "read" or capture.take_snapshot(run.root).tree != tree:
            return self._test_copy(sandbox.NO_SANDBOX, chosen)
        run.say("Some tests did not pass in the copy, so they are tried in the project.")
        workspace = caches.open_workspace(run.config, caches.TESTS)
        job = self._job._replace(chosen=chosen, is_repeat=True)
        with closing(WarmSandbox(run, workspace.folder)) as shell:
            results = execution.run_tests(run, job, workspace, shell)
        changes = capture.list_changes(run.root, tree, capture.take_snapshot(run.root).tree)
        if changes:
            run.say(f"That run of the tests wrote: {', '.join(each.path for each in changes)}")
        return results

    def _require_same_skips(self, results: SuiteResults) -> None:
        """Refuse a copy in which tests are skipped for lack of an ignored file that tests name."""
        skipped = [case for case in results.samples if case.status == "skipped"]
        if not skipped or not self._tests_name_what_is_lacking():
            return
        chosen = ChosenTests(skipped)
        in_project = self._test_project(chosen)
        tests = in_project.select_passed([case.name for case in skipped])
        if tests:  # the sandbox may be why, and a test that needs the network can stay skipped
            still_skipped = set(self._test_copy(sandbox.NO_SANDBOX, chosen).skipped)
            tests = [test for test in tests if test in still_skipped]
        if tests:
            raise self._build_copy_error(f"{tests[0]} is skipped", results.output)

    def _tests_name_what_is_lacking(self) -> bool:
        copy = self._ready.copy
        names = [path.rpartition("/")[2] for path in copy.list_lacking()]
        if not names:
            return False
        found = trees.search(object_store.open_store(self._run.root), copy.tree, names)
        command = self._job.command
        return any(
            file_kinds.is_test_file(path) or file_kinds.steers_runner(path, command)
            for path in found
        )

    def _require_finished(self, results: SuiteResults) -> None:
        if results.code is None:
            stopped = results.failed[WHOLE_COMMAND].message
            raise RoError(
                f"`{self._job.command}` did not finish, and was {stopped}. "
                "Raise `tests.timeout`, or run fewer tests."
            )

    def _require_runnable(self, results: SuiteResults) -> None:
        if results.code in SHELL_COULD_NOT_RUN and not results.itemized:
            cause = outputs.last_line(results.output)
            raise RoError(f"`{self._job.command}` cannot be run: {cause}")

    def _build_copy_error(self, symptom: str, output: str) -> RoError:
        lacking = self._ready.copy.list_lacking()
        lacking.sort(key=lambda path: path.rpartition("/")[2] not in output)
        difference = "The copy lies in another folder, with no neighbours, branches or tags."
        if lacking:
            names = ", ".join(lacking[:MAX_NAMED_PATHS])
            if len(lacking) > MAX_NAMED_PATHS:
                names += f" and {templates.format_count(len(lacking) - MAX_NAMED_PATHS, 'other')}"
            difference = (
                f"The copy lacks what git ignores: {names}. Name what the tests need in "
                ".worktreeinclude or, if it is built from the code, give a `setup` command."
            )
        return RoError(
            f"`{self._job.command}` does better in the project than in a copy of it, "
            f"so a copy cannot judge the work: {symptom}\n{difference}"
        )


def _list_own_failures(here: SuiteResults, elsewhere: SuiteResults) -> list[str]:
    """Return the failures that another run of the same tests does not have."""
    if elsewhere.itemized and not here.itemized:
        return [WHOLE_COMMAND]
    if here.code in SHELL_COULD_NOT_RUN and elsewhere.code not in (None, *SHELL_COULD_NOT_RUN):
        return list(here.failed)
    # Where the whole command fails, no test was seen to do better.
    if WHOLE_COMMAND in elsewhere.failed and not elsewhere.passed:
        return []
    return [test for test in here.failed if test not in elsewhere.failed]


def _describe_failure(results: SuiteResults, test: str) -> str:
    if test == WHOLE_COMMAND:
        return outputs.last_line(results.output) or results.failed[test].message
    return f"{test}: {results.failed[test].message}"
