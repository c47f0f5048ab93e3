"""The page about one run. Its sections follow from what the run recorded."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro.report import (
    caveats,
    headline,
    opening,
    page,
    redaction,
    spending,
    stress_rounds,
    suite_runs,
    timeline,
)
from ro.report.diffs import DiffReader, ShownDiff
from ro.report.headline import Headline
from ro.report.run_content import RunContent, read_content
from ro.report.timeline import Timeline
from ro.review import ledger
from ro.review.result import FindingView, RoundRecord
from ro.runs import logs, records
from ro.runs.records import RunRecord
from ro.runs.requests import PlanReviewRequest
from ro.workflows.result import WorkflowResult

MAX_EARLIER = 10
LOG_LINES = 12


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
    content = read_content(record)
    # The diffs claim the page's room in this order.
    fix_diff = _read_fix(reader, record, content)
    diff = _read_diff(reader, record, content)
    racer_diffs = _read_racer_diffs(reader, content.workflow)
    plan = record.request.text if isinstance(record.request, PlanReviewRequest) else ""
    activity = [] if record.ended else logs.tail(record.id, LOG_LINES)
    run = _show_run(record, content)
    attempts = record.attempts()
    spent = spending.list_by_agent(record.id, attempts)
    return page.render(
        "run",
        run=run,
        opening=opening.tell(record, run.content, attempts),
        caveats=caveats.list_caveats(record, run.content, spent),
        spent=spent,
        cost_limit=record.cost_limit(),
        project=redaction.redact_folder_name(record.project),
        earlier=[_show_run(run, read_content(run)) for run in _list_earlier_runs(record)],
        activity=[redaction.redact_and_cut(line) for line in activity],
        plan=redaction.redact_and_cut(plan),
        history=_read_history(record, content.findings),
        diff=diff,
        fix_diff=fix_diff,
        racer_diffs=racer_diffs,
        explain_win=opening.explain_win,
        had_tests=opening.had_tests,
        explain_suite=suite_runs.explain_summary,
        list_stress_rounds=stress_rounds.list_rounds,
    )


def _show_run(record: RunRecord, content: RunContent) -> ShownRun:
    # A title runs the request's lines together. Above the whole request, it ends with the first.
    first_line = content.request.partition("\n")[0].strip()
    if first_line:
        prefix, found, _ = record.title.partition(first_line)
        record = record._replace(title=prefix + found)
    return ShownRun(
        headline.describe_run(record, content.review),
        redaction.redact_record(content),
        timeline.build_timeline(record, content.workflow.tree if content.workflow else None),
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
    if record.kind == "review" and content.review and content.review.trees:
        old, new = content.review.trees
        return reader.read(old, new)
    if record.before and record.after:
        return _read_files(reader, record.before.tree, record.after.tree, record.changed)
    if record.before:
        why = "has no closing snapshot" if record.ended else "is still going"
        return ShownDiff(missing=f"The run {why}, so its change is not known.")
    return None


def _read_fix(reader: DiffReader, record: RunRecord, content: RunContent) -> ShownDiff | None:
    """Return what `review --fix` changed, whether or not that was applied."""
    if not (content.fix and content.review and content.review.follow_up):
        return None
    from ro.workflows.state import RESULT_PATCH  # it brings the workflows' engine

    for patch in content.review.follow_up.patches:
        if patch.name == RESULT_PATCH:
            return reader.read(patch.base, patch.tree, content.fix.files)
    if record.before and record.after:
        return _read_files(reader, record.before.tree, record.after.tree, record.changed)
    return ShownDiff(missing="The run kept no snapshot of it.")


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
