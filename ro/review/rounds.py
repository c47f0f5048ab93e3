"""Runs one round of review, from a subject to a verdict in the ledger."""

from collections.abc import Callable
from pathlib import Path

from ro import files, store
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.git import trees
from ro.git.trees import TreeDifference
from ro.review import (
    call_plan,
    dedupe,
    digests,
    dismissals,
    evidence,
    findings,
    git_cache,
    landing,
    ledger,
    panel,
    project_rules,
    purpose,
    purpose_sources,
    returned,
    reviewers,
    seen_versions,
    threads,
)
from ro.review.call_plan import CallPlan
from ro.review.findings import Claim, Finding
from ro.review.panel import CallAnswer
from ro.review.replies import FindingRuling
from ro.review.result import Coverage, RoundRecord
from ro.review.subject import Subject, list_all_changes
from ro.review.threads import ReviewThread
from ro.review.verdict import Round
from ro.runs.caller import Caller
from ro.runs.context import Run
from ro.runs.requests import Omission
from ro.snapshots import gc

# Runs the kept tests of these findings on the subject, and records in the ledger what they say.
Retest = Callable[[Run, Subject, list[Finding]], None]


@git_cache.scope()
def review(run: Run, subject: Subject, retest: Retest | None = None) -> Round:
    """Review a subject, within a run of any kind.

    An outage gives an incomplete round. A change that needs too many calls is a RoError.
    """
    config = reviewers.with_review_model(run.config)
    all_changes = list_all_changes(run.root, subject)  # `--path` narrows a round, not the thread
    changed = [change for change in all_changes if subject.covers(change.path)]
    # Whoever asks the same at the same moment waits, and then finds the answer in the ledger.
    question = digests.digest(subject.key, digests.settings_hash(config, subject))
    lock = f"review-{files.hash_path(run.root)}-{question}"
    with files.locked(lock, run.deadline, "another review of this project"):
        thread = _begin_round(run, subject, all_changes, changed)
        if thread is None:
            return Round(0, [], Coverage(subject.title), config[FAIL_ON], unchanged=True)
        subject = _add_purpose(run.root, run.caller, subject, thread.number, changed)
        returned.reopen(run.root, thread.number, subject.new)
        dismissed = dismissals.list_foreign(run.root, subject, thread)
        dismissals.apply_to_thread(run.root, subject, thread.number, dismissed)
        tested = [finding for finding in ledger.list_findings(thread.number) if finding.test]
        if retest and tested:
            retest(run, subject, tested)
        repeated = _find_earlier_answer(config, subject, thread.number)
        if repeated:
            return repeated._replace(trees=_pin_changes(run, changed))
        plan = call_plan.plan_calls(config, run.caller, subject, thread.number, changed, dismissed)
        pinned = _pin_changes(run, changed)
        answers = panel.ask_reviewers(run, plan)
        return _record_round(run, thread, plan, answers)._replace(trees=pinned)


@git_cache.scope()
def preview(config: Config, caller: Caller, subject: Subject) -> CallPlan | None:
    """Return what a round would send, or None if it has no cause to. The ledger stays as it is."""
    config = reviewers.with_review_model(config)
    root = config.root
    all_changes = list_all_changes(root, subject)
    changed = [change for change in all_changes if subject.covers(change.path)]

    def plan_round(thread: int, dismissed: list[Finding]) -> CallPlan | None:
        if _is_empty(subject, changed, thread):
            return None
        told = _add_purpose(root, caller, subject, thread, changed)
        dismissals.apply_to_thread(root, told, thread, dismissed)
        if _find_earlier_answer(config, told, thread):
            return None
        return call_plan.plan_calls(config, caller, told, thread, changed, dismissed)

    if subject.fresh:
        return plan_round(0, [])
    found = threads.find_thread(root, subject, all_changes)
    progress = landing.find_progress(root, subject, found, all_changes, config[FAIL_ON])
    reopened = returned.find(root, found.number, subject.new)
    if not (found.shares or progress.is_new_work or reopened or ledger.list_dismissed(root)):
        return plan_round(found.number, [])
    # What it sends depends on what the round would first change in the ledger.
    with store.transaction(rollback=True):
        begun = threads.begin_round(
            root, landing.advance(root, found, progress), all_changes, subject.new
        )
        returned.reopen(root, begun.number, subject.new)
        return plan_round(begun.number, dismissals.list_foreign(root, subject, begun))


