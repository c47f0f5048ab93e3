"""Has a fresh agent refute each finding or write a test for it, and judges that test."""

import re
import textwrap
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ro import ecosystems
from ro.errors import RoError
from ro.review import exclusions, ledger, purpose, purpose_sources
from ro.review.findings import CONFIRMED, REFUTED, UNTESTED, Finding, ProofTest
from ro.review.subject import Subject
from ro.runs import recording
from ro.runs.context import Run
from ro.testing import file_kinds, proof_tests
from ro.testing.proof_tests import ProofRunner
from ro.testing.purposes import SuitePurpose
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.workflows import agents, attacks, judging, new_tests, parallel
from ro.workflows.agents import Assignment
from ro.workflows.attacks import AttackFiles
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.result import Attack
from ro.workflows.state import AgentWork

MAX_PATCH = 20_000
MAX_EXCUSE = 300
# What may differ between two runs of one failure: addresses, ids, times, lines and folders.
_INCIDENTAL = (
    r"0x[0-9a-f]+|\b[0-9a-f-]{16,}|\d{6,}|[\d.]+ ?[mµn]?s\b|\d*(:\d+)+|line \d+|(?<!\w)/\S+/"
)
_WHY_NOT = {"passed": "its test passes", "flaky": "its test does not fail every time"}


class ProofAttempt(NamedTuple):
    """What came of one agent's try. Only one field is set."""

    test: ProofTest | None = None
    refutation: str = ""
    shortfall: str = ""  # why there is neither


class _TreesToTry(NamedTuple):
    change: str
    base: str
    fixed: str  # the change with the agent's trial fix, if it made one


class _TestRuns(NamedTuple):
    on_change: SuiteResults
    again: SuiteResults
    on_base: SuiteResults
    run_on_fix: Callable[[], SuiteResults] | None


def needs_proof(finding: Finding) -> bool:
    return not finding.test or bool(finding.test.fault)


def prove(context: WorkflowContext, subject: Subject, findings: list[Finding]) -> list[Finding]:
    """Try the findings side by side on the work so far, and return them as that leaves them."""
    try:
        judging.test_before_new_tests(context, "before the proofs")
    except HaltWorkflow as halt:
        context.log.mark_incomplete(str(halt))
        return []
    jobs = {f"prove {each.id}": partial(_prove_one, context, subject, each) for each in findings}
    proved = parallel.run_workers(context, jobs)
    for step in jobs:
        if step not in proved:
            context.log.mark_incomplete(f"`{step}` gave no result.")
    return list(proved.values())


def _prove_one(context: WorkflowContext, subject: Subject, finding: Finding) -> Finding:
    step = f"prove {finding.id}"
    written = agents.write_tests(
        context, step, _assign(context, subject, finding), context.work.tree
    )
    context.side_work.drop_pending(written.tree)
    attempt = _judge_work(context, subject, finding, written)
    save = partial(_save, context.run, finding.id, attempt)
    return context.journal.record(f"proof of {finding.id}", context.work.tree, Finding, save)


def _assign(context: WorkflowContext, subject: Subject, finding: Finding) -> Assignment:
    """The agent sees no more of the project than the reviewer did."""
    run = context.run
    is_hidden = exclusions.build_hidden_matcher(run.config)
    path = finding.claim.file
    differences = context.trees.list_differences(subject.old, subject.new)
    own = {each.path: each.new for each in differences if each.path == path and not is_hidden(path)}
    values = {
        "finding": finding,
        "claim": finding.claim,
        "patch": context.trees.patch_for_prompt(subject.old, context.trees.edit(subject.old, own)),
        "purpose": purpose_sources.find_purpose(run.root, run.caller, subject, differences),
        "quoted_from": purpose.LABELS.get(finding.claim.found_in),
    }
    providers = context.providers_for("attacker", finding.claim.provider)
    return Assignment(
        "prove",
        "attacker",
        providers,
        values,
        is_visible=lambda path: not is_hidden(path),
        is_timed=True,
    )


def _judge_work(
    context: WorkflowContext, subject: Subject, finding: Finding, written: AgentWork
) -> ProofAttempt:
    """A test that confirms outweighs whatever the agent says."""
    tree = context.work.tree
    changed = context.trees.changed_paths(tree, written.tree)
    has_fix = finding.claim.file in changed
    trees = _TreesToTry(tree, subject.old, written.tree if has_fix else "")
    with_tests = context.trees.edit(tree, new_tests.pick(context, written.tree).edits)
    label = f"test of {finding.id}"
    shortfalls = []
    for group in attacks.try_attacks(context, label, written._replace(tree=with_tests)):
        attempt = _judge_test(context, trees, label, group)
        if attempt.test:
            return ProofAttempt(attempt.test._replace(tree=subject.new))
        shortfalls.append(attempt.shortfall)
    refutation = agents.find_disputes(written.answer, [finding.id]).get(finding.id)
    if refutation:
        return ProofAttempt(refutation=refutation)
    said = textwrap.shorten(recording.mask_for_store(written.answer), MAX_EXCUSE)
    has_edited_tests = any(map(file_kinds.is_test_file, changed))
    where = " in a file of its own" if has_edited_tests else ""
    no_test = f"no test was written{where} ({written.provider}: {said})"
    return ProofAttempt(shortfall=next(iter(shortfalls), no_test))


