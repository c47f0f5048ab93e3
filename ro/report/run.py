"""The page about one run. Its sections follow from what the run recorded."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ro.providers.protocol import Json
from ro.report import diffs, page, reviews, text, timeline
from ro.report.diffs import Diff
from ro.report.timeline import Timeline
from ro.runs import logs, records
from ro.runs.records import RunRecord
from ro.runs.requests import (
    ConsultRequest,
    PlanReviewRequest,
    Request,
    TaskRequest,
    WorkflowRequest,
)

MAX_EARLIER = 10
LOG_LINES = 12


class Told(NamedTuple):
    run: Json
    request: str  # where it says more than the title
    timeline: Timeline


def html(record: RunRecord) -> str:
    reader, course = diffs.Reader(record.project), reviews.course(record)
    diff = _diff(reader, record)  # first, so that it has the first claim on the page's room
    racer_diffs = {
        (race["base_tree"], racer["tree"]): reader.between(
            race["base_tree"], racer["tree"], racer["files"]
        )
        for race in record.details.get("races", ())
        for racer in race["racers"]
        if racer["tree"]
    }
    return page.render(
        "run",
        **_told(record)._asdict(),
        project=text.name(record.project),
        earlier=[_told(parent) for parent in islice(_resumed(record), MAX_EARLIER)],
        activity=[] if record.ended else text.shown(logs.tail(record.id, LOG_LINES)),
        plan=text.shown(record.request.text)
        if isinstance(record.request, PlanReviewRequest)
        else "",
        course=course,
        diff=diff,
        racer_diffs=racer_diffs,
    )


def _told(record: RunRecord) -> Told:
    words = _words_of(record.request).strip()
    request, title = "" if record.title.endswith(words) else words, record.title
    if first_line := request.partition("\n")[0].strip():  # a title runs the lines together
        title = "".join(title.partition(first_line)[:2])
    return Told(
        text.shown(record.as_json() | {"title": title}), text.shown(request), timeline.of(record)
    )


def _words_of(request: Request) -> str:
    match request:
        case TaskRequest():
            return request.words or request.piped
        case WorkflowRequest():
            return request.task
        case ConsultRequest():
            return request.question
    return ""


def _resumed(record: RunRecord) -> Iterator[RunRecord]:
    """The runs that it continues, the latest first."""
    while record.parent and record.kind != "undo":
        record = records.get(record.parent)
        yield record


def _diff(reader: diffs.Reader, record: RunRecord) -> Diff | None:
    details = record.details
    if "start_tree" in details:  # a workflow's result, applied or not
        return (
            reader.between(details["start_tree"], details["tree"], details["files"])
            if details["files"]
            else Diff()
        )
    if record.before and record.after:
        return (
            reader.between(record.before.tree, record.after.tree, record.changed)
            if record.changed
            else Diff()
        )
    if record.before:
        why = "has no closing snapshot" if record.ended else "is still going"
        return Diff(missing=f"The run {why}, so its change is not known.")
    return reviews.change(reader, record) if record.kind == "review" else None
