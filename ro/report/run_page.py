"""The page about one run. Its sections follow from what the run recorded."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro.report import headline, page, redaction, timeline
from ro.report.diffs import DiffReader, ShownDiff
from ro.report.headline import Headline
from ro.report.timeline import Timeline
from ro.review import ledger
from ro.review.result import ConsultResult, FindingView, ReviewResult, RoundRecord
from ro.runs import logs, records
from ro.runs.records import RunRecord
from ro.runs.requests import (
    ConsultRequest,
    PlanReviewRequest,
    Request,
    TaskRequest,
    UndoRequest,
    WorkflowRequest,
)
from ro.tasks.result import TaskResult
from ro.workflows.result import WorkflowResult, read_workflow_result

MAX_EARLIER = 10
LOG_LINES = 12


class RunContent(NamedTuple):
    """What a run was asked, and what came of it. At most one of the four results is set."""

    status: str
    parent: str | None
    undone: bool
    request: str  # where it says more than the title
    answer: str | None
    error: str | None
    changed: Sequence[str]
    not_covered: Sequence[str]  # by undo
    left_by_undo: Sequence[str]
    task: TaskResult | None
    review: ReviewResult | None
    consult: ConsultResult | None
    workflow: WorkflowResult | None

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


class ShownRun(NamedTuple):
    """A run as the page shows it, redacted."""

    headline: Headline
    content: RunContent
    timeline: Timeline


class FindingHistory(NamedTuple):
    """What the ledger adds to a run's findings."""

    rounds: Sequence[RoundRecord] = ()  # up to the run's end
    status_now: Mapping[str, str] = {}  # by the finding's id


def render(record: RunRecord) -> str:
    """Return the page's HTML."""
    reader = DiffReader(record.project)  # it also tells the masker about the project's secrets
    content = _read_content(record)
    diff = _read_diff(reader, record, content)  # it has the first claim on the page's room
    racer_diffs = _read_racer_diffs(reader, content.workflow)
    plan = record.request.text if isinstance(record.request, PlanReviewRequest) else ""
    activity = [] if record.ended else logs.tail(record.id, LOG_LINES)
    return page.render(
        "run",
        run=_show_run(record, content),
        project=redaction.redact_folder_name(record.project),
        earlier=[_show_run(run, _read_content(run)) for run in _list_earlier_runs(record)],
        activity=[redaction.redact_and_cut(line) for line in activity],
        plan=redaction.redact_and_cut(plan),
        history=_read_history(record, content.findings),
        diff=diff,
        racer_diffs=racer_diffs,
    )


def _read_content(record: RunRecord) -> RunContent:
    task = consult = undo = None
    match record.request:
        case TaskRequest():
            task = record.details_as(TaskResult)
        case ConsultRequest():
            consult = record.details_as(ConsultResult)
        case UndoRequest():
            from ro.runs.undo import UndoResult  # it brings all the code that restores files

            undo = record.details_as(UndoResult)
    words = _users_words(record.request).strip()
    return RunContent(
        status=record.status,
        parent=record.parent,
        undone=record.undone,
        request="" if record.title.endswith(words) else words,
        answer=record.answer,
        error=record.error,
        changed=record.changed,
        not_covered=record.not_covered,
        left_by_undo=list(undo.left) if undo else [],
        task=task,
        review=headline.read_review_result(record),
        consult=consult,
        workflow=read_workflow_result(record),
    )


def _users_words(request: Request) -> str:
    match request:
        case TaskRequest():
            return request.words or request.piped
        case WorkflowRequest():
            return request.task
        case ConsultRequest():
            return request.question
    return ""


def _show_run(record: RunRecord, content: RunContent) -> ShownRun:
    # A title runs the request's lines together. Above the whole request, it ends with the first.
    first_line = content.request.partition("\n")[0].strip()
    if first_line:
        prefix, found, _ = record.title.partition(first_line)
        record = record._replace(title=prefix + found)
    return ShownRun(
        headline.describe_run(record, content.review),
        redaction.redact_record(content),
        timeline.build_timeline(record),
    )


def _list_earlier_runs(record: RunRecord) -> list[RunRecord]:
    """Return the runs that this one continues, the latest first."""
    earlier: list[RunRecord] = []
    while record.parent and record.kind != "undo" and len(earlier) < MAX_EARLIER:
        record = records.get(record.parent)
        earlier.append(record)
    return earlier


def _read_history(record: RunRecord, findings: Sequence[FindingView]) -> FindingHistory:
    thread = ledger.find_thread_of_run(
        record.project, record.id, [finding.id for finding in findings]
    )
    if not thread:
        return FindingHistory()
    until = record.ended or time.time()
    rounds = [entry for entry in ledger.list_rounds(thread) if entry.created <= until]
    if not rounds:
        return FindingHistory()
    return FindingHistory(
        rounds, {finding.id: finding.status for finding in ledger.list_findings(thread)}
    )


def _read_diff(reader: DiffReader, record: RunRecord, content: RunContent) -> ShownDiff | None:
    """Return what the run changed or reviewed, or None if it is not about a change."""
    workflow = content.workflow
    if workflow:  # whether or not its result was applied
        return _read_files(reader, workflow.start_tree, workflow.tree, workflow.files)
    if record.before and record.after:
        return _read_files(reader, record.before.tree, record.after.tree, record.changed)
    if record.before:
        why = "has no closing snapshot" if record.ended else "is still going"
        return ShownDiff(missing=f"The run {why}, so its change is not known.")
    if record.kind == "review" and content.review and content.review.trees:
        old, new = content.review.trees
        return reader.read(old, new)
    return None


def _read_files(reader: DiffReader, old: str, new: str, paths: Sequence[str]) -> ShownDiff:
    """Read the diff of these paths. If there are none, the trees need not exist any more."""
    if not paths:
        return ShownDiff()
    return reader.read(old, new, paths)


def _read_racer_diffs(
    reader: DiffReader, workflow: WorkflowResult | None
) -> dict[tuple[str, str], ShownDiff]:
    """Return each racer's diff, by its race's base tree and its own tree."""
    if not workflow:
        return {}
    diffs = {}
    for race in workflow.races:
        for racer in race.racers:
            if racer.tree:
                diff = reader.read(race.base_tree, racer.tree, racer.files)
                diffs[race.base_tree, racer.tree] = diff
    return diffs
