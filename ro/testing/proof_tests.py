"""Runs the test that confirmed a finding, which decides whether that finding is fixed."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from ro import ecosystems, project, trust
from ro.config.layers import Config
from ro.config.settings import ACCESS, SETUP, TEST_SANDBOX, VERIFY
from ro.ecosystems.base import ChosenTests
from ro.errors import RoError
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry
from ro.review import ledger
from ro.review.findings import LIVE, Decision, Finding, ProofTest
from ro.review.subject import Subject
from ro.runs.context import Run
from ro.snapshots import capture
from ro.testing import caches, sandbox
from ro.testing.copy_pool import CopyPool
from ro.testing.purposes import SuitePurpose
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.testing.runner import SuiteRunner

DECIDER = "its test"
_NO_CODE = b"\x00 ( this is no program\n"


class ProofOutcome(NamedTuple):
    """What a finding's test says of a tree. With neither field, it passes."""

    failure: str = ""
    fault: str = ""  # why it says nothing


class ProofRunner(NamedTuple):
    """Runs findings' tests on any tree."""

    store: ObjectStore
    tests: SuiteRunner

    def run(
        self,
        test: ProofTest,
        tree: str,
        label: str,
        repeat: str = "",
        purpose: SuitePurpose = SuitePurpose.CHECK,
    ) -> SuiteResults:
        """Add the test to a tree, and run it with as few others as the runner allows."""
        with_test = add_to_tree(self.store, tree, test)
        chosen = ChosenTests(files=sorted(test.files))
        return self.tests.run_on(with_test, label, chosen, repeat, purpose=purpose)

    def judge(self, test: ProofTest, tree: str, label: str, repeat: str = "") -> ProofOutcome:
        results = self.run(test, tree, label, repeat)
        if len(results.select_passed(test.names)) < len(test.names):
            return _explain_no_pass(test, results)
        if WHOLE_COMMAND in test.names and not self._is_run_at_all(test, tree, label):
            return ProofOutcome(fault="the test command no longer runs it")
        return ProofOutcome()

    def _is_run_at_all(self, test: ProofTest, tree: str, label: str) -> bool:
        with_test = add_to_tree(self.store, tree, test)
        files = dict.fromkeys(test.files, TreeEntry(trees.FILE, ""))
        spoilt = trees.edit(self.store, with_test, spoil(self.store, files))
        label = f"{label}, spoilt on purpose"
        return bool(self.tests.run_on(spoilt, label, purpose=SuitePurpose.SPOILT).failed)


def spoil(store: ObjectStore, files: Mapping[str, TreeEntry]) -> dict[str, TreeEntry]:
    """Return the files with no code in them. A command that runs them must then fail."""
    spoilt = store.write("blob", _NO_CODE)
    return {path: entry._replace(oid=spoilt) for path, entry in files.items()}


def add_to_tree(store: ObjectStore, tree: str, test: ProofTest) -> str:
    """Return the tree with the test as it was confirmed, in place of any edited version."""
    without = trees.edit(store, tree, dict.fromkeys(test.files))
    with store.scratch() as index:
        run_git = partial(store.run, env={"GIT_INDEX_FILE": str(index)})
        apply = partial(run_git, "apply", "--cached", "-C1", stdin=test.patch.encode())
        run_git("read-tree", without)
        try:
            apply()
        except RoError:  # the build names the test already, or has changed
            apply(*(f"--include={_escape_glob(path)}" for path in test.files))
        return run_git("write-tree", "--missing-ok").decode().strip()


