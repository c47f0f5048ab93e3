"""One round of review, from a subject to a verdict in the ledger."""

from ro import files, store
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.git import object_store, revisions, trees
from ro.git.trees import TreeDifference
from ro.review import dedupe, findings, ledger, panel
from ro.review.panel import Answer
from ro.review.result import Coverage
from ro.review.sending import briefing, reviewers
from ro.review.sending.briefing import Briefing
from ro.review.subject import Subject
from ro.review.tracking import coverage, works
from ro.review.tracking.works import Work
from ro.review.verdict import Round
from ro.runs import chat
from ro.runs.context import Run
from ro.runs.requests import Omission
from ro.snapshots import gc


def review(run: Run, subject: Subject) -> Round:
    """Review it, within any run. An outage gives an incomplete round; a change past the limit is a RoError."""
    config = reviewers.with_review_model(run.config)
    whole = changes(config, subject)  # `--path` narrows a round, not the work
    changed = [change for change in whole if subject.covers(change.path)]
    place = files.key_for(run.root)
    # Whoever asks the same at the same moment waits, and then finds the answer in the ledger.
    same = briefing.digest(subject.key, briefing.lens(config, subject))
    with files.locked(f"review-{place}-{same}", run.deadline, "another review of this project"):
        with files.locked(f"works-{place}"):
            work = works.find(run.root, subject, whole)
            if _is_empty(subject, changed, work):
                return Round(0, [], Coverage(subject.title), config[FAIL_ON], unchanged=True)
            if subject.fresh:  # once only, also after `ro resume`
                name = f"start over {subject.key}".strip()
                run.untyped_step(
                    name, lambda: works.begin(run.root, work, whole, subject.new, fresh=True).number
                )
                work = works.find(run.root, subject, whole)
            work = works.begin(run.root, work, whole, subject.new)
        if repeated := _repeated(config, subject, work):
            return repeated._replace(trees=_kept(run, changed))
        brief = Briefing(config, subject, work, changed)
        sides = _kept(run, changed)
        return _record(run, work, brief, panel.answers(run, brief))._replace(trees=sides)


def preview(config: Config, subject: Subject) -> Briefing | None:
    """What `review` would send, or None if it has no cause to look."""
    config = reviewers.with_review_model(config)
    whole = changes(config, subject)
    changed = [change for change in whole if subject.covers(change.path)]
    work = (
        Work(0, subject.key, "", None, {})
        if subject.fresh
        else works.find(config.root, subject, whole)
    )
    if _is_empty(subject, changed, work) or _repeated(config, subject, work):
        return None
    return Briefing(config, subject, work, changed)


def changes(config: Config, subject: Subject) -> list[TreeDifference]:
    """Whatever its `paths`."""
    listed = b"".join(
        revisions.stream_diff(config.root, subject.old, subject.new, "--raw", "-z", "--no-renames")
    )
    return trees.parse_raw(listed)


def _kept(run: Run, changed: list[TreeDifference]) -> tuple[str, str]:
    """The changed files before and after, for as long as the run's report may be asked for."""
    objects = object_store.open_store(run.root)
    old = trees.edit(objects, None, {change.path: change.old for change in changed})
    new = trees.edit(objects, None, {change.path: change.new for change in changed})
    gc.pin_trees(run.root, run.id, old, new)
    return old, new


def _is_empty(subject: Subject, changed: list[TreeDifference], work: Work) -> bool:
    """Work under a key that was put back altogether still has its open findings to settle."""
    if changed or subject.unread:
        return False
    return not (
        subject.key and any(f.is_live and subject.concerns(f) for f in ledger.of(work.number))
    )


def _repeated(config: Config, subject: Subject, work: Work) -> Round | None:
    """The answer that this very question has had, if the code has not changed since."""
    entries, question = ledger.rounds(work.number), briefing.question(config, subject)
    last = next((entry for entry in reversed(entries) if entry.question == question), None)
    if not last or not last.report.complete or {last.tree, entries[-1].tree} != {subject.new}:
        return None
    known = [finding for finding in ledger.of(work.number) if subject.concerns(finding)]
    if briefing.needs_a_ruling(known, entries[-1], config[FAIL_ON]):
        return None
    return Round(entries[-1].number, known, last.report, config[FAIL_ON], unchanged=True)


