"""Decides which attacks count: those whose tests load, and fail every time."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro.git.trees import TreeEntry
from ro.testing import comparison, guard
from ro.testing.junit import CaseResult
from ro.testing.results import SuiteResults
from ro.workflows import agents
from ro.workflows.context import WorkflowContext
from ro.workflows.result import Attack
from ro.workflows.state import AgentWork

REPEATS = 2  # after the first failure
# A test run with attacks may take this many times as long as one without, or the least seconds.
MAX_SLOWDOWN = 10
LEAST_SECONDS = 60
NOT_RUN = "the test command found no test in it"


class TriedAttack(NamedTuple):
    """An attack whose tests have been run, and that is not part of the work yet."""

    provider: str
    files: dict[str, TreeEntry]
    status: str  # as in `Attack`
    message: str = ""
    tests: Sequence[str] = ()  # those that failed


def try_attacks(context: WorkflowContext, step: str, written: AgentWork) -> list[TriedAttack]:
    """Run an attacker's new tests, and return one attack for each file where that is possible."""
    files = agents.take_new_tests(context, step, written)
    if not files:
        return []
    before = _test_without_attacks(context)
    after = _test_with(context, files, step)
    if after.code is None or before.itemized != after.itemized:
        return [TriedAttack(written.provider, files, "invalid", "it stopped the whole test run")]
    if comparison.ran_no_new_test(before, after):
        return [TriedAttack(written.provider, files, "invalid", NOT_RUN)]

    failures = [after.failed[test] for test in comparison.list_added_failures(before, after)]
    owners = {case.name: _find_owner(context, case, files) for case in failures}
    if None in owners.values():
        tried = [_classify(written.provider, files, failures, before)]
    else:
        tried = []
        for path, entry in files.items():
            own_failures = [case for case in failures if owners[case.name] == path]
            tried.append(_classify(written.provider, {path: entry}, own_failures, before))
    for repeat in range(1, REPEATS + 1):
        tried = _mark_flaky(context, tried, f"{step}, again", repeat)
    return tried


def admit_attacks(
    context: WorkflowContext, round_number: int, all_tried: list[TriedAttack]
) -> list[str]:
    """Log a round's attacks, freeze those that count into the work, and return their ids."""
    before = _test_without_attacks(context)
    confirmed: list[Attack] = []
    new_files: dict[str, TreeEntry] = {}
    for tried in all_tried:
        attack = Attack(
            tried.provider,
            sorted(tried.files),
            tried.tests,
            tried.status,
            tried.message,
            id=f"A{len(context.log.attacks) + 1}",
            round=round_number,
        )
        if attack.status == "open":
            placed = guard.rename_collisions(tried.files, new_files)
            if placed != tried.files:  # a renamed file renames its tests
                renamed = _test_with(context, placed, f"{attack.id}, renamed")
                tests = comparison.list_added_failures(before, renamed)
                attack = attack._replace(files=sorted(placed), tests=tests)
            new_files |= placed
            confirmed.append(attack)
        context.log.put_attack(attack)
    context.work.freeze_tests(new_files, [test for attack in confirmed for test in attack.tests])
    return [attack.id for attack in confirmed]


def _classify(
    provider: str, files: dict[str, TreeEntry], failures: list[CaseResult], before: SuiteResults
) -> TriedAttack:
    """Judge files by their first test run. They are invalid if they break a test that passed."""
    if not failures:
        return TriedAttack(provider, files, "passed")
    is_broken = any(case.status == "broken" or case.name in before.passed for case in failures)
    status = "invalid" if is_broken else "open"
    tests = [case.name for case in failures]
    return TriedAttack(provider, files, status, failures[0].message, tests)


def _mark_flaky(
    context: WorkflowContext, all_tried: list[TriedAttack], label: str, repeat: int
) -> list[TriedAttack]:
    """Run the open attacks once more, and mark those whose tests do not all fail again."""
    files: dict[str, TreeEntry] = {}
    for tried in all_tried:
        if tried.status == "open":
            files |= tried.files
    if not files:
        return all_tried
    failed = _test_with(context, files, label, repeat).failed
    marked = []
    for tried in all_tried:
        is_flaky = tried.status == "open" and not failed.keys() >= set(tried.tests)
        marked.append(tried._replace(status="flaky") if is_flaky else tried)
    return marked


def _test_without_attacks(context: WorkflowContext) -> SuiteResults:
    return context.tests.run_on(context.work.tree, "before the attack")


def _test_with(
    context: WorkflowContext, files: Mapping[str, TreeEntry], label: str, repeat: int = 0
) -> SuiteResults:
    max_seconds = max(LEAST_SECONDS, MAX_SLOWDOWN * _test_without_attacks(context).seconds)
    tree = context.trees.edit(context.work.tree, files)
    return context.tests.run_on(tree, label, repeat, max_seconds)


def _find_owner(
    context: WorkflowContext, case: CaseResult, files: dict[str, TreeEntry]
) -> str | None:
    """Return the file of a failed test, by its traceback or else its name. Not all runners say."""
    owners = [path for path in files if _is_named_in(case, path)]
    if not owners:
        title = case.name.rpartition("::")[2].encode()
        owners = [path for path, entry in files.items() if title in context.trees.read_file(entry)]
    return owners[0] if len(owners) == 1 else None


def _is_named_in(case: CaseResult, path: str) -> bool:
    """Whether a failure names a file, either by its path or as a module."""
    module = os.path.splitext(path)[0]
    places = [f"/{place}/" for place in case.places.split()]
    return any(place.endswith(f"/{path}/") or f"/{module}/" in place for place in places)
