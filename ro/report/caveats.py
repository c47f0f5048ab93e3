"""What a reader must not take for granted: what was not reviewed, tested or counted."""

from collections.abc import Iterator, Sequence

from ro.report import outcomes, redaction, spending
from ro.report.opening import join_names
from ro.report.run_content import RunContent
from ro.report.spending import AgentSpending
from ro.runs.changed_tests import ALLOWED, NOT_ASKED, REFUSED
from ro.runs.records import RunRecord
from ro.runs.requests import Omission, ReviewRequest, TaskRequest, WorkflowRequest
from ro.templates import format_count, format_names
from ro.workflows.result import UNTESTED

MAX_NAMES = 2
MAX_NAME = 50
_RULINGS = {
    REFUSED: "and a ruling says that the task does not call for that",
    ALLOWED: "and a ruling says that the task calls for that",
    NOT_ASKED: "with no ruling, as `--edit-tests` was given",
}
_NOT_POSTED = {
    "partial": "The review was posted to the pull request only in part.",
    "failed": "The review was not posted to the pull request.",
    "annotated": "The review was not posted to the pull request.",
}


def list_caveats(
    record: RunRecord, content: RunContent, spent: Sequence[AgentSpending]
) -> list[str]:
    """Return them as sentences. `content` is redacted; backticks mark code."""
    if not record.ended:
        return ["The page shows how far the run had come, and does not update itself."]
    return [
        *_list_unchecked(record, content),
        *_list_review_limits(record, content),
        *_list_review_gaps(content),
        *_list_changed_tests(content),
        *_list_unsound_tests(content),
        *_list_other_authors(record, content),
        *_list_undelivered(record, content),
        *_list_unknown_costs(record, spent),
    ]


def _list_unchecked(record: RunRecord, content: RunContent) -> Iterator[str]:
    workflow = content.workflow
    if content.review:
        if content.fix and not content.fix.reviewed:
            yield "The last fix was not reviewed."
        if content.fix and content.fix.tested in ("", UNTESTED):
            yield "The fix was not tested."
        elif record.kind == "review" and content.reviews and not content.fix:
            yield "The review does not say whether the project's tests pass."
        return
    has_work = workflow.files if workflow else content.changed
    if record.kind == "undo" or not has_work:
        return
    missing = []
    if content.is_review_outdated or not any(each.reviewers for each in content.latest_reviews):
        missing.append("review")
    is_verified = content.task and content.task.verify
    if not (is_verified or (workflow and workflow.tested not in ("", UNTESTED))):
        missing.append("test")
    if missing:
        yield f"ro did not {' or '.join(missing)} the finished change in this run."


def _list_review_limits(record: RunRecord, content: RunContent) -> Iterator[str]:
    request = record.request
    if not (isinstance(request, ReviewRequest) and content.review and request.target.paths):
        return
    paths = [redaction.redact(path) for path in request.target.paths]
    # Words that were taken for paths, and missed the change, became the review's focus instead.
    if not request.path_words or paths[0] in content.review.target:
        yield f"The review was limited to {_name_paths(paths)}."


def _list_review_gaps(content: RunContent) -> Iterator[str]:
    if content.not_reviewed:
        yield f"Not reviewed: {_name_files(content.not_reviewed)}."
    elif not all(review.complete for review in content.latest_reviews):
        yield "The review is incomplete."
    if content.left_out:
        yield f"Left out of the review by rule: {_name_files(content.left_out)}."
    workflow = content.workflow
    if workflow and not (workflow.files or workflow.attacks or workflow.reviews):
        return  # there is nothing that a second model could have checked
    if workflow and workflow.providers and not workflow.cross_model:
        if len(workflow.providers) == 1:
            yield f"No second model checked this: only {workflow.providers[0]} took part."
        else:
            yield "The same family of models both built and checked the change."
        return
    authors = [each.author for each in content.reviews if each.cross_model is False]
    if authors:
        yield f"{join_names(filter(None, authors))} reviewed a change that it had worked on."


def _name_files(omissions: Sequence[Omission]) -> str:
    return _name_paths([omission.file for omission in omissions])


def _name_paths(paths: Sequence[str]) -> str:
    return format_names([redaction.quote(path, MAX_NAME) for path in paths], MAX_NAMES)


def _list_changed_tests(content: RunContent) -> Iterator[str]:
    for ruling, words in _RULINGS.items():
        number = sum(change.ruling == ruling for change in content.changed_tests)
        if number:
            yield f"The change alters {format_count(number, 'existing test')}, {words}."


def _list_unsound_tests(content: RunContent) -> Iterator[str]:
    workflow = content.workflow
    work = workflow or content.fix
    if work and work.excused_tests:
        tests = format_count(len(work.excused_tests), "failing test")
        yield f"Excused, for having failed before the work too: {tests}."
    if workflow and workflow.flaky_tests:
        yield f"{format_count(len(workflow.flaky_tests), 'test')} failed, and passed in a repeat."
    if content.commit and content.commit.by_hooks:
        files = format_count(len(content.commit.by_hooks), "file")
        yield f"A git hook changed {files} after the checks."


def _list_other_authors(record: RunRecord, content: RunContent) -> Iterator[str]:
    if record.kind == "task" and record.status == "succeeded" and content.changed:
        for name in outcomes.list_stopped_workers(record.id, record.attempts()):
            yield f"{name} had begun before it stopped, so part of the change may be its work."


def _list_undelivered(record: RunRecord, content: RunContent) -> Iterator[str]:
    request = record.request
    if isinstance(request, TaskRequest | WorkflowRequest) and request.commit and not content.commit:
        yield "A commit was asked for, and ro made none."
    if content.not_committed:
        yield f"Not in the commit: {_name_files(content.not_committed)}."
    post = content.review.post if content.review else None
    if post and post.status in _NOT_POSTED:
        yield _NOT_POSTED[post.status]
    if content.task and content.task.extra_folders:
        yield "The agent could also write outside the project. Such changes are not shown."


def _list_unknown_costs(record: RunRecord, spent: Sequence[AgentSpending]) -> Iterator[str]:
    if record.parent and record.kind != "undo" and spent:
        yield "The time, tokens and cost leave out the earlier runs."
    if not any(each.usage.cost_usd for each in spent):
        return  # the page then shows no figure
    for each in spent:
        if each.is_cost_partial:
            yield spending.explain_partial_cost(each.provider, each.usage)
