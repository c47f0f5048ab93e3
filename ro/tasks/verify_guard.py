"""Guards a task's --verify: finds the tests that the task changed, and has them ruled on."""

from contextlib import ExitStack

from ro.errors import RoError
from ro.git import object_store
from ro.runs import provider_choice, records
from ro.runs.context import Run
from ro.runs.requests import TaskRequest
from ro.snapshots import capture
from ro.testing import caches, guard, ruling, sandbox
from ro.testing.changed_tests import ChangedTest
from ro.testing.copy_pool import CopyPool
from ro.testing.guard import OriginalTests
from ro.testing.results import WHOLE_COMMAND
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
    changes = _run_originals(run, command, tree, originals)
    if not changes or task.edit_tests:
        return changes
    requests = [*(each.request for each in chain), task]
    words = [f"{each.words}\n{each.piped}" for each in requests if isinstance(each, TaskRequest)]
    case = RulingCase("\n".join(words).strip(), start_tree, tree, originals, changes)
    return ruling.rule(run, provider_choice.pick_checkers(run.config, author), case)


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
) -> list[ChangedTest]:
    """Run the tests in a copy. The check itself has no sandbox, so they need none either."""
    with ExitStack() as cleanup:
        copies = CopyPool(run, caches.TESTS, tree, cleanup)
        tests = SuiteRunner(run, command, tree, copies, sandbox.NO_SANDBOX)
        try:
            results = tests.run_on(tree, "the changed tests", originals.chosen)
            return guard.find_changed_tests(tests, originals, results, known_failures=())
        except RoError as error:
            if run.seconds_left <= 0:
                raise
            run.say(f"The original tests could not be run, so the change is ruled on: {error}")
            return [ChangedTest(WHOLE_COMMAND, "fails")]
