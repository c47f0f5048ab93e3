"""Gathers what a run was asked and what came of it, whatever its kind."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.committing.result import CommitResult
from ro.report import headline
from ro.review.result import ConsultResult, FindingView, FixResult, ReviewResult
from ro.runs import records
from ro.runs.changed_tests import ChangedTest
from ro.runs.records import RunRecord
from ro.runs.requests import (
    ApplyPatchRequest,
    ConsultRequest,
    Omission,
    Request,
    TaskRequest,
    UndoRequest,
    WorkflowRequest,
)
from ro.tasks.result import TaskResult
from ro.workflows.result import WorkflowResult, read_workflow_result


class LaterApplication(NamedTuple):
    """A run of `ro flow apply` that brought one of this run's patches into the project."""

    run: str
    patch: str


class RunContent(NamedTuple):
    """What a run was asked, and what came of it. At most one of the four results is set."""

    status: str
    parent: str | None
    undone: bool
    request: str  # unless a short title says it all
    answer: str | None
    error: str | None
    changed: Sequence[str]
    not_covered: Sequence[str]  # by undo
    left_by_undo: Sequence[str]
    task: TaskResult | None
    review: ReviewResult | None
    consult: ConsultResult | None
    workflow: WorkflowResult | None
    # The commit's own `left_out` has the names as keys, and keys are not redacted.
    not_committed: Sequence[Omission] = ()
    applied_later: Sequence[LaterApplication] = ()

    @property
    def findings(self) -> Sequence[FindingView]:
        if self.workflow:
            return self.workflow.findings
        if self.review:
            return self.review.findings
        return ()

    @property
    def reviews(self) -> list[ReviewResult]:
        """Those of its reviews that had something to review."""
        if self.workflow:
            return [review for review in self.workflow.reviews if review.round]
        if self.review and self.review.round:
            return [self.review]
        return []

    @property
    def latest_reviews(self) -> list[ReviewResult]:
        reviews = self.reviews
        return [review for review in reviews if review.cycle == reviews[-1].cycle]

    @property
    def is_review_outdated(self) -> bool:
        """Whether a workflow changed its work after the latest review."""
        workflow = self.workflow
        return bool(workflow and workflow.reviewed_tree not in ("", workflow.tree))

    @property
    def not_reviewed(self) -> list[Omission]:
        """The files that the latest reviews failed to cover."""
        return list({o.file: o for each in self.latest_reviews for o in each.not_reviewed}.values())

    @property
    def left_out(self) -> list[Omission]:
        """The files that a rule kept from the latest reviews."""
        return list({o.file: o for each in self.latest_reviews for o in each.left_out}.values())

    @property
    def file_marks(self) -> dict[str, list[str]]:
        """What the diff says beside a file's name."""
        marks: dict[str, list[str]] = {}
        for label, omissions in (
            ("not reviewed", self.not_reviewed),
            ("left out of the review", self.left_out),
            ("not committed", self.not_committed),
        ):
            for omission in omissions:
                marks.setdefault(omission.file, []).append(label)
        return marks

    @property
    def fix(self) -> FixResult | None:
        """What `review --fix` changed, if anything."""
        follow_up = self.review.follow_up if self.review else None
        if follow_up and follow_up.fix and follow_up.fix.files:
            return follow_up.fix
        return None

    @property
    def changed_tests(self) -> Sequence[ChangedTest]:
        work = self.task or self.workflow or self.fix
        return (work.changed_tests or ()) if work else ()

    @property
    def commit(self) -> CommitResult | None:
        work = self.task or self.workflow
        return work.commit if work else None


def read_content(record: RunRecord) -> RunContent:
    """Return a run's content, not yet redacted."""
    task = consult = undo = None
    match record.request:
        case TaskRequest():
            task = record.details_as(TaskResult)
        case ConsultRequest():
            consult = record.details_as(ConsultResult)
        case UndoRequest():
            from ro.runs.undo import UndoResult  # it brings all the code that restores files

            undo = record.details_as(UndoResult)
    words = "" if headline.is_bare_switch(record) else _users_words(record.request).strip()
    is_said_by_title = record.title.endswith(words) and len(words) <= headline.LONG_TITLE
    content = RunContent(
        status=record.status,
        parent=record.parent,
        undone=record.undone,
        request="" if is_said_by_title else words,
        answer=record.answer,
        error=record.error,
        changed=record.changed,
        not_covered=record.not_covered,
        left_by_undo=list(undo.left) if undo else [],
        task=task,
        review=headline.read_review_result(record),
        consult=consult,
        workflow=read_workflow_result(record),
        applied_later=_list_later_applications(record),
    )
    if not content.commit:
        return content
    return content._replace(
        not_committed=[Omission(*item) for item in content.commit.left_out.items()]
    )


def _list_later_applications(record: RunRecord) -> list[LaterApplication]:
    condition = (
        "number > ? AND kind = 'workflow' AND changed != '[]' AND NOT undone "
        "AND json_extract(request, '$.source') = ?"
    )
    return [
        LaterApplication(later.id, later.request.patch.name)
        for later in reversed(records.select(condition, (record.number, record.id)))
        if isinstance(later.request, ApplyPatchRequest)
    ]


def _users_words(request: Request) -> str:
    match request:
        case TaskRequest():
            return request.words or request.piped
        case WorkflowRequest():
            return request.task
        case ConsultRequest():
            return request.question
    return ""
