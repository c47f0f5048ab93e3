"""The lines that describe a round and its findings, in a terminal and in Markdown alike."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ro import templates
from ro.config.settings import SEVERITIES
from ro.escaping import escape_controls
from ro.review import purpose
from ro.review.findings import CONFIRMED, REFUTED, STATUSES, UNTESTED, Decision
from ro.review.result import ClaimView, FindingView, FollowUpResult, ReviewResult
from ro.runs.requests import Omission

SHOWN_DECISIONS = 2
MAX_NAMES = 12
_FOUND_IN_LABELS = {"removed": "in removed lines", "plan": "quotes the plan"} | {
    kind: f"quotes {label}" for kind, label in purpose.LABELS.items()
}
_PROOF_LABELS = {CONFIRMED: "confirmed by a test", REFUTED: "refuted by another agent"}
_POST_LABELS = {"annotated": "not posted", "failed": "not posted", "partial": "posted in part"}


def format_verdict(result: ReviewResult) -> str:
    """Return the one line that sums up a round."""
    if not result.round:
        return f"Nothing to review: {result.target} has no changes."
    parts = []
    live = result.live_findings
    if live:
        severities = format_counts((finding.severity for finding in live), SEVERITIES)
        blocking = [finding for finding in live if finding.blocking]
        parts.append(f"{len(live)} open ({severities}), {len(blocking)} blocking")
    if not result.complete:
        parts.append("incomplete")
    if not parts:
        parts.append("clean")
    closed = [finding.status for finding in result.closed_findings]
    if closed:
        parts.append(format_counts(closed, STATUSES))
    if result.post and result.post.status in _POST_LABELS:
        parts.append(_POST_LABELS[result.post.status])
    return f"Round {result.round} of {result.target}: {'; '.join(parts)}."


def list_caveats(result: ReviewResult) -> list[str]:
    """Return lines on what was not reviewed, and on who reviewed the rest."""
    lines = list_omissions(result.left_out, result.not_reviewed)
    if not result.not_reviewed:
        lines += [f"No review from {failure}" for failure in result.failures]
    lines += result.notices
    for finding in result.closed_findings:
        if finding.status == "fixed" and finding.test and finding.test.fault:
            lines.append(f"The test of {finding.id} was not run again: {finding.test.fault}.")
    if result.reviewers:
        lines.append(_describe_reviewers(result))
    if result.follow_up:
        lines += _describe_follow_up(result.follow_up)
    if result.post:
        lines += result.post.lines
    return lines


def list_omissions(left_out: Sequence[Omission], not_reviewed: Sequence[Omission]) -> list[str]:
    """Return a line for each reason why files were not sent."""
    lines = []
    for heading, omissions in (("Left out", left_out), ("Not reviewed", not_reviewed)):
        by_reason: dict[str, list[str]] = {}
        for omission in omissions:
            by_reason.setdefault(omission.reason, []).append(omission.file)
        for reason, files in by_reason.items():
            names = escape_controls(templates.format_names(files, MAX_NAMES), one_line=True)
            lines.append(f"{heading}: {names} ({reason})")
    return lines


def format_counts(values: Iterable[str], order: Sequence[str]) -> str:
    """Return how often each value occurs, as in `2 high, 1 low`."""
    counts = Counter(values)
    return ", ".join(f"{counts[value]} {value}" for value in order if counts[value])


def format_place(claim: FindingView | ClaimView) -> str:
    place = f"{claim.file}:{claim.line_start}"
    if claim.line_end > claim.line_start:
        place += f"-{claim.line_end}"
    return escape_controls(place, one_line=True)


def list_facts(finding: FindingView) -> list[str]:
    """Return the finding's place, what is special about it, and who reported it."""
    facts = [format_place(finding)]
    if finding.blocking:
        facts.append("blocking")
    if finding.status != "open":
        facts.append(finding.status)
    if finding.proof != UNTESTED:
        facts.append(_PROOF_LABELS[finding.proof])
    if finding.regression:
        facts.append("regression")
    if not finding.verified:
        facts.append("unverified: its quote is not in the code")
    if finding.found_in in _FOUND_IN_LABELS:
        facts.append(_FOUND_IN_LABELS[finding.found_in])
    facts.append(f"by {' and '.join(finding.reported_by)}")
    return facts


def describe_proof(finding: FindingView) -> str:
    """Say what an open finding's test does, or why an attempt to prove it brought none."""
    test = finding.test
    if not test:
        return f"Not confirmed: {finding.proof_note}." if finding.proof_note else ""
    if test.fault:
        return (
            f"Its test gave no verdict: {test.fault}. "
            "`ro review --prove` replaces a test that no longer fits."
        )
    return f"It is fixed when this test passes, which fails with: {test.failure}"


def format_decision(decision: Decision) -> str:
    verb = "Reopened or upheld" if decision.status == "open" else decision.status.capitalize()
    return f"{verb} by {decision.by}: {decision.reason}".removesuffix(": ")


def format_code(finding: FindingView) -> str:
    """Return the finding's code with line numbers, and a mark on the lines in question."""
    lines = []
    for number, line in enumerate(finding.code.split("\n"), finding.code_start):
        mark = ">" if finding.line_start <= number <= finding.line_end else " "
        lines.append(f"{mark} {number:>4} | {line}".rstrip())
    return "\n".join(lines)


def _describe_follow_up(follow_up: FollowUpResult) -> list[str]:
    lines = list(follow_up.notes)
    fix = follow_up.fix
    if fix and fix.files:
        tested = f"Tests: {fix.tested}." if fix.tested else "No tests were run."
        applied = "" if fix.applied else ", not applied"
        lines.append(f"Fix by {' and '.join(fix.providers)}{applied}. {tested}")
    return lines


def _describe_reviewers(result: ReviewResult) -> str:
    text = f"Reviewed by {' and '.join(result.reviewers)}"
    if result.cross_model:
        text += f", cross-model: {result.author} wrote it"
    elif result.cross_model is False:
        text += ", the same family that wrote it: not cross-model"
    if result.unchanged:
        return f"{text}. Unchanged since then, so no model was asked."
    return f"{text}."
