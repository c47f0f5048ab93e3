"""What the gate tells the user and the agent."""

from collections.abc import Sequence

from ro import encoding, escaping, hosts, templates
from ro.gate.turn_diff import TurnDiff
from ro.predecessors.codex_review_json import FILE_NAME as RULES_FILE
from ro.review import result_text
from ro.review.result import FindingView, ReviewResult, describe_unverified
from ro.runs.caller import Caller

PREFIX = "ro gate: "
SUBJECTS = {"review": "this turn's changes", "plan": "the plan"}
COMMANDS = {"review": "ro review", "plan": "ro plan review"}
HOW_TO_SKIP = 'To go on without a review, run `ro gate skip`, or interrupt and say "skip review".'
NO_SNAPSHOT = (
    "not reviewed: there is no snapshot from the start of this turn. `ro review` reviews the work."
)
AUTO_REVIEW_OFF = f"not reviewed: {RULES_FILE} has `autoReview: false`."
# With the cuts in the template, this keeps a block within the 10,000 characters that a host takes.
MAX_LISTED = 6
MAX_LINE = 500


def format_notice(lines: Sequence[str]) -> str:
    """Join the lines for the user, each once and cut short. Return "" if there are none."""
    unique = dict.fromkeys("\n".join(lines).split("\n"))
    text = "\n".join(line[:MAX_LINE] for line in unique if line.strip())
    if not text:
        return ""
    return PREFIX + _make_printable(text)


def format_block(
    caller: Caller, kind: str, findings: Sequence[FindingView], blocks_left: int
) -> str:
    """Return what the agent is told when it is held."""
    host = hosts.find_host(caller.host)
    text = templates.render(
        "prompts/gate.md",
        findings=findings,
        most=MAX_LISTED,
        describe_proof=result_text.describe_proof,
        blocks_left=blocks_left,
        subject=SUBJECTS[kind],
        is_plan=kind == "plan",
        needs_outside_sandbox=host is not None and host.sandbox_closes_store,
    )
    return _make_printable(text.strip())


def describe_block(blocking: Sequence[FindingView], result: ReviewResult) -> list[str]:
    """Return what the user is told when the chat is held."""
    count = templates.format_count(len(blocking), "blocking finding")
    return [
        f"sent back with {count}.",
        *_list_findings(blocking),
        *_list_caveats(result),
        HOW_TO_SKIP,
    ]


def describe_release(
    kind: str,
    result: ReviewResult,
    is_covered: bool,
    own: Sequence[FindingView],
    other_ids: Sequence[str],
) -> list[str]:
    """Return what the user is told when a review lets the chat go.

    `other_ids` are those of the open findings that the turn does not answer for.
    """
    live = [finding for finding in own if finding.is_live]
    unverified = [finding.id for finding in live if finding.id in result.unverified]
    lines = []
    if not is_covered:
        lines.append(_describe_gap(result))
    elif unverified:
        lines.append(f"the review is incomplete: {describe_unverified(unverified)}")
    elif result.round:
        reviewers = " and ".join(result.reviewers)
        lines.append(f"{reviewers} reviewed {SUBJECTS[kind]}: {_count_findings(live, other_ids)}.")
    if other_ids:
        names = templates.format_names(other_ids, MAX_LISTED)
        lines.append(f"Still open, apart from this turn: {names}; see `ro findings`.")
    return [*lines, *_list_findings(live), *_list_closed_from_chat(own), *_list_caveats(result)]


def describe_left_open(known: Sequence[FindingView]) -> list[str]:
    """Return what the user is told when a chat that was held stops without a new review."""
    live = [finding for finding in known if finding.is_live]
    lines = []
    if live:
        count = templates.format_count(len(live), "finding")
        lines.append(f"let go with {count} still open; see `ro findings`.")
    return [*lines, *_list_findings(live), *_list_closed_from_chat(known)]


def describe_exclusions(diff: TurnDiff) -> list[str]:
    """Name the turn's work that no reviewer is given."""
    lines = []
    if diff.ruled_out:
        lines.append(_describe_left_out(diff.ruled_out, f"by {RULES_FILE}"))
    for branch in diff.branches:
        lines.append(
            f"not reviewed: this turn's commits on {branch}, which is not checked out. "
            "Run `ro review` on that branch."
        )
    return lines


def describe_giving_up(tries: int, kind: str) -> str:
    return (
        f"not reviewed: {tries} reviews for this message did not pass. "
        f"`{COMMANDS[kind]}` runs the next."
    )


def describe_skip(by: str) -> str:
    return f"not reviewed: skipped by {describe_actor(by)}."


def describe_actor(by: str) -> str:
    """Put into words who skipped a review or closed a finding."""
    if by.startswith("chat:"):
        return f"a command in the shell of {by}"
    if by == "person":
        return "a person"
    return by


def _describe_gap(result: ReviewResult) -> str:
    if result.failures:
        cause = " ".join(result.failures[:2])
    elif result.not_reviewed:
        cause = "Some files could not be."
    else:
        cause = "All was left out."
    if result.reviewers:
        return f"not reviewed in full. {cause}"
    return f"not reviewed. {cause}"


def _count_findings(live: Sequence[FindingView], other_ids: Sequence[str]) -> str:
    if not live:
        return "nothing new" if other_ids else "no findings"
    blocking = [finding for finding in live if finding.blocking]
    return f"{templates.format_count(len(live), 'open finding')}, {len(blocking)} blocking"


def _describe_left_out(paths: Sequence[str], reason: str) -> str:
    return f"Left out ({reason}): {templates.format_names(paths, MAX_LISTED)}."


def _list_caveats(result: ReviewResult) -> list[str]:
    omissions = list(result.left_out)
    omissions += [gap for gap in result.not_reviewed if gap.reason not in result.failures]
    files_by_reason: dict[str, list[str]] = {}
    for omission in omissions:
        files_by_reason.setdefault(omission.reason, []).append(omission.file)
    lines = [_describe_left_out(paths, reason) for reason, paths in files_by_reason.items()]
    lines += result.notices
    if result.cross_model is False:
        lines.append("The reviewer is of the family that wrote it: not cross-model.")
    return lines


def _list_closed_from_chat(known: Sequence[FindingView]) -> list[str]:
    """Name the findings that were closed from a chat's shell, since its agent may have done it."""
    lines = []
    for finding in known:
        if finding.status not in ("dismissed", "deferred"):
            continue
        decision = finding.decisions[-1]
        if decision.by.startswith("chat:"):
            actor = describe_actor(decision.by)
            reason = _one_line(decision.reason)
            lines.append(f"{finding.id} was {finding.status} by {actor}: {reason}")
    return lines


def _list_findings(findings: Sequence[FindingView]) -> list[str]:
    lines = []
    for finding in findings[:MAX_LISTED]:
        grade = finding.severity
        if not finding.verified:
            grade += ", unverified"
        place = f"{finding.file}:{finding.line_start}"
        lines.append(_one_line(f"{finding.id} [{grade}] {finding.title} ({place})"))
    if len(findings) > MAX_LISTED:
        lines.append("`ro findings` lists the rest.")
    return lines


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _make_printable(text: str) -> str:
    """Escape what could act on a terminal, which is where the hosts put the text."""
    return escaping.escape_controls(encoding.as_text(text), invisible_too=True)
