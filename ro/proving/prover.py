"""Has a fresh agent refute each finding or write a test for it, and judges that test."""

import re
from functools import partial
from typing import NamedTuple

from ro.errors import RoError
from ro.review import exclusions, ledger
from ro.review.findings import CONFIRMED, REFUTED, UNTESTED, Finding, ProofTest
from ro.review.subject import Subject
from ro.runs import recording
from ro.runs.context import Run
from ro.testing import proof_tests
from ro.testing.proof_tests import ProofRunner
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.workflows import agents, attacks, judging, parallel
from ro.workflows.agents import Assignment
from ro.workflows.attacks import AttackFiles
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.result import Attack
from ro.workflows.state import AgentWork

MAX_PATCH = 20_000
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
    is_hidden = exclusions.build_hidden_matcher(context.run.config)
    path = finding.claim.file
    changes = context.trees.edits_between(subject.old, subject.new)
    own = {path: changes[path]} if path in changes and not is_hidden(path) else {}
    values = {
        "finding": finding,
        "claim": finding.claim,
        "patch": context.trees.patch_for_prompt(subject.old, context.trees.edit(subject.old, own)),
        "mark": f"proof_{finding.id.lower()}_{context.start.run_id[:4]}",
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
    groups = attacks.try_attacks(context, f"test of {finding.id}", written)
    shortfalls = []
    for group in groups:
        attempt = _judge_test(context, subject, finding, group)
        if attempt.test:
            return attempt
        shortfalls.append(attempt.shortfall)
    refutation = agents.find_disputes(written.answer, [finding.id]).get(finding.id)
    if refutation:
        return ProofAttempt(refutation=refutation)
    return ProofAttempt(shortfall=next(iter(shortfalls), "no test was written"))


def _judge_test(
    context: WorkflowContext, subject: Subject, finding: Finding, group: AttackFiles
) -> ProofAttempt:
    """Keep those tests of a file that fail on the change, and not likewise on its base."""
    failing = [each for each in group.attacks if each.tests and each.status in ("open", "invalid")]
    if not failing:
        first = group.attacks[0]
        return ProofAttempt(shortfall=_WHY_NOT.get(first.status, first.message))
    tree = context.work.tree
    lines = context.trees.stream_patch(tree, context.trees.edit(tree, group.new.edits))
    patch = recording.mask_for_store(b"".join(lines).decode(errors="replace"))
    if len(patch) > MAX_PATCH:
        return ProofAttempt(shortfall=f"its test is longer than {MAX_PATCH:,} characters")
    command = recording.mask_for_store(context.tests.command)
    test = ProofTest(patch, sorted(group.new.files), [], "", command, subject.new)
    try:
        proof_tests.add_to_tree(context.trees.objects, tree, test)
    except RoError:
        return ProofAttempt(shortfall="its test is no patch once its secrets are masked")

    # From here on the patch is run, since that is what later reviews have.
    runner = ProofRunner(context.trees.objects, context.tests)
    on_change = runner.run(test, tree, f"test of {finding.id}")
    on_base = runner.run(test, subject.old, f"test of {finding.id} on the base")
    objections = {each.tests[0]: _find_objection(each, on_change, on_base) for each in failing}
    names = [name for name, objection in objections.items() if not objection]
    if not names:
        return ProofAttempt(shortfall=next(iter(objections.values())))
    return ProofAttempt(test._replace(names=names, failure=on_change.failed[names[0]].message))


def _find_objection(attack: Attack, on_change: SuiteResults, on_base: SuiteResults) -> str:
    """Say why a failing test confirms nothing, or return "" if it does."""
    name = attack.tests[0]
    failure = on_change.failed.get(name)
    if not failure or failure.status != "failed":
        return "its test does not fail once its secrets are masked"
    if on_base.select_passed([name]):
        return ""
    if attack.status == "invalid":  # unless the base had it, the agent may have made it up
        return f"its test uses what is not there ({failure.message})"
    if on_base.code is None or not on_base.is_installed:
        return f"its test cannot be run on the base ({on_base.failed[WHOLE_COMMAND].message})"
    earlier = on_base.failed.get(name)
    if earlier and is_same_failure(earlier.message, failure.message):
        return f"its test fails in the same way on the base ({failure.message})"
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
