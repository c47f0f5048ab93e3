"""Review, fix what blocks, and review again."""

from functools import partial

from ro.config.setting_types import Setting, parse_switch, whole_number
from ro.config.settings import FAIL_ON, PROVIDERS
from ro.errors import RoError
from ro.providers.protocol import Json
from ro.review import ledger, rounds, target
from ro.review.subject import Subject
from ro.review.tracking import works
from ro.review.verdict import why_incomplete
from ro.runs import provider_choice
from ro.runs.requests import ReviewTarget
from ro.testing import verdict
from ro.testing.verdict import Verdict
from ro.workflows import agents, staff
from ro.workflows.agents import Brief
from ro.workflows.job import Job
from ro.workflows.options import FOCUS, Options
from ro.workflows.steps import Outline

CYCLES = Setting(
    "cycles", 3, whole_number(1, 20), "The most rounds of tests and review, with a fix between two."
)
FIX = Setting("fix", True, parse_switch, "Fix what blocks.")
ADVERSARIAL = Setting(
    "adversarial", False, parse_switch, "Add an adversarial review to the first round."
)
BY_AUTHOR = Setting("by-author", False, parse_switch, "Have each family review the other's files.")
OPTIONS = (CYCLES, FIX, ADVERSARIAL, BY_AUTHOR, FOCUS)

SMALL_FIX_FILES = 2
STALL_ROUNDS = 3
NEARBY_LINES = 3


def outline(options: Options) -> Outline:
    cycles = _cycles(options)
    reviews = (cycles + options[ADVERSARIAL]) * (1 + options[BY_AUTHOR])
    who = ("reviewer", "fixer", "builder") if cycles > 1 else ("reviewer",)
    return Outline(who, reviews + cycles - 1, writes=cycles > 1, tests="used")


def run(job: Job, options: Options) -> None:
    shares = {name: set(files) for name, files in job.authors.items()} if options[BY_AUTHOR] else {}
    reviews: list[Json] = []  # those of the latest round
    history: list[list[Json]] = []  # what blocked in each round
    for cycle in range(1, _cycles(options) + 1):
        tested = verdict.of(job, job.tree, f"before review {cycle}") if job.tests.command else None
        if not (tested and tested.new):  # broken code is mended first
            reviews = _review(job, options, cycle, shares, is_first=not history)
            history.append([finding for finding in job.findings if finding["blocking"]])
        blocking = history[-1] if history else []
        if not (blocking or (tested and tested.failing)) or cycle == _cycles(options):
            break
        if area := _stubborn_area(history):
            job.note(f"Fixing stopped: {STALL_ROUNDS} reviews in a row found fault with {area}.")
            break
        if not _fix(job, cycle, blocking, tested):
            job.note(f"Fix {cycle} made no progress, so no more were tried.")
            break
    if not history:
        job.unchecked.append("The work was not reviewed, as its tests fail.")
    job.unchecked += dict.fromkeys(
        why_incomplete(review) for review in reviews if not review["complete"]
    )


def _cycles(options: Options) -> int:
    return options[CYCLES] if options[FIX] else 1


def _review(
    job: Job, options: Options, cycle: int, shares: dict[str, set[str]], is_first: bool
) -> list[Json]:
    """`shares` are each family's files, if the other is to review them."""
    subjects = [whole := _subject(job)._replace(focus=options[FOCUS])]
    if len(shares) > 1:
        shares[whole.author or ""] |= set(job.code.changed(job.start, job.tree)).difference(
            *shares.values()
        )
        # Reviews under one key would wait for each other.
        subjects = [
            whole._replace(key=f"{whole.key}:{name}", author=name, paths=tuple(sorted(files)))
            for name, files in shares.items()
        ]
    if is_first and options[ADVERSARIAL]:
        subjects += [subject._replace(adversarial=True) for subject in subjects]
    reviews = job.run.parallel([partial(_one_review, job, cycle, subject) for subject in subjects])
    job.checkers.update(name for review in reviews for name in review["reviewers"])
    for notice in (notice for review in reviews for notice in review.get("notices", ())):
        job.note(notice)
    if not any(review["round"] for review in reviews):
        job.note("There was nothing to review.")
    return reviews