def retest(
    run: Run, subject: Subject, findings: list[Finding], is_checked_out: bool = False
) -> None:
    """Let their tests say which of these findings are fixed, and which have come back."""
    due = [finding for finding in findings if _is_due(finding, subject)]
    if not due:
        return
    store = object_store.open_store(run.root)
    installed_tree = capture.working_tree(run.root).tree
    with ExitStack() as cleanup:
        copies = CopyPool(run, caches.TESTS, installed_tree, cleanup)
        for finding in due:
            assert finding.test
            try:
                if not is_checked_out:
                    require_confinement(run.config, subject, installed_tree)
                command = _choose_command(run.config, finding.test)
                runner = ProofRunner(store, SuiteRunner(run, command, subject.new, copies))
                outcome = _judge_change(runner, finding, subject.new)
            except RoError as error:
                outcome = ProofOutcome(fault=str(error).removesuffix("."))
            ledger.update_finding(run.root, finding.id, partial(_record, outcome, subject.new))


def require_confinement(config: Config, subject: Subject, working_tree: str) -> None:
    """Refuse to run a pull request's code outside a sandbox, unless the user has checked it out."""
    if not subject.key.startswith("pr:") or subject.new == working_tree:
        return
    if config[ACCESS] == "full" or not config[TEST_SANDBOX]:
        return
    advice = "If you trust its code, check it out first."
    if config[SETUP]:
        raise RoError(f"`setup` would run on {subject.title} outside the sandbox. {advice}")
    workspace = caches.open_workspace(config, caches.TESTS)
    if sandbox.find_tightest(config, workspace, "") is sandbox.NO_SANDBOX:
        raise RoError(f"There is no sandbox here for the tests of {subject.title}. {advice}")


def _is_due(finding: Finding, subject: Subject) -> bool:
    if not finding.test or finding.status not in (*LIVE, "fixed") or not subject.concerns(finding):
        return False
    return finding.test.tree != subject.new


def _choose_command(config: Config, test: ProofTest) -> str:
    """Prefer the command that confirmed it, unless one is typed. A pull request brings none."""
    if test.command and not config.has_flag(VERIFY):
        return test.command
    configured = config.command(VERIFY)
    if configured:
        return configured
    item = project.make_test_trust_item(config.root)
    if item and trust.granted(config.root, item):
        return ecosystems.detect_test_command(config.root)
    raise RoError("there is no test command; give one with --verify")


def _judge_change(runner: ProofRunner, finding: Finding, tree: str) -> ProofOutcome:
    """Run a finding's test. It takes two passes to close the finding, as one may be luck."""
    assert finding.test
    label = f"the test of {finding.id}"
    outcome = runner.judge(finding.test, tree, label)
    if finding.is_live and outcome == ProofOutcome():
        return runner.judge(finding.test, tree, f"{label}, again", repeat="again")
    return outcome


def _explain_no_pass(test: ProofTest, results: SuiteResults) -> ProofOutcome:
    if results.code is None:
        return ProofOutcome(fault="the test run does not finish")
    own = [results.failed[name] for name in test.names if name in results.failed]
    for case in own:
        is_outdated = ecosystems.is_missing_name(case.message) and case.message != test.failure
        if case.status == "failed" and not is_outdated:
            return ProofOutcome(failure=case.message or "it fails")
    causes = own or [case for case in results.failed.values() if case.status == "broken"]
    if causes:
        return ProofOutcome(fault=f"it does not load ({causes[0].message})")
    return ProofOutcome(fault="it was skipped or not run")


def _record(outcome: ProofOutcome, tree: str, finding: Finding) -> Finding:
    """Return the finding as its test leaves it. A test that says nothing changes no status."""
    test = finding.test
    if not test:
        return finding
    if outcome.fault:
        return finding._replace(test=test._replace(tree="", fault=outcome.fault))
    test = test._replace(tree=tree, fault="", failure=outcome.failure or test.failure)
    finding = finding._replace(test=test)
    if finding.is_live and not outcome.failure:
        return finding.with_decision(Decision("fixed", "It passes.", DECIDER, time.time()))
    if finding.status == "fixed" and outcome.failure:
        decision = Decision("open", "It fails again.", DECIDER, time.time())
        return finding.with_decision(decision)._replace(regression=True)
    return finding


def _escape_glob(path: str) -> str:
    return "".join(f"\\{char}" if char in "\\*?[" else char for char in path)
