"""Writes the reviews that bring a pull request up to date. There is one, unless it cannot fit.

GitHub takes a review with all its comments or not at all. The ledger is whole before the first
finding shows, and each review names the findings that it shows. So wherever a post breaks off, the
next one can tell what is missing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ro.codec import Json
from ro.github import anchors
from ro.github.markers import FindingLabel, LedgerPart
from ro.providers.protocol import paragraphs
from ro.review import result_markdown, result_text
from ro.review.result import FindingView, ReviewResult

MAX_BODY = 65_000  # GitHub's limit is 65,536 characters
MAX_SUMMARY = 15_000
MAX_FINDING = 55_000
MAX_INLINE = 30  # more in one review can run into GitHub's limits on abuse
_SHORT_FIELD = 1000


class NewFinding(NamedTuple):
    """A finding that the pull request does not show yet."""

    label: FindingLabel
    view: FindingView


class ReviewDraft(NamedTuple):
    markers: Sequence[str]
    blocks: Sequence[str]
    comments: Sequence[Json] = ()

    @property
    def body(self) -> str:
        return paragraphs("\n".join(self.markers), *self.blocks)

    def with_finding(self, label: FindingLabel, block: str = "") -> "ReviewDraft":
        return self._replace(markers=[*self.markers, label.marker], blocks=[*self.blocks, block])


def write_reviews(
    summary: str, parts: Sequence[LedgerPart], new: Sequence[NewFinding], hunks: anchors.Hunks
) -> Iterator[ReviewDraft]:
    """Yield the reviews to post, in order. A finding with no place in `hunks` goes in a body."""
    for part in parts[:-1]:
        note = f"Part {part.number} of {part.total} of the record that ro keeps here."
        yield ReviewDraft([part.marker], [note])
    draft = ReviewDraft([part.marker for part in parts[-1:]], [summary])
    in_body = []
    for finding in new:
        span = anchors.place(finding.view, hunks)
        if span and len(draft.comments) < MAX_INLINE:
            comments = [*draft.comments, _write_comment(finding, span)]
            draft = draft.with_finding(finding.label)._replace(comments=comments)
        else:
            in_body.append(finding)
    for label, view in in_body:
        block = _format_finding(view, with_code=True)
        if len(draft.with_finding(label, block).body) > MAX_BODY:
            yield draft
            draft = ReviewDraft([], ["## More findings"])
        draft = draft.with_finding(label, block)
    yield draft


def write_summary(result: ReviewResult, answer: str, new: Sequence[NewFinding]) -> str:
    """Return the verdict, with a line on each finding that is not shown in full."""
    new_ids = {finding.view.id for finding in new}
    earlier = [finding for finding in result.live_findings if finding.id not in new_ids]
    blocks = [result_markdown.format_summary(result, answer)]
    for heading, findings in (("Still open", earlier), ("Closed", result.closed_findings)):
        if findings:
            blocks += [f"### {heading}", "\n".join(map(_format_standing, findings))]
    text = paragraphs(*blocks)
    if len(text) > MAX_SUMMARY:
        text = f"{text[:MAX_SUMMARY]}\n\nThe rest of this summary does not fit."
    return text


def _write_comment(finding: NewFinding, span: anchors.LineSpan) -> Json:
    hint = "<sub>Maintainers can reply `/ro dismiss REASON` or `/ro dispute REASON`.</sub>"
    text = _format_finding(finding.view, with_code=False)
    comment = {
        "path": finding.view.file,
        "body": paragraphs(finding.label.marker, text, hint),
        "side": "RIGHT",
        "line": span.last,
    }
    if span.first < span.last:
        comment |= {"start_side": "RIGHT", "start_line": span.first}
    return comment


def _format_standing(finding: FindingView) -> str:
    line = f"- {result_markdown.format_title(finding)}"
    if finding.is_live and finding.test and finding.test.fault:
        fault = result_markdown.escape(finding.test.fault[:_SHORT_FIELD])
        return f"{line}. Only its test can close it as fixed, and that gave no verdict: {fault}."
    if not finding.decisions:
        return line
    decision = result_text.format_decision(finding.decisions[-1])
    return f"{line}. {result_markdown.escape(decision[:_SHORT_FIELD])}"


def _format_finding(finding: FindingView, with_code: bool) -> str:
    text = result_markdown.format_finding(finding, with_code)
    if len(text) <= MAX_FINDING:
        return text
    # Cutting the Markdown could leave a fence open, and the code after it would then be markup.
    short = finding._replace(
        title=finding.title[:_SHORT_FIELD],
        body=finding.body[:_SHORT_FIELD],
        file=finding.file[:_SHORT_FIELD],
        evidence=finding.evidence[:_SHORT_FIELD],
        recommendation=finding.recommendation[:_SHORT_FIELD],
        code=finding.code[:_SHORT_FIELD],
        also=(),
        decisions=(),
        test=None,
    )
    note = "This finding was shortened to fit. The output of `ro review` has all of it."
    return paragraphs(result_markdown.format_finding(short, with_code), note)