def _begin_round(
    run: Run, subject: Subject, all_changes: list[TreeDifference], changed: list[TreeDifference]
) -> ReviewThread | None:
    """Find or make the subject's thread, or return None if there is nothing to review."""
    with files.locked(f"works-{files.hash_path(run.root)}"):
        thread = threads.find_thread(run.root, subject, all_changes)
        if _is_empty(subject, changed, thread.number):
            return None
        if subject.fresh:
            # As a step, it is not done again after `ro resume`.
            name = f"start over {subject.key}".strip()
            run.step(
                name, int, lambda: threads.start_over(run.root, thread, all_changes, subject.new)
            )
            thread = threads.find_thread(run.root, subject, all_changes)
        progress = landing.find_progress(
            run.root, subject, thread, all_changes, run.config[FAIL_ON]
        )
        thread = landing.advance(run.root, thread, progress)
        return threads.begin_round(run.root, thread, all_changes, subject.new)


def _add_purpose(
    root: Path, caller: Caller, subject: Subject, thread: int, changed: list[TreeDifference]
) -> Subject:
    """Return the subject with all of its purpose, and what of that the thread has not heard."""
    subject = subject._replace(purpose=purpose_sources.find_purpose(root, caller, subject, changed))
    heard = _heard_purpose(ledger.list_rounds(thread))
    unheard = purpose.list_unheard(digests.purpose_hashes(subject), heard, bool(subject.turn_start))
    return subject._replace(unheard=tuple(unheard))


def _heard_purpose(history: list[RoundRecord]) -> dict[str, str]:
    return dict(history[-1].report.purpose) if history else {}


def _is_empty(subject: Subject, changed: list[TreeDifference], thread: int) -> bool:
    """Whether there is nothing to review."""
    if changed or subject.unread:
        return False
    if not subject.key:
        return True
    # Even if all its changes were taken back, a thread with a key has its open findings to settle.
    return not any(
        finding.is_live and subject.concerns(finding) for finding in ledger.list_findings(thread)
    )


def _find_earlier_answer(config: Config, subject: Subject, thread: int) -> Round | None:
    """Return the answer that this very question has had, if the code has not changed since."""
    history = ledger.list_rounds(thread)
    question = digests.question_hash(config, subject)
    same = next((entry for entry in reversed(history) if entry.question == question), None)
    if not same or not same.report.complete or call_plan.has_new_request(subject):
        return None
    latest = history[-1]
    if same.tree != subject.new or latest.tree != subject.new:
        return None
    known = [finding for finding in ledger.list_findings(thread) if subject.concerns(finding)]
    if call_plan.needs_a_ruling(known, subject, latest, config[FAIL_ON]):
        return None
    return Round(latest.number, known, same.report, config[FAIL_ON], unchanged=True)


def _pin_changes(run: Run, changed: list[TreeDifference]) -> tuple[str, ...]:
    """Keep the changed files for the run's report, and return their trees before and after."""
    objects = git_cache.open_store(run.root)
    old = trees.edit(objects, None, {change.path: change.old for change in changed})
    new = trees.edit(objects, None, {change.path: change.new for change in changed})
    gc.pin_trees(run.root, run.id, old, new)
    return old, new


def _record_round(
    run: Run, begun: ReviewThread, plan: CallPlan, answers: list[CallAnswer]
) -> Round:
    """Merge the answers into the thread's findings, and store the round if it is a new one."""
    thread = begun.number
    subject = plan.subject
    report = _describe_coverage(plan, answers)
    claims, rulings = _collect_opinions(answers)
    _pin_sent_files(run.root, thread, plan)
    is_hidden = plan.files.is_unquotable
    with evidence.open_checker(plan.store, subject, is_hidden) as checker, store.transaction():
        number = len(ledger.list_rounds(thread))
        is_new_round = bool(answers) or not number
        if is_new_round:
            number += 1
        before = [
            dedupe.relocate(each, plan.renames, checker) for each in ledger.list_findings(thread)
        ]
        new_ids = ledger.new_finding_ids(run.root)
        after = dedupe.update_findings(before, claims, rulings, checker, new_ids, number, subject)
        dismissed = dismissals.list_foreign(run.root, subject, begun)
        after = [dismissals.apply(dismissed, finding, checker) for finding in after]
        shown = findings.sort_by_urgency(filter(subject.concerns, after))
        verdict = Round(number, shown, report, plan.config[FAIL_ON], unchanged=not answers)
        if not is_new_round:
            return verdict

        ledger.save_findings(run.root, thread, after)
        _save_seen_versions(thread, plan, answers)
        fixed = {each.claim.file for each in after if each.status == "fixed" and each not in before}
        fixed_versions = {path: new for path, _, new in plan.files.sent if path in fixed}
        seen_versions.forget_other_versions(thread, fixed_versions)
        record = RoundRecord(
            number=number,
            run=run.id,
            chat=run.caller.chat,
            created=plan.started,
            tree=subject.new,
            question=digests.question_hash(plan.config, subject),
            outcome=verdict.outcome,
            report=report,
            standings=ledger.standings_of(after),
        )
        ledger.add_round(thread, record)
    return verdict


