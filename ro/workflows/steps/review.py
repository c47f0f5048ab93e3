"""The step `review`: review the work, fix what blocks, and review again."""

from collections.abc import Callable
from functools import partial
from types import NoneType

from ro import templates
from ro.config.setting_types import Setting, parse_switch, whole_number
from ro.config.settings import FAIL_ON, PROVIDERS, ROLES
from ro.errors import RoError
from ro.review import ledger, rounds, target, threads
from ro.review.result import FindingView, ReviewResult
from ro.review.subject import Subject
from ro.review.verdict import Round
from ro.runs import provider_choice
from ro.runs.context import Run
from ro.runs.requests import ReviewTarget
from ro.testing import proof_tests
from ro.testing.comparison import SuiteVerdict
from ro.workflows import agents, judging
from ro.workflows.agents import Assignment
from ro.workflows.context import WorkflowContext
from ro.workflows.options import FOCUS, FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline, UseOfTests

CYCLES = Setting(
    "cycles", 3, whole_number(1, 20), "The most rounds of tests and review, with a fix between two."
)
FIX = Setting("fix", True, parse_switch, "Fix what blocks.")
ADVERSARIAL = Setting(
    "adversarial", False, parse_switch, "Add an adversarial review to the first round."
)
BY_AUTHOR = Setting("by-author", False, parse_switch, "Have each family review the other's files.")

SMALL_FIX_FILES = 2
# Fixing stops when this many reviews in a row find fault with lines this near to each other.
STALL_ROUNDS = 3
NEARBY_LINES = 3

# Reviews the work so far and logs that. It is given the cycle, and whether no review came before.
ReviewWork = Callable[[int, bool], list[ReviewResult]]


def outline(options: FlowOptions) -> StepOutline:
    reviews = _count_cycles(options)
    fixes = reviews - 1
    if options[ADVERSARIAL]:
        reviews += 1
    if options[BY_AUTHOR]:
        reviews *= 2
    who = ["reviewer", "fixer", "builder"] if fixes else ["reviewer"]
    return StepOutline(who, reviews + fixes, writes=fixes > 0, tests=UseOfTests.USED)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    files_by_author = {}
    if options[BY_AUTHOR]:
        files_by_author = {name: set(files) for name, files in context.work.authors.items()}

    def review(cycle: int, is_first: bool) -> list[ReviewResult]:
        subjects = _list_subjects(context, options, files_by_author, is_first)
        return _review_all(context, cycle, subjects)

    review_and_fix(context, _count_cycles(options), review)


def review_and_fix(context: WorkflowContext, last_cycle: int, review: ReviewWork) -> None:
    """Review and fix in cycles, until nothing blocks or the fixes get nowhere."""
    log = context.log
    reviews: list[ReviewResult] = []  # those of the latest round
    blocking: list[FindingView] = []
    history: list[list[FindingView]] = []  # what blocked in each round
    for cycle in range(1, last_cycle + 1):
        verdict = judging.judge_tree(context, context.work.tree, f"before review {cycle}")
        if not verdict.new:  # broken code is mended before it is reviewed
            reviews = review(cycle, not history)
            blocking = log.blocking_findings
            history.append(blocking)
        needs_fix = blocking or verdict.failing
        if not needs_fix or cycle == last_cycle:
            break
        stuck = _find_recurring(history)
        if stuck:
            place = f"{stuck.file}:{stuck.line_start}"
            log.note(f"Fixing stopped: {STALL_ROUNDS} reviews in a row found fault with {place}.")
            break
        if not _fix(context, cycle, blocking, verdict):
            log.note(f"Fix {cycle} made no progress, so no more were tried.")
            break

    if not history:
        log.mark_incomplete("The work was not reviewed, as its tests fail.")
    reasons = [review.why_incomplete() for review in reviews if not review.complete]
    for reason in dict.fromkeys(reasons):
        log.mark_incomplete(reason)


def _count_cycles(options: FlowOptions) -> int:
    return options[CYCLES] if options[FIX] else 1


def _list_subjects(
    context: WorkflowContext,
    options: FlowOptions,
    files_by_author: dict[str, set[str]],
    is_first: bool,
) -> list[Subject]:
    """Return a round's reviews. Files that have no author yet are added to the first author's."""
    whole = _whole_subject(context)._replace(focus=options[FOCUS])
    subjects = [whole]
    if len(files_by_author) > 1:
        changed = set(context.trees.changed_paths(context.start.tree, context.work.tree))
        files_by_author[whole.author or ""] |= changed.difference(*files_by_author.values())
        # Reviews under one key would wait for each other.
        subjects = [
            whole._replace(key=f"{whole.key}:{name}", author=name, paths=tuple(sorted(files)))
            for name, files in files_by_author.items()
        ]
    if is_first and options[ADVERSARIAL]:
        subjects += [subject._replace(adversarial=True) for subject in subjects]
    return subjects


def _whole_subject(context: WorkflowContext) -> Subject:
    request = context.request
    start = context.start
    if request.task or request.paths:
        return Subject(
            context.base_tree,
            context.work.tree,
            key=threads.WORKFLOW_KEY_PREFIX + start.run_id,
            title=f"the work of `{request.flow}`",
            author=context.work.first_author,
            plan=_describe_purpose(context),
            is_plan_approved=False,
        )
    # A workflow with no task is about what `ro review` would look at, and shares its findings.
    resolve = partial(_resolve_work_in_hand, context.run)
    subject = context.journal.record("target", start.tree, Subject, resolve)
    return with_fixes(context, subject)._replace(paths=())