def _subject(job: Job) -> Subject:
    if job.task or job.paths:
        title = f"the work of `{job.request.flow}`"
        author = next(iter(job.authors), None)
        return Subject(
            job.start,
            job.tree,
            works.OF_FLOW + job.first_run,
            title,
            author=author,
            plan=job.spec or job.task,
        )
    # A workflow with no task is about what `ro review` would look at, and shares its findings.
    found = Subject(*job.step("target", job.start, lambda: _whole_change(job)))
    fixes = {path: new for path, _, new in job.code.differences(job.start, job.tree)}
    return found._replace(
        new=job.code.edit(found.new, fixes), paths=(), skipped=tuple(found.skipped)
    )


def _whole_change(job: Job) -> Subject:
    root = job.run.root
    return target.with_open_findings(
        root, target.resolve(root, ReviewTarget()), job.config[FAIL_ON]
    )


def _one_review(job: Job, cycle: int, subject: Subject) -> Json:
    def review() -> Json:
        result = None
        if (chosen := staff.chosen(job.config, "reviewer")) in provider_choice.allowed_agents(
            job.config
        ):
            result = rounds.review(
                job.run.with_config(job.config.with_flag(PROVIDERS, chosen)), subject
            )
        if not (result and result.coverage.complete):
            result = rounds.review(job.run, subject)
        if (
            result.coverage.failures and not result.coverage.complete
        ):  # not recorded, so `ro resume` asks again
            job.reviews.append(result.as_json() | labels)
            raise RoError(why_incomplete(result.as_json()), result.exit_code)
        return result.as_json()

    labels = {"cycle": cycle, "adversarial": subject.adversarial}
    name = f"{'adversarial ' * subject.adversarial}review {cycle}{f' of {subject.author}' * bool(subject.paths)}"
    done = job.step(name, job.tree, review) | labels
    job.reviews.append(done)
    return done


def _fix(job: Job, cycle: int, blocking: list[Json], tested: Verdict | None) -> bool:
    """Whether there is anything new for the next round to look at."""
    is_small = len({finding["file"] for finding in blocking}) <= SMALL_FIX_FILES and not (
        tested and tested.failing
    )
    provider = staff.choice(job.config, job.options, "fixer") if is_small else staff.builder(job)
    brief = Brief("fix", "builder", provider, {"verdict": tested, "findings": blocking})
    before = job.tree, job.restored
    done = agents.build(job, f"fix {cycle}", brief, job.tree)
    agents.adopt(job, done)
    disputed = agents.disputes(done, [finding["id"] for finding in blocking])

    def dispute() -> None:
        for name, reason in disputed.items():
            try:
                ledger.decide(job.run.root, name, "dispute", reason, by="agent")
            except RoError as error:  # the user has settled it meanwhile
                job.run.say(str(error))

    if disputed:
        job.step(f"disputes {cycle}", job.tree, dispute)
    return bool(disputed) or done.tree != before[0] or done.restored not in ([], before[1])


def _stubborn_area(history: list[list[Json]]) -> str:
    def is_near(one: Json, other: Json) -> bool:
        gap = max(one["line_start"], other["line_start"]) - min(one["line_end"], other["line_end"])
        return bool(
            one["id"] == other["id"] or (one["file"] == other["file"] and gap <= NEARBY_LINES)
        )

    for finding in history[-1] if len(history) >= STALL_ROUNDS else ():
        if all(
            any(is_near(finding, earlier) for earlier in round) for round in history[-STALL_ROUNDS:]
        ):
            return f"{finding['file']}:{finding['line_start']}"
    return ""
