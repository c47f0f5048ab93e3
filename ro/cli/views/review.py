"""A round of review in a terminal."""

from collections.abc import Iterator, Sequence

from ro.cli import output
from ro.cli.views import findings, summary
from ro.config.settings import SEVERITIES
from ro.providers.protocol import Json
from ro.review.findings import LIVE, STATUSES
from ro.runs.records import RunRecord


def show(record: RunRecord) -> None:
    review, form = record.details, getattr(record.request, "format", "text")
    if not review.get("target"):  # refused or cancelled
        return
    if form == "sarif":
        from ro.cli.views import review_sarif

        output.show_json(review_sarif.log(review))
    elif form == "markdown":
        from ro.cli.views import review_markdown

        output.show(review_markdown.page(review, record.answer or ""))
    else:
        output.show(text(review, record.answer or ""))


def text(review: Json, answer: str) -> str:
    live = [
        findings.in_full(finding) for finding in review["findings"] if finding["status"] in LIVE
    ]
    closed = findings.in_brief(
        [finding for finding in review["findings"] if finding["status"] not in LIVE]
    )
    return "\n\n".join(
        filter(None, (*live, closed, answer, "\n".join([*caveats(review), verdict(review)])))
    )


def verdict(review: Json) -> str:
    if not review["round"]:
        return f"Nothing to review: {review['target']} has no changes."
    live = [finding for finding in review["findings"] if finding["status"] in LIVE]
    closed = findings.counted(
        (f["status"] for f in review["findings"] if f["status"] not in LIVE), STATUSES
    )
    grades = findings.counted((finding["severity"] for finding in live), SEVERITIES)
    found = (
        f"{len(live)} open ({grades}), {sum(finding['blocking'] for finding in live)} blocking"
        if live
        else ""
    )
    state = (
        [found, "" if review["complete"] else "incomplete"]
        if live or not review["complete"]
        else ["clean"]
    )
    return f"Round {review['round']} of {review['target']}: {'; '.join(filter(None, [*state, closed]))}."


def caveats(review: Json) -> Iterator[str]:
    yield from omissions("Left out", review["left_out"])
    yield from omissions("Not reviewed", review["not_reviewed"])
    if not review["not_reviewed"]:
        yield from (f"No review from {failure}" for failure in review["failures"])
    yield from review.get("notices", ())
    if review["reviewers"]:
        family = {
            True: f", cross-model: {review['author']} wrote it",
            False: ", the same family that wrote it: not cross-model",
            None: "",
        }
        reused = " Unchanged since then, so no model was asked." if review["unchanged"] else ""
        yield f"Reviewed by {' and '.join(review['reviewers'])}{family[review['cross_model']]}.{reused}"


def omissions(heading: str, found: Sequence[Json]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for omission in found:
        by_reason.setdefault(omission["reason"], []).append(omission["file"])
    return (
        f"{heading}: {summary.list_names(files)} ({reason})" for reason, files in by_reason.items()
    )
