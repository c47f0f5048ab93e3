"""Prepares and previews reviews of code, and does the gate's review of a turn."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import masking
from ro.codec import Omittable
from ro.config.layers import Config
from ro.predecessors import codex_review_json
from ro.providers import consultant, specs
from ro.providers.protocol import Call
from ro.review import code_review, git_cache, purpose, rounds, target, target_words
from ro.review.call_plan import CallPlan
from ro.review.findings import Finding
from ro.review.purpose import Statement
from ro.review.review_prompt import ReviewCall
from ro.review.subject import Subject
from ro.runs import provider_choice
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.lifecycle import NewRun
from ro.runs.requests import Omission, ReviewRequest, TurnTrees


class TypedReview(NamedTuple):
    """A request, and the words with which the user named its change."""

    request: ReviewRequest
    names: Sequence[str] = ()


class CallPreview(NamedTuple):
    provider: str
    fallback: Sequence[str]
    files: Sequence[str]
    bytes: int
    prompt: str


class ReviewPreview(NamedTuple):
    """What a review would send, and to whom. `--dry-run --json` prints these fields."""

    target: str
    round: int | None = None  # None if there is nothing new to review
    author: str | None = None
    left_out: Sequence[Omission] = ()
    not_reviewed: Sequence[Omission] = ()
    calls: Sequence[CallPreview] = ()
    # Only with --fix or --prove: what may follow this round, and the limit for the whole run.
    follow_up: Omittable[str] = None
    max_calls: Omittable[int] = None


@git_cache.scope()
def add_words(
    root: Path, options: ReviewRequest, words: Sequence[str], read_piped: Callable[[], str]
) -> TypedReview:
    """Add the words of `ro review` to what its options ask for, whose paths are as typed.

    The first words may name a change. The rest is a focus, in which `-` stands for piped text.
    """
    names, rest = target_words.split_words(root, words)
    rest = [read_piped() if word == "-" else word for word in rest]
    wanted = options.target._replace(paths=target.relative_paths(root, options.target.paths))
    request = options._replace(
        target=target_words.add_names(root, wanted, names),
        focus=" ".join([options.focus, *rest]).strip(),
        path_words=[] if options.target.paths else target_words.paths_among(root, names),
    )
    return TypedReview(request, names)


def prepare(
    config: Config, caller: Caller, review: TypedReview, *, background: bool = False
) -> NewRun:
    """Return the run that does this review."""
    config = codex_review_json.with_trusted_model(config)
    request = review.request
    if background:  # a worker's errors would come too late
        code_review.resolve_request(config, caller, request)
    kind = "adversarial review" if request.adversarial else "review"
    title = " ".join(filter(None, (kind, *review.names, request.focus)))
    return NewRun(title, request, config)


@git_cache.scope()
def preview(config: Config, caller: Caller, request: ReviewRequest) -> ReviewPreview:
    """Return what the next round would send, and to whom."""
    if request.post:
        from ro.github import posted_review

        with posted_review.previewing(config, caller, request):
            return preview(config, caller, request._replace(post=False))
    config = codex_review_json.with_trusted_model(config)
    subject = code_review.resolve_request(config, caller, request).subject
    plan = rounds.preview(config, caller, subject)
    if not plan:
        return ReviewPreview(subject.title)
    return ReviewPreview(
        target=subject.title,
        round=plan.context.round,
        author=plan.author,
        left_out=[each.masked() for each in plan.files.left_out],
        not_reviewed=[each.masked() for each in plan.files.not_reviewed],
        calls=[_preview_call(plan, call) for call in plan.calls],
    )


def _preview_call(plan: CallPlan, call: ReviewCall) -> CallPreview:
    first, *others = provider_choice.likely_order(plan.config, call.chain)
    prompt = masking.mask(plan.prompt(call), sparing=plan.subject.focus)
    if not specs.BY_NAME[first].can_read_files:
        root = plan.config.root
        prompt = consultant.build_prompt(Call(prompt, root, schema=call.schema, project=root))
    files = list(map(masking.mask, call.files))
    return CallPreview(first, others, files, len(prompt.encode(errors="replace")), prompt)


def execute(run: Run, request: ReviewRequest) -> RunResult:
    """Do the run that `ro review` starts."""
    if request.fix or request.prove:
        from ro.proving import follow_up  # it brings all of the workflows' code

        return follow_up.execute(run, request)
    return code_review.execute(run, request, _retest)


def _retest(run: Run, subject: Subject, findings: list[Finding]) -> None:
    from ro.testing import proof_tests  # few reviews need it

    proof_tests.retest(run, subject, findings)


TITLE = "this turn's changes"


def execute_turn_review(run: Run, turn: TurnTrees) -> RunResult:
    """Review them as part of the work in hand, so that `ro review` shares the findings."""
    said = (Statement(purpose.CHAT, turn.request), Statement(purpose.CLAIM, turn.claim))
    subject = Subject(
        turn.old,
        turn.new,
        title=TITLE,
        skipped=tuple(turn.skipped),
        purpose=said,
        turn_start=turn.start,
    )
    return code_review.to_run_result(rounds.review(run, subject, _retest))
