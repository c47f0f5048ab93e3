"""Guards a task's --verify: finds the tests that the task changed, and has them ruled on."""

from contextlib import ExitStack

from ro.ecosystems.base import ChosenTests
from ro.errors import RoError
from ro.git import object_store
from ro.runs import provider_choice, records
from ro.runs.changed_tests import REFUSED, ChangedTest
from ro.runs.context import Run
from ro.runs.requests import TaskRequest
from ro.snapshots import capture
from ro.testing import caches, guard, ruling, sandbox
from ro.testing.copy_pool import CopyPool
from ro.testing.guard import OriginalTests
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.testing.ruling import RulingCase
from ro.testing.runner import SuiteRunner


def judge(run: Run, task: TaskRequest, command: str, author: str) -> list[ChangedTest]:
    """Return the original tests that the project no longer meets, now that its check passes."""
    if not run.before:
        return []
    chain = _list_unproved_runs(run, task)
    start_tree = next((each.before.tree for each in chain if each.before), run.before.tree)
    tree = capture.take_snapshot(run.root).tree
    originals = guard.restore_originals(
        object_store.open_store(run.root), start_tree, tree, command
    )
    if not originals:
        return []
    changes, untestable = _run_originals(run, command, tree, originals)
    if changes and not task.edit_tests:
        requests = [*(each.request for each in chain), task]
        words = [
            f"{each.words}\n{each.piped}" for each in requests if isinstance(each, TaskRequest)
        ]
        asked = "\n".join(words).strip()
        case = RulingCase(asked, start_tree, tree, originals, changes, len(chain), untestable)
        changes = ruling.rule(run, provider_choice.pick_checkers(run.config, author), case)
    return [each for each in changes if each.test not in untestable or each.ruling == REFUSED]


def _list_unproved_runs(run: Run, task: TaskRequest) -> list[records.RunRecord]:
    """Return the failed runs that this one follows, earliest first. Their changes are its own."""
    chain: list[records.RunRecord] = []
    while task.follows:
        parent = records.get(task.follows)
        if parent.exit_code == 0 or not isinstance(parent.request, TaskRequest):
            break
        chain.insert(0, parent)
        task = parent.request
    return chain


def _run_originals(
    run: Run, command: str, tree: str, originals: OriginalTests
) -> tuple[list[ChangedTest], set[str]]:
    """Return the changed tests, and those that fail in a copy though they pass in the project.

    The check has run the agent's code with no sandbox already. So neither these runs have one,
    nor the user's `setup` before them, which may need the network as the check does.
    """
    untestable: set[str] = set()
    with ExitStack() as cleanup:
        copies = CopyPool(run, caches.TESTS, tree, cleanup)
        tests = SuiteRunner(run, command, tree, copies, sandbox.NO_SANDBOX)

        def test_work(chosen: ChosenTests | None) -> SuiteResults:
            results = tests.run_on(tree, "the work", chosen)
            if not chosen:
                untestable.update(results.failed)
            return results

        try:
            return guard.find_changed_tests(tests, originals, test_work, set()), untestable
        except RoError as error:
            if run.seconds_left <= 0:
                raise
            run.say(f"The original tests could not be run, so the diff is ruled on: {error}")
            return [ChangedTest(WHOLE_COMMAND, "fails")], {WHOLE_COMMAND}
