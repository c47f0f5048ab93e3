"""Decides which attacks count: the tests that were seen to run, and fail every time."""

from collections.abc import Sequence
from typing import NamedTuple

from ro import ecosystems
from ro.git.trees import TreeEntry
from ro.testing import comparison, file_kinds, proof_tests
from ro.testing.purposes import SuitePurpose
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.workflows import judging, new_tests
from ro.workflows.context import WorkflowContext
from ro.workflows.new_tests import DOES_NOT_FINISH, NOT_RUN, Trial
from ro.workflows.result import Attack
from ro.workflows.state import AgentWork, NewTests

# A test run with attacks may take this many times as long as one without, or the least seconds.
MAX_SLOWDOWN = 10
LEAST_SECONDS = 60
CLASHES = "it breaks other tests, or does not load beside them"


class AttackFiles(NamedTuple):
    """Attacks whose files are kept or dropped together: one file, or all that the build names."""

    new: NewTests
    attacks: Sequence[Attack]

    @property
    def open_tests(self) -> list[str]:
        return [test for each in self.attacks if each.status == "open" for test in each.tests]


def try_attacks(context: WorkflowContext, step: str, written: AgentWork) -> list[AttackFiles]:
    """Run an attacker's new tests, and once more if any of them fails."""
    new = new_tests.take(context, step, written)
    if not new.files:
        return []
    return _try_files(context, new, written.provider, step)


def admit_attacks(
    context: WorkflowContext, round_number: int, tried: list[AttackFiles]
) -> list[AttackFiles]:
    """Log a round's attacks. Freeze those that fail in a whole run too, and return them."""
    tried = _rename_collisions(context, tried)
    label = f"with attacks {round_number}"
    candidates = [group.new for group in tried if group.open_tests]
    together, left_out = new_tests.combine(
        context, candidates, lambda new: _harms_nothing(context, _run_all(context, new, label))
    )
    whole = _run_all(context, together, label)
    admitted = []
    for group in tried:
        if group.new in left_out:
            group = _mark_open(group, "invalid", CLASHES)
        group = _log(context, round_number, _mark_flaky(group, whole))
        if group.open_tests:
            admitted.append(group)
        _report_undecided(context, group)
    if len(admitted) + len(left_out) < len(candidates):
        kept = [group.new for group in admitted]
        together, _ = new_tests.combine(context, kept, lambda new: True)
    attacks = [attack for group in admitted for attack in group.attacks]
    counted = [attack for attack in attacks if attack.status in ("open", "passed")]
    context.work.freeze_tests(together, [test for attack in counted for test in attack.tests])
    return admitted


def _try_files(
    context: WorkflowContext, new: NewTests, provider: str, label: str
) -> list[AttackFiles]:
    trials = _run_apart(context, new, label)
    failing = [trial for trial in trials if trial.failed]
    files = {path: entry for trial in failing for path, entry in trial.new.files.items()}
    groups = []
    for trial in trials:
        group = AttackFiles(trial.new, _list_attacks(provider, trial))
        if trial.failed:
            # One run serves all files, unless they share one exit code.
            together = trial.new if WHOLE_COMMAND in group.open_tests else new._replace(files=files)
            group = _mark_flaky(
                group, _run(context, together, f"{label}, again", SuitePurpose.REPEAT)
            )
        groups.append(group)
    return groups


def _run_apart(context: WorkflowContext, new: NewTests, label: str) -> list[Trial]:
    """Return a trial for each file. A file is run alone unless one run of all shows its tests."""
    before = _test_without_attacks(context)
    results = _run(context, new, label)
    has_helpers = 0 < sum(map(file_kinds.is_test_module, new.files)) < len(new.files)
    if new.registration or has_helpers or len(new.files) == 1:
        return [_require_seen(context, new_tests.read_trial(new, before, results), label)]

    tests = [test for test in comparison.list_executed(results) if test not in before.names]
    owners = {test: _find_owner(context, new, results, test) for test in tests}
    trials = []
    for path, entry in new.files.items():
        alone = NewTests({path: entry})
        own = [test for test in tests if owners[test] == path]
        if own and None not in owners.values():
            failed = [results.failed[test] for test in own if test in results.failed]
            trials.append(Trial(alone, results.select_passed(own), failed))
        else:
            own_label = f"{label}, {path}"
            trial = new_tests.read_trial(alone, before, _run(context, alone, own_label))
            trials.append(_require_seen(context, trial, own_label))
    return trials


def _require_seen(context: WorkflowContext, trial: Trial, label: str) -> Trial:
    """An exit code of 0 says nothing of a file, unless spoiling that file changes it."""
    if list(trial.passed) != [WHOLE_COMMAND]:
        return trial
    files = proof_tests.spoil(context.trees.objects, trial.new.files)
    spoilt = trial.new._replace(files=files)
    if _run(context, spoilt, f"{label}, spoilt on purpose", SuitePurpose.SPOILT).failed:
        return trial
    return Trial(trial.new, fault=NOT_RUN)


