"""What the gate tells the user and the agent."""

from collections.abc import Iterator, Sequence

from ro import encoding, templates
from ro.review import verdict
from ro.review.findings import Finding
from ro.review.verdict import Round

PREFIX = "ro gate: "
SUBJECTS = {"review": "this turn's changes", "plan": "the plan"}
COMMANDS = {"review": "ro review", "plan": "ro plan review"}
HOW_TO_SKIP = 'To go on without a review, run `ro gate skip`, or interrupt and say "skip review".'
NO_SNAPSHOT = (
    "not reviewed: there is no snapshot from the start of this turn. `ro review` reviews the work."
)
MAX_LISTED = 6  # with the cuts in the template, this keeps a block within the 10,000 characters that a host takes
MAX_LINE = 500


def notice(lines: Sequence[str]) -> str:
    text = "\n".join(
        line[:MAX_LINE] for line in dict.fromkeys("\n".join(lines).split("\n")) if line.strip()
    )
    return text and PREFIX + _printable(text)


def block(chat: str, kind: str, findings: Sequence[Finding], blocks_left: int) -> str:
    values = {
        "subject": SUBJECTS[kind],
        "is_plan": kind == "plan",
        "in_codex": chat.startswith("codex:"),
    }
    text = templates.render(
        "prompts/gate.md", findings=findings, most=MAX_LISTED, blocks_left=blocks_left, **values
    )
    return _printable(text.strip())


def held(blocking: Sequence[Finding], result: Round) -> Iterator[str]:
    yield f"sent back with {templates.format_count(len(blocking), 'blocking finding')}."
    yield from _listed(blocking)
    yield from _caveats(result)
    yield HOW_TO_SKIP


def let_go(
    kind: str, own: Sequence[Finding], others: Sequence[str], result: Round
) -> Iterator[str]:
    """`others` are the ids of open findings that the turn does not answer for."""
    covered, live = result.coverage, [finding for finding in own if finding.is_live]
    blocking = [finding for finding in live if finding.blocks(result.fail_on)]
    unverified = [finding.id for finding in live if finding.might_block(result.fail_on)]
    if not covered.complete:
        causes = covered.failures[:2] or [
            "Some files could not be." if covered.not_reviewed else "All was left out."
        ]
        yield f"not reviewed{' in full' * bool(covered.reviewers)}. {' '.join(causes)}"
    elif unverified:
        yield f"the review is incomplete: {verdict.unverified(unverified)}"
    elif result.number:
        if live:
            found = f"{templates.format_count(len(live), 'open finding')}, {len(blocking)} blocking"
        else:
            found = "nothing new" if others else "no findings"
        yield f"{' and '.join(covered.reviewers)} reviewed {SUBJECTS[kind]}: {found}."
    if others:
        yield f"Still open, apart from this turn: {templates.format_names(others, MAX_LISTED)}; see `ro findings`."
    yield from _listed(live)
    yield from _closed_from_a_chat(own)
    yield from _caveats(result)


def after_a_block(known: Sequence[Finding]) -> Iterator[str]:
    if live := [finding for finding in known if finding.is_live]:
        yield f"let go with {templates.format_count(len(live), 'finding')} still open; see `ro findings`."
    yield from _listed(live)
    yield from _closed_from_a_chat(known)


def given_up(tries: int, kind: str) -> str:
    return f"not reviewed: {tries} reviews for this message did not pass. `{COMMANDS[kind]}` runs the next."


def skipped(by: str) -> str:
    return f"not reviewed: skipped by {who(by)}."


def who(by: str) -> str:
    return (
        f"a command in the shell of {by}"
        if by.startswith("chat:")
        else "a person"
        if by == "person"
        else by
    )


def left_out(paths: Sequence[str], reason: str) -> str:
    return f"Left out ({reason}): {templates.format_names(paths, MAX_LISTED)}."


def left_on_branch(name: str) -> str:
    return f"not reviewed: this turn's commits on {name}, which is not checked out. Run `ro review` on that branch."


def _caveats(result: Round) -> Iterator[str]:
    covered = result.coverage
    omitted = [
        *covered.left_out,
        *(item for item in covered.not_reviewed if item.reason not in covered.failures),
    ]
    for reason in dict.fromkeys(item.reason for item in omitted):
        yield left_out([item.file for item in omitted if item.reason == reason], reason)
    yield from covered.notices
    if result.cross_model is False:
        yield "The reviewer is of the family that wrote it: not cross-model."


def _closed_from_a_chat(known: Sequence[Finding]) -> Iterator[str]:
    for finding in known:
        if finding.status in ("dismissed", "deferred") and (
            made := finding.decisions[-1]
        ).by.startswith("chat:"):
            yield f"{finding.id} was {finding.status} by {who(made.by)}: {' '.join(made.reason.split())}"


def _listed(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings[:MAX_LISTED]:
        claim = finding.claim
        grade = claim.severity if claim.verified else f"{claim.severity}, unverified"
        yield " ".join(
            f"{finding.id} [{grade}] {claim.title} ({claim.file}:{claim.line_start})".split()
        )
    if len(findings) > MAX_LISTED:
        yield "`ro findings` lists the rest."


def _printable(text: str) -> str:
    """The hosts put it on a terminal."""
    return "".join(
        char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1]
        for char in encoding.as_text(text)
    )