def _judge_test(
    context: WorkflowContext, trees: _TreesToTry, label: str, group: AttackFiles
) -> ProofAttempt:
    """Keep those tests of a file that fail on the change, and not likewise on its base."""
    failing = [each for each in group.attacks if each.tests and each.status in ("open", "invalid")]
    if not failing:
        first = group.attacks[0]
        return ProofAttempt(shortfall=_WHY_NOT.get(first.status, first.message))
    with_test = context.trees.edit(trees.change, group.new.edits)
    patch = b"".join(context.trees.stream_patch(trees.change, with_test)).decode(errors="replace")
    if len(patch) > MAX_PATCH:
        return ProofAttempt(shortfall=f"its test is longer than {MAX_PATCH:,} characters")
    # With a placeholder for a value, it would be another test, and another command.
    if not _can_be_stored(patch):
        return ProofAttempt(shortfall="its test holds what looks like a secret")
    command = context.tests.command if _can_be_stored(context.tests.command) else ""
    test = ProofTest(patch, sorted(group.new.files), [], "", command)
    if not _reproduces(context, trees.change, test, with_test):
        return ProofAttempt(shortfall="its test cannot be kept as a patch in UTF-8")

    run = partial(ProofRunner(context.trees.objects, context.tests).run, test)
    runs = _TestRuns(
        on_change=run(trees.change, label, purpose=SuitePurpose.ATTACK),
        again=run(trees.change, f"{label}, again", "again", SuitePurpose.REPEAT),
        on_base=run(trees.base, f"{label} on the base", purpose=SuitePurpose.COMPARISON),
        run_on_fix=partial(run, trees.fixed, f"{label} with a trial fix") if trees.fixed else None,
    )
    objections = {each.tests[0]: _find_objection(each, runs) for each in failing}
    names = [name for name, objection in objections.items() if not objection]
    if not names:
        return ProofAttempt(shortfall=next(iter(objections.values())))
    failure = runs.on_change.failed[names[0]].message
    return ProofAttempt(test._replace(names=names, failure=failure))


def _can_be_stored(text: str) -> bool:
    return recording.mask_for_store(text) == text


def _reproduces(context: WorkflowContext, tree: str, test: ProofTest, with_test: str) -> bool:
    try:
        return proof_tests.add_to_tree(context.trees.objects, tree, test) == with_test
    except RoError:
        return False


def _find_objection(attack: Attack, runs: _TestRuns) -> str:
    """Say why a failing test confirms nothing, or return "" if it does."""
    name = attack.tests[0]
    failure = runs.on_change.failed.get(name)
    again = runs.again.failed.get(name)
    if not (failure and again and failure.status == "failed"):
        return _WHY_NOT["flaky"]
    on_base = runs.on_base
    if on_base.select_passed([name]):
        return ""
    if attack.status == "invalid":  # unless the base had it, the agent may have made it up
        return f"its test uses what is not there ({failure.message})"
    if on_base.code is None or not on_base.is_installed:
        return f"its test cannot be run on the base ({on_base.failed[WHOLE_COMMAND].message})"
    earlier = on_base.failed.get(name)
    if earlier and is_same_failure(earlier.message, failure.message):
        return f"its test fails in the same way on the base ({failure.message})"
    is_comparable = earlier and not ecosystems.is_missing_name(earlier.message)
    if is_comparable and not is_same_failure(failure.message, again.message):
        return "its test fails on the base too, and its message differs from run to run"
    if runs.run_on_fix and not runs.run_on_fix().select_passed([name]):
        return f"its test fails even with the agent's own fix ({failure.message})"
    return ""


def is_same_failure(first: str, second: str) -> bool:
    return re.sub(_INCIDENTAL, "", first) == re.sub(_INCIDENTAL, "", second)


def _save(run: Run, finding_id: str, attempt: ProofAttempt) -> Finding:
    proof = UNTESTED
    if attempt.test:
        proof = CONFIRMED
    elif attempt.refutation:
        proof = REFUTED

    def change(finding: Finding) -> Finding:
        return finding._replace(proof=proof, proof_note=attempt.shortfall, test=attempt.test)

    saved = ledger.update_finding(run.root, finding_id, change)
    run.say(f"{finding_id}: {proof}")
    if attempt.refutation and saved.is_live:
        return ledger.decide(run.root, finding_id, "dispute", attempt.refutation, by="agent")
    return saved