def _find_owner(
    context: WorkflowContext, new: NewTests, results: SuiteResults, test: str
) -> str | None:
    """Return the file of a test, as its runner says or else by its title."""
    if results.files.get(test) in new.files:
        return results.files[test]
    title = test.rpartition("::")[2].encode()
    owners = [path for path, entry in new.files.items() if title in context.trees.read_file(entry)]
    return owners[0] if len(owners) == 1 else None


def _list_attacks(provider: str, trial: Trial) -> list[Attack]:
    files = sorted(trial.new.files)
    if trial.fault:
        return [Attack(provider, files, [], "invalid", trial.fault)]
    attacks = []
    for case in trial.failed:
        status = "invalid" if ecosystems.is_missing_name(case.message) else "open"
        attacks.append(Attack(provider, files, [case.name], status, case.message))
    return attacks + [Attack(provider, files, [test], "passed") for test in trial.passed]


def _mark_flaky(group: AttackFiles, again: SuiteResults) -> AttackFiles:
    """Mark the open attacks that have now passed."""
    attacks = []
    for attack in group.attacks:
        is_flaky = attack.status == "open" and again.select_passed(attack.tests)
        attacks.append(attack._replace(status="flaky") if is_flaky else attack)
    return group._replace(attacks=attacks)


def _mark_open(group: AttackFiles, status: str, message: str) -> AttackFiles:
    attacks = [
        attack._replace(status=status, message=message) if attack.status == "open" else attack
        for attack in group.attacks
    ]
    return group._replace(attacks=attacks)


def _rename_collisions(context: WorkflowContext, tried: list[AttackFiles]) -> list[AttackFiles]:
    taken: dict[str, TreeEntry] = {}
    placed = []
    for group in tried:
        if not group.open_tests:
            placed.append(group)
            continue
        new = new_tests.rename_collisions(context.trees.objects, group.new, taken)
        taken |= new.files
        if new == group.new:
            placed.append(group)
        else:  # a renamed file renames its tests
            placed += _try_files(context, new, group.attacks[0].provider, "a renamed attack")
    return placed


def _log(context: WorkflowContext, round_number: int, group: AttackFiles) -> AttackFiles:
    numbered = []
    for attack in group.attacks:
        numbered.append(attack._replace(id=f"A{len(context.log.attacks) + 1}", round=round_number))
        context.log.put_attack(numbered[-1])
    return group._replace(attacks=numbered)


def _report_undecided(context: WorkflowContext, group: AttackFiles) -> None:
    """Keep as a patch the attacks that may show a fault, and that cannot be part of the work."""
    for attack in group.attacks:
        if attack.message in (DOES_NOT_FINISH, CLASHES):
            name = f"attack-{attack.id.lower()}"
            context.side_work.add_alternative(
                name, context.trees.edit(context.work.tree, group.new.edits)
            )
            context.log.mark_incomplete(
                f"{attack.id} may have found a fault, but {attack.message}. "
                f"The patch `{name}` has it."
            )


def _harms_nothing(context: WorkflowContext, results: SuiteResults) -> bool:
    """Whether all loads, and each test that passed without the attacks still does."""
    before = _test_without_attacks(context)
    if new_tests.read_trial(NewTests({}), before, results).fault:
        return False
    spoilt = results.failed.keys() & set(before.passed)
    # A test that crashes the runner hides those after it, until it is fixed.
    return not spoilt and (
        bool(results.failed) or not comparison.list_missing(before.passed, results)
    )


def _test_without_attacks(context: WorkflowContext) -> SuiteResults:
    return judging.test_tree(context, context.work.tree, "before the attack").results


def _limit_seconds(context: WorkflowContext) -> float:
    return max(LEAST_SECONDS, MAX_SLOWDOWN * _test_without_attacks(context).seconds)


def _run(
    context: WorkflowContext, new: NewTests, label: str, purpose: SuitePurpose = SuitePurpose.ATTACK
) -> SuiteResults:
    repeat = "again" if purpose == SuitePurpose.REPEAT else ""
    return new_tests.run_on_work(context, new, label, purpose, repeat, _limit_seconds(context))


def _run_all(context: WorkflowContext, new: NewTests, label: str) -> SuiteResults:
    tree = context.trees.edit(context.work.tree, new.edits)
    seconds = _limit_seconds(context)
    results = context.tests.run_on(tree, label, max_seconds=seconds, purpose=SuitePurpose.ATTACK)
    passed_before = _test_without_attacks(context).passed
    return context.tests.settle_flaky(
        tree, results, [t for t in passed_before if t in results.failed]
    )
