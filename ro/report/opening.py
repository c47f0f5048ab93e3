"""The sentences at the top of a run's page, which say what happened."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ro import hosts
from ro.providers.protocol import Outcome
from ro.report import headline, outcomes, redaction, stress_rounds
from ro.report.redaction import quote
from ro.report.run_content import RunContent
from ro.review.findings import CONFIRMED
from ro.review.result import FindingView, ReviewResult
from ro.runs.records import AttemptRecord, RunRecord
from ro.runs.requests import ApplyPatchRequest, ChatRequest, UndoRequest
from ro.switching import links
from ro.templates import format_count, format_names
from ro.workflows.result import UNTESTED, RaceResult, WorkflowResult

MAX_IDS = 4
_BY_JUDGE = "a judge who was not told the authors"
_WHY_IT_WON = {
    "being the only one": "no other racer finished with a change",
    "the project's tests": "its code failed the fewest of the project's tests",
    "their own tests": "it alone of the leaders passed its own tests",
    "each other's tests": "its code did best when the racers' tests were run on each other's",
    _BY_JUDGE: f"the tests left a tie, and {_BY_JUDGE} chose it",
    "order, as the leaders' code is identical": "the leaders' code is identical and it came first",
}


def tell(record: RunRecord, content: RunContent, attempts: Sequence[AttemptRecord]) -> list[str]:
    """Say who did what, and what became of it. `content` is redacted; backticks mark code."""
    return [
        *_tell_who(record, content, attempts),
        *outcomes.explain_failures(attempts),
        *outcomes.explain_skips(record.id, attempts),
        *_tell_change(record, content),
        *_tell_checks(content),
        *_tell_delivery(content),
        *_tell_since(content),
    ]


def explain_win(workflow: WorkflowResult, race: RaceResult) -> str:
    reason = _WHY_IT_WON.get(race.decided_by, f"of {race.decided_by}")
    if race.decided_by == _BY_JUDGE and not had_tests(workflow):
        reason = f"there were no tests to go by, and {_BY_JUDGE} chose it"
    provider = next(racer.provider for racer in race.racers if racer.name == race.winner)
    stand_in = "" if race.winner.startswith(provider) else f", for which {provider} stood in,"
    return f"{race.winner}{stand_in} won the race, because {reason}."


def had_tests(workflow: WorkflowResult) -> bool:
    """Whether it had a test command, and that was not seen to find no test."""
    return bool(workflow.test_runs) and workflow.tested != UNTESTED


def join_names(names: Iterable[str]) -> str:
    """Name each once, as in "a, b and c"."""
    distinct = list(dict.fromkeys(names))
    return " and ".join(filter(None, (", ".join(distinct[:-1]), *distinct[-1:])))


def _tell_who(
    record: RunRecord, content: RunContent, attempts: Sequence[AttemptRecord]
) -> Iterator[str]:
    request = record.request
    if headline.is_switch(record):
        yield _tell_switch(attempts)
    if record.parent and record.kind != "undo":
        yield f"This continues run `{record.parent}`."
    if not record.ended:
        at_work = join_names(each.provider for each in attempts if each.outcome == "running")
        yield f"This run is still going{f', with {at_work} at work' if at_work else ''}."
    elif record.status == "cancelled":
        stopped = join_names(each.provider for each in attempts if each.outcome == "cancelled")
        yield f"This run was cancelled{f' while {stopped} worked on it' if stopped else ''}."

    if isinstance(request, ChatRequest):
        yield f"{_name_host(request.host)} made this change in a chat, and ro recorded it for undo."
    elif isinstance(request, UndoRequest):
        yield f"This is an undo of run `{request.target}`."
    elif isinstance(request, ApplyPatchRequest):
        patch = quote(redaction.redact(request.patch.name))
        yield f"This run was to apply the patch {patch}, which run `{request.source}` had kept."
    elif content.workflow:
        yield from _tell_workflow(content.workflow)
    elif content.review:
        yield from _tell_review(content.review, has_fix=bool(content.fix))
    elif record.ended:
        yield from _tell_answers(record, attempts)


def _tell_switch(attempts: Sequence[AttemptRecord]) -> str:
    chats = [f"{each.provider}:{each.session}" for each in attempts if each.session]
    partners = links.list_partners(chats[0]) if chats else []
    if not partners:
        return "This task was started to carry on a chat from another agent."
    return f"This task carries on a chat that was switched from {_name_host(partners[0])}."


def _name_host(chat: str) -> str:
    host = hosts.find_host(chat.partition(":")[0])
    return host.title if host else "An agent"


def _tell_answers(record: RunRecord, attempts: Sequence[AttemptRecord]) -> Iterator[str]:
    answered = [each for each in attempts if each.outcome == Outcome.OK]
    if record.kind == "task":  # its named steps only rule on tests, or word a commit
        answered = [each for each in answered if not each.step]
    names = join_names(each.provider for each in answered)
    if not names:
        if record.status == "failed":
            yield "No agent gave an answer before this run failed."
    elif record.status == "failed":
        yield f"{names} worked on this, but the run failed."
    elif record.kind == "consult":
        yield f"{names} answered this question."
    elif record.status == "succeeded":
        yield f"{names} did this task."
    else:
        yield f"{names} had answered by then."


def _tell_workflow(workflow: WorkflowResult) -> Iterator[str]:
    flow = quote(workflow.flow)
    if workflow.authors:
        yield f"{join_names(workflow.authors)} wrote the change, in the workflow {flow}."
    elif workflow.providers:
        yield f"{join_names(workflow.providers)} took part in the workflow {flow}."
    else:
        yield f"No agent gave an answer in the workflow {flow}."
    if not workflow.finished:
        yield "It stopped before its last step."
    for race in workflow.races:
        yield explain_win(workflow, race)
    if workflow.attacks:
        yield f"Attacks with new tests: {stress_rounds.judge(workflow.attacks).words}."


def _tell_review(review: ReviewResult, has_fix: bool) -> Iterator[str]:
    if not review.round:
        yield "There was nothing to review." if review.complete else "Nothing was reviewed."
        return
    if not review.reviewers:
        yield "No agent completed a review."
        return
    subject = "this change" if review.trees else "this"
    # After a fix, the author on record is whoever made the fix. People may have written more.
    written = f", which {review.author} had worked on" if review.author and not has_fix else ""
    yield f"{join_names(review.reviewers)} reviewed {subject}{written}."
    if review.unchanged:
        yield "That was in an earlier run; nothing has changed since, so no agent was asked again."


def _tell_change(record: RunRecord, content: RunContent) -> Iterator[str]:
    workflow = content.workflow
    fix = content.fix
    if workflow and workflow.files:
        yield _tell_if_applied("The change", workflow.applied)
    elif fix:
        yield _tell_if_applied(f"The fix by {join_names(fix.providers)}", fix.applied)
    elif content.changed and record.kind == "undo":
        yield "It put the project's files back as shown below."
    elif content.changed and record.status == "succeeded":
        yield _tell_if_applied("The change", is_applied=True)
    elif content.changed:
        yield "What had been changed by then was left in the project."
    elif workflow and workflow.patches:
        yield "The project was not changed, and work that was not used is kept as a patch."
    elif workflow or record.after:
        yield "No files were changed."
    elif record.before and record.ended:
        yield "It is not known what it had changed by then."


def _tell_since(content: RunContent) -> Iterator[str]:
    if content.undone:
        remainder = ", which leaves the commit as it is" if content.commit else ""
        yield f"The change has since been undone{remainder}."
    for applied in content.applied_later:
        yield f"Run `{applied.run}` has since applied the patch {quote(applied.patch)}."


def _tell_if_applied(subject: str, is_applied: bool) -> str:
    if is_applied:
        return f"{subject} was applied to the project."
    return f"{subject} was not applied, but kept as a patch."


def _tell_checks(content: RunContent) -> Iterator[str]:
    verify = content.task.verify if content.task else None
    if verify:
        yield f"The check {quote(verify.command)} {'passed' if verify.passed else 'did not pass'}."
    work = content.workflow or content.fix
    if work and work.tested not in ("", UNTESTED):
        counts, _, message = work.tested.partition(": ")  # the message is the test command's
        yield f"The tests on the result: {counts}{f', with {quote(message)}' if message else ''}."
    reviewers = join_names(name for each in content.latest_reviews for name in each.reviewers)
    if content.workflow and reviewers:
        subject = "an earlier state of the change" if content.is_review_outdated else "the change"
        yield f"{reviewers} reviewed {subject}."
    yield from _tell_findings(content.findings)
    if reviewers and not any(finding.is_live for finding in content.findings):
        yield "No finding is open."


def _tell_findings(findings: Sequence[FindingView]) -> Iterator[str]:
    live = [finding for finding in findings if finding.is_live]
    if live:
        yield f"{_count_findings(len(live))} open."
    blocking = [finding.id for finding in live if finding.blocking]
    if blocking:
        verb = "is" if len(blocking) == 1 else "are"
        yield f"{format_names(blocking, MAX_IDS)} {verb} blocking: grave enough to fail the review."
    confirmed = [finding.id for finding in live if finding.proof == CONFIRMED]
    if confirmed:
        yield f"A failing test confirms {format_names(confirmed, MAX_IDS)}."
    closed = Counter(finding.status for finding in findings if not finding.is_live)
    for status, number in closed.items():
        yield f"{_count_findings(number)} {status}."


def _count_findings(number: int) -> str:
    return f"{format_count(number, 'finding')} {'is' if number == 1 else 'are'}"


def _tell_delivery(content: RunContent) -> Iterator[str]:
    commit = content.commit
    if commit:
        yield f"The change was committed as `{commit.id[:8]}`."
    post = content.review.post if content.review else None
    if post and post.status in ("posted", "unchanged"):
        yield "The review is on the pull request."