def _record(run: Run, work: Work, brief: Briefing, answers: list[Answer]) -> Round:
    subject, covered = brief.subject, _coverage(brief, answers)
    opinions = [answer.opinion for answer in answers if answer.opinion]
    rulings = [
        ruling
        for errand, opinion, *_ in answers
        for ruling in (opinion.rulings if opinion else ())
        if any(finding.id == ruling.id for finding in errand.asked)
    ]
    latest = trees.edit(brief.store, None, {change.path: change.new for change in brief.files})
    gc.pin_trees(run.root, f"review-{work.number}", latest)
    claims = [claim for opinion in opinions for claim in opinion.claims]
    with brief.checker() as checker, store.transaction():
        entries = ledger.rounds(work.number)
        known = [
            dedupe.moved(finding, brief.renames, checker) for finding in ledger.of(work.number)
        ]
        is_new_round = bool(answers) or not entries
        number = len(entries) + is_new_round
        now = dedupe.updated(
            known, claims, rulings, checker, ledger.new_ids(run.root), number, subject
        )
        shown = list(filter(subject.concerns, now))
        result = Round(
            number, findings.ranked(shown), covered, brief.config[FAIL_ON], unchanged=not answers
        )
        if is_new_round:
            ledger.save(run.root, work.number, now)
            _note_seen(work, brief, answers)
            mended = {f.claim.file for f in now if f.status == "fixed" and f not in known}
            coverage.forget_older(
                work.number, {c.path: c.new for c in brief.files if c.path in mended}
            )
            facts = (
                run.id,
                chat.current(),
                brief.started,
                subject.new,
                briefing.question(brief.config, subject),
            )
            report, standings = covered, ledger.standings(now)
            ledger.add_round(
                work.number, ledger.Entry(number, *facts, result.outcome, report, standings)
            )
    return result


def _missed(brief: Briefing, answers: list[Answer]) -> dict[str, str]:
    """The files that no seat reviewed whole, each with a reason."""
    by_seat: dict[tuple[str, ...], dict[str, str]] = {seat: {} for seat in brief.seats}
    for errand, _, failure, *_ in answers:
        if failure:
            paths = (
                errand.part.files
                if errand.part
                else [finding.claim.file for finding in errand.asked]
            )
            by_seat[errand.seat] |= dict.fromkeys(paths, failure)
    first, *others = by_seat.values()
    return {
        path: reason for path, reason in first.items() if all(path in missed for missed in others)
    }


def _coverage(brief: Briefing, answers: list[Answer]) -> Coverage:
    not_reviewed = (*brief.not_reviewed, *map(Omission._make, _missed(brief, answers).items()))
    valid = [answer.opinion for answer in answers if answer.opinion and not answer.failure]
    names = [opinion.provider for opinion in valid]
    idle = [seat for seat in brief.seats if all(answer.errand.seat != seat for answer in answers)]
    names += [name for seat in idle for name in seat if name in brief.seen]
    failed = [answer for answer in answers if answer.failure]
    return Coverage(
        brief.subject.title,
        not not_reviewed and bool(brief.files or not brief.left_out),
        tuple(dict.fromkeys(names)),
        brief.author,
        "\n\n".join(dict.fromkeys(opinion.summary for opinion in valid if opinion.summary)),
        tuple(brief.left_out),
        not_reviewed,
        tuple(dict.fromkeys(answer.failure for answer in failed)),
        bool(failed) and all(answer.is_misuse for answer in failed),
        _notices(brief, answers),
    )


def _notices(brief: Briefing, answers: list[Answer]) -> tuple[str, ...]:
    """An earlier round's hold too, unless this one has sent the whole change again."""
    notices = [notice for answer in answers for notice in answer.notices]
    if brief.rounds and (not answers or any(answer.errand.is_partial for answer in answers)):
        notices += brief.rounds[-1].report.notices
    return tuple(dict.fromkeys(notices))


def _note_seen(work: Work, brief: Briefing, answers: list[Answer]) -> None:
    for seat in brief.seats:
        own = [answer for answer in answers if answer.errand.seat == seat]
        missed = {
            path
            for errand, _, failure, *_ in own
            if failure and errand.part
            for path in errand.part.files
        }
        readers = {
            path: opinion.provider
            for errand, opinion, *_ in own
            if opinion and errand.part
            for path in errand.part.files
            if path not in missed
        }
        for change in brief.files:
            if provider := readers.get(change.path):
                chain = coverage.history(change, brief.views(seat))
                brief.seen.setdefault(provider, {})[change.path] = [*chain, change.new]
        for provider in set(readers.values()):
            coverage.save(work.number, brief.lens, provider, brief.seen[provider])
            if (
                brief.subject.plan and not work.key
            ):  # so that the branch is not sent again once the plan is met
                plain = briefing.lens(brief.config, brief.subject._replace(plan=""))
                earlier = coverage.load(brief.store, work.number, plain).get(provider, {})
                coverage.save(work.number, plain, provider, earlier | brief.seen[provider])
