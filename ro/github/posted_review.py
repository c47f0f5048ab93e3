"""`ro review --pr N --post`: restores the ledger from the pull request, reviews, and posts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ro import codec, escaping, files, masking, store, templates
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.errors import UNAVAILABLE, RoError
from ro.github import annotations, conversation, reply_commands, shared_ledger
from ro.github.client import GitHubClient, GitHubError
from ro.github.publisher import Publisher, RoundToPost
from ro.github.reply_commands import ReplyCommand
from ro.github.shared_ledger import SharedLedger
from ro.review import code_review, git_cache, ledger, pull_requests, threads
from ro.review.pull_requests import PullRequest
from ro.review.result import PostReport, ReviewResult
from ro.review.subject import list_all_changes
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.requests import ReviewRequest

_UNREADABLE = (
    "The latest record on the pull request was edited, is signed with another "
    f"{shared_ledger.SECRET_VARIABLE} or is from a newer ro, so it was passed over."
)


class PullState(NamedTuple):
    """What a pull request holds before a review."""

    posted: SharedLedger
    commands: Sequence[ReplyCommand]
    notes: Sequence[str]


# The scope makes the review take the very commits that are posted on, even after another push.
@git_cache.scope()
def execute(
    run: Run, request: ReviewRequest, review: Callable[[Run, ReviewRequest], RunResult]
) -> RunResult:
    """Do `review` on top of what the pull request knows, and post its result."""
    try:
        github = _connect(run.root, request, run.say)
        state = _read_state(github, request)
        refusals = _restore(run.config, run.caller, request, state)
    except RoError as error:
        report = PostReport("failed", ["Nothing was reviewed or posted."])
        details = ReviewResult(0, "incomplete", "", False, fail_on=run.config[FAIL_ON], post=report)
        return RunResult(exit_code=error.exit_code, error=str(error), details=details)

    done = review(run, request)
    result = done.details
    assert isinstance(result, ReviewResult)
    if not result.round:
        status = "failed" if done.exit_code else "unchanged"
        return done._replace(details=result._replace(post=PostReport(status, ["Nothing to post."])))
    state = state._replace(notes=[*state.notes, *refusals])
    with files.locked(f"post-{files.hash_path(run.root)}"):
        return _post(run.root, github, state, done, result)


@contextmanager
def previewing(config: Config, caller: Caller, request: ReviewRequest) -> Iterator[None]:
    """Let the store hold what the pull request knows, for this block only."""
    with git_cache.scope():
        state = _read_state(_connect(config.root, request, lambda line: None), request)
        with store.transaction(rollback=True):
            _restore(config, caller, request, state)
            yield


def _connect(root: Path, request: ReviewRequest, say: Callable[[str], None]) -> GitHubClient:
    assert request.target.pr is not None
    return GitHubClient(root, pull_requests.fetch(root, request.target.pr), say)


def _read_state(github: GitHubClient, request: ReviewRequest) -> PullState:
    try:
        talk = conversation.read(github)
        posted = shared_ledger.read(github.pull, talk.own_reviews)
        if request.fresh:
            return PullState(posted.ledger, [], [])
        commands, notes = reply_commands.collect(github, talk, posted.ledger)
    except GitHubError as error:
        message = f"The pull request's comments could not be read, so nothing was reviewed. {error}"
        raise RoError(message, UNAVAILABLE) from error
    return PullState(posted.ledger, commands, notes if posted.is_latest else [_UNREADABLE, *notes])


def _restore(config: Config, caller: Caller, request: ReviewRequest, state: PullState) -> list[str]:
    """Put the posted ledger and the maintainers' decisions in the store. Return the refusals."""
    if request.fresh or not (state.posted.rounds or state.commands):
        return []
    root = config.root
    subject = code_review.resolve_request(config, caller, request).subject
    changes = list_all_changes(root, subject)
    with store.transaction():
        # This first takes back the findings that a review of the branch has taken over.
        found = threads.find_thread(root, subject, changes)
        thread = threads.begin_round(root, found, changes, subject.new).number
        shared_ledger.restore(root, thread, state.posted)
    return reply_commands.apply(root, thread, state.commands, state.posted)


def _post(
    root: Path, github: GitHubClient, state: PullState, done: RunResult, result: ReviewResult
) -> RunResult:
    pull = github.pull
    thread = threads.list_recent(root, pull.key)[0].number
    renamed: dict[str, str] = {}

    def export(posted: SharedLedger) -> SharedLedger:
        if posted != state.posted:  # somebody has posted meanwhile
            shared_ledger.restore(root, thread, posted)
        renamed.update(shared_ledger.posted_ids(ledger.list_findings(thread), posted))
        return shared_ledger.export(thread, posted, [each.comment.id for each in state.commands])

    public = codec.decode(ReviewResult, masking.mask_json(codec.encode(result)))
    answer = masking.mask(done.answer or "")
    summary = public._replace(
        target=f"{public.target} at {pull.head[:10]}", notices=[*public.notices, *state.notes]
    )
    publisher = Publisher(github, RoundToPost(summary, answer, export))
    failure = None
    try:
        publisher.publish()
    except GitHubError as error:
        failure = error

    status = _status(pull, publisher, failure)
    lines = [*state.notes, *_describe_progress(publisher, status)]
    others = [f"{own} is {shown}" for own, shown in renamed.items() if own != shown]
    if others:
        lines.append(f"On the pull request, {templates.format_names(others, 12)}.")
    if not publisher.is_complete and escaping.is_actions_log():
        annotations.show(public, answer)
        lines.append("The findings are in this job's annotations and summary.")
    done = done._replace(details=result._replace(post=PostReport(status, lines)))
    if not failure or status == "annotated":
        return done
    message = " ".join(filter(None, (done.error, _describe_failure(publisher, failure))))
    return done._replace(exit_code=done.exit_code or UNAVAILABLE, error=message)


def _status(pull: PullRequest, publisher: Publisher, failure: GitHubError | None) -> str:
    has_changed = bool(publisher.urls or publisher.resolved)
    if not failure:
        return "posted" if has_changed or publisher.was_uncertain else "unchanged"
    if has_changed or publisher.is_complete:
        return "partial"
    if failure.is_denied and pull.is_from_fork and escaping.is_actions_log():
        return "annotated"
    return "failed"


def _describe_progress(publisher: Publisher, status: str) -> list[str]:
    if status == "unchanged":
        return ["The pull request has all of this already."]
    if status == "annotated":
        return ["The token of a pull request from a fork cannot post."]
    lines = [f"Posted: {url}" for url in publisher.urls]
    if publisher.is_complete and publisher.was_uncertain and not publisher.urls:
        lines.append("Posted, although GitHub first answered with an error.")
    if publisher.resolved:
        lines.append(f"Resolved {templates.format_count(publisher.resolved, 'thread')}.")
    return lines


def _describe_failure(publisher: Publisher, failure: GitHubError) -> str:
    if publisher.is_complete:
        what = "The review is posted, but some threads could not be resolved."
        permission = "contents: write"
    else:
        what = f"The review was {'posted in part' if publisher.urls else 'not posted'}."
        permission = "pull-requests: write"
    advice = "Run the same command again to post what is missing."
    if failure.is_denied:
        advice = f"The token needs the permission `{permission}`."
    return f"{what} {failure} {advice}"