def _collect_opinions(answers: list[CallAnswer]) -> tuple[list[Claim], list[FindingRuling]]:
    """Return all claims, and the rulings on the findings that their call asked about."""
    claims = []
    rulings = []
    for answer in answers:
        if answer.opinion:
            asked = {finding.id for finding in answer.call.findings}
            claims += answer.opinion.claims
            rulings += [ruling for ruling in answer.opinion.rulings if ruling.id in asked]
    return claims, rulings


def _pin_sent_files(root: Path, thread: int, plan: CallPlan) -> None:
    """Keep the versions that were sent, from which the next round's diff starts."""
    latest = trees.edit(plan.store, None, {change.path: change.new for change in plan.files.sent})
    gc.pin_trees(root, f"review-{thread}", latest)


def _describe_coverage(plan: CallPlan, answers: list[CallAnswer]) -> Coverage:
    failed = [answer for answer in answers if answer.failure]
    opinions = [answer.opinion for answer in answers if answer.opinion and not answer.failure]
    names = [opinion.provider for opinion in opinions]
    called = {answer.call.chain for answer in answers}
    for chain in plan.panel:
        if chain not in called:  # it had seen all of this before
            names += [name for name in chain if name in plan.seen]
    summaries = [opinion.summary for opinion in opinions if opinion.summary]
    missed = _missed_files(plan, failed)
    not_reviewed = (*plan.files.not_reviewed, *missed)
    heard = _heard_purpose(plan.earlier_rounds)
    if answers and not missed:
        heard |= digests.purpose_hashes(plan.subject)
    is_all_left_out = bool(plan.files.left_out) and not plan.files.sent
    return Coverage(
        title=plan.subject.title,
        complete=not (not_reviewed or is_all_left_out),
        reviewers=tuple(dict.fromkeys(names)),
        author=plan.author,
        summary="\n\n".join(dict.fromkeys(summaries)),
        left_out=tuple(plan.files.left_out),
        not_reviewed=not_reviewed,
        failures=tuple(dict.fromkeys(answer.failure for answer in failed)),
        is_misuse=bool(failed) and all(answer.is_misuse for answer in failed),
        notices=_collect_notices(plan, answers),
        purpose=heard,
    )


def _missed_files(plan: CallPlan, failed: list[CallAnswer]) -> list[Omission]:
    """Return the files that no member of the panel reviewed whole."""
    reasons: dict[tuple[str, ...], dict[str, str]] = {chain: {} for chain in plan.panel}
    for answer in failed:
        call = answer.call
        paths = call.files or [finding.claim.file for finding in call.findings]
        reasons[call.chain] |= dict.fromkeys(paths, answer.failure)
    first, *others = reasons.values()
    missed_by_all = set(first).intersection(*others)
    return [Omission(path, reason) for path, reason in first.items() if path in missed_by_all]


def _collect_notices(plan: CallPlan, answers: list[CallAnswer]) -> tuple[str, ...]:
    """Return the round's notices, and the last round's unless the whole change was sent again."""
    notices = [notice for answer in answers for notice in answer.notices]
    for answer in answers:
        cut = project_rules.list_cut(plan.context.rules, answer.call.files)
        notices += [f"{path} is too long, so the reviewer did not get all of it." for path in cut]
    is_partial = not answers or any(answer.call.is_partial for answer in answers)
    if plan.earlier_rounds and is_partial:
        notices += plan.earlier_rounds[-1].report.notices
    return tuple(dict.fromkeys(notices))


def _save_seen_versions(thread: int, plan: CallPlan, answers: list[CallAnswer]) -> None:
    """Note for each provider the versions that it has now reviewed."""
    for chain in plan.panel:
        readers = _readers_by_path([answer for answer in answers if answer.call.chain == chain])
        seen_before = call_plan.seen_by(chain, plan.seen)
        seen = {name: dict(plan.seen.get(name, {})) for name in set(readers.values())}
        for change in plan.files.sent:
            if change.path in readers:
                versions = seen_versions.reviewed_versions(change, seen_before)
                seen[readers[change.path]][change.path] = [*versions, change.new]
        for provider, seen_files in seen.items():
            seen_versions.save(thread, plan.settings_hash, provider, seen_files)
            # Without this, the branch would be sent again once its plan is met.
            if plan.subject.plan and not plan.subject.key:
                no_plan = digests.settings_hash(plan.config, plan.subject._replace(plan=""))
                earlier = seen_versions.load(plan.store, thread, no_plan).get(provider, {})
                seen_versions.save(thread, no_plan, provider, earlier | seen_files)


def _readers_by_path(answers: list[CallAnswer]) -> dict[str, str]:
    """Return the provider that read each file, for the files of which no call failed."""
    readers = {}
    missed: set[str] = set()
    for answer in answers:
        if answer.failure:
            missed.update(answer.call.files)
        elif answer.opinion:
            readers.update(dict.fromkeys(answer.call.files, answer.opinion.provider))
    return {path: provider for path, provider in readers.items() if path not in missed}