def with_fixes(context: WorkflowContext, subject: Subject) -> Subject:
    """Return a change that was there at the start, with the work that has been done on it."""
    fixes = context.trees.edits_between(context.start.tree, context.work.tree)
    return subject._replace(new=context.trees.edit(subject.new, fixes))


def _describe_purpose(context: WorkflowContext) -> str:
    work = context.work
    return templates.render(
        "prompts/flow_purpose.md",
        task=context.task,
        plan=work.plan if work.is_plan_approved else "",
        spec=work.spec,
    ).strip()


def _resolve_work_in_hand(run: Run) -> Subject:
    subject = target.resolve(run.root, ReviewTarget())
    return target.with_open_findings(run.root, subject, run.config[FAIL_ON])


def _review_all(
    context: WorkflowContext, cycle: int, subjects: list[Subject]
) -> list[ReviewResult]:
    jobs = [partial(_review_subject, context, cycle, subject) for subject in subjects]
    reviews = context.run.parallel(jobs)
    for review in reviews:
        context.log.add_checkers(review.reviewers)
        for notice in review.notices:
            context.log.note(notice)
    if not any(review.round for review in reviews):
        context.log.note("There was nothing to review.")
    return reviews


def _review_subject(context: WorkflowContext, cycle: int, subject: Subject) -> ReviewResult:
    def log_review(review: ReviewResult) -> None:
        in_cycle = review._replace(cycle=cycle, adversarial=subject.adversarial)
        context.log.add_review(in_cycle, context.work.tree)

    def do_review() -> ReviewResult:
        finished = _review_with_chosen_first(context.run, subject)
        review = finished.to_result()
        if finished.is_cut_short:
            log_review(review)
            # The step is not recorded, so `ro resume` asks again.
            raise RoError(review.why_incomplete(), finished.exit_code)
        return review

    step = f"review {cycle}"
    if subject.adversarial:
        step = f"adversarial {step}"
    if subject.paths:
        step += f" of {subject.author}"
    review = context.journal.record(step, context.work.tree, ReviewResult, do_review)
    log_review(review)
    return review


def _review_with_chosen_first(run: Run, subject: Subject) -> Round:
    """Ask the reviewer that the user chose, if any. If it cannot finish, review as usual."""
    role = ROLES["reviewer"]
    chosen = run.config[role]
    if run.config.is_set(role) and chosen in provider_choice.allowed_agents(run.config):
        pinned = run.with_config(run.config.with_flag(PROVIDERS, chosen))
        finished = rounds.review(pinned, subject, proof_tests.retest)
        if finished.coverage.complete:
            return finished
    return rounds.review(run, subject, proof_tests.retest)


def _fix(
    context: WorkflowContext, cycle: int, blocking: list[FindingView], verdict: SuiteVerdict
) -> bool:
    """Have the work fixed, and return whether the next round has anything new to look at."""
    is_small = len({finding.file for finding in blocking}) <= SMALL_FIX_FILES
    if is_small and not verdict.failing:
        providers = context.providers_for("fixer")
    else:
        providers = context.providers_for_repair()
    assignment = Assignment("fix", "builder", providers, {"verdict": verdict, "findings": blocking})
    fixed = agents.build(context, f"fix {cycle}", assignment, context.work.tree)
    has_changed = fixed.tree != context.work.tree
    # A builder that is told of its reverted edits may do better next time.
    has_new_reverts = bool(fixed.restored) and fixed.restored != context.work.restored
    agents.adopt_work(context, fixed)

    disputes = agents.find_disputes(fixed.answer, [finding.id for finding in blocking])
    if disputes:
        file_disputes = partial(_file_disputes, context.run, disputes)
        context.journal.record(f"disputes {cycle}", context.work.tree, NoneType, file_disputes)
    return has_changed or has_new_reverts or bool(disputes) or fixed.has_new_environment


def _file_disputes(run: Run, disputes: dict[str, str]) -> None:
    for finding_id, reason in disputes.items():
        try:
            ledger.decide(run.root, finding_id, "dispute", reason, by="agent")
        except RoError as error:  # the user has settled it meanwhile
            run.say(str(error))


def _find_recurring(history: list[list[FindingView]]) -> FindingView | None:
    """Return a finding of the last round that has a like one in each of the rounds before."""
    if len(history) < STALL_ROUNDS:
        return None
    for finding in history[-1]:
        if all(_has_like(finding, earlier) for earlier in history[-STALL_ROUNDS:]):
            return finding
    return None


def _has_like(finding: FindingView, others: list[FindingView]) -> bool:
    for other in others:
        gap = max(finding.line_start, other.line_start) - min(finding.line_end, other.line_end)
        if other.id == finding.id or (other.file == finding.file and gap <= NEARBY_LINES):
            return True
    return False


STEP = StepKind(outline, run, [CYCLES, FIX, ADVERSARIAL, BY_AUTHOR, FOCUS])
