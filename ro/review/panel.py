"""Makes a round's calls to the reviewers, and checks what they claim against the code."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ro import masking, templates
from ro.codec import Json
from ro.config.settings import CALL_TIMEOUT, PARALLEL
from ro.errors import UNAVAILABLE, USAGE, RoError
from ro.git.trees import TreeEdits, TreeEntry
from ro.providers.protocol import Call, Outcome, Reply
from ro.review import digests, evidence, masked_tree, replies
from ro.review.call_plan import CallPlan
from ro.review.evidence import EvidenceChecker
from ro.review.findings import Claim
from ro.review.replies import ReviewOpinion
from ro.review.review_prompt import ReviewCall
from ro.review.reviewers import ReviewerChain
from ro.runs import json_answers
from ro.runs.context import Run
from ro.runs.fallback import NoAnswer
from ro.runs.json_answers import UnusableAnswer
from ro.snapshots import review_views

REPAIR_REMINDER = "If you did not review the material, set `reviewed` to false."
# After one of these, a provider is not asked for the round's other chunks.
_LASTING_FAILURES = (
    Outcome.LIMIT,
    Outcome.QUOTA,
    Outcome.LOGIN,
    Outcome.USAGE,
    Outcome.MISSING,
    Outcome.SANDBOX,
    Outcome.COOLING,
)


class CallAnswer(NamedTuple):
    """What came of one call."""

    call: ReviewCall
    opinion: ReviewOpinion | None
    failure: str = ""  # why the call's files got no review
    is_misuse: bool = False
    notices: Sequence[str] = ()  # what its reviewer had to do without


class _StoredReply(NamedTuple):
    """The result of the step for one call."""

    provider: str
    reply: Json  # as the model wrote it
    session: str = ""
    notices: Sequence[str] = ()


class _NoVerdict(RoError):
    """A call brought no review. A reviewer who says so itself may still have made claims."""

    def __init__(
        self, message: str, exit_code: int = UNAVAILABLE, opinion: ReviewOpinion | None = None
    ) -> None:
        super().__init__(message, exit_code)
        self.opinion = opinion


def ask_reviewers(run: Run, plan: CallPlan) -> list[CallAnswer]:
    """Make the plan's calls in parallel, and return an answer for each, in the plan's order."""
    run = run.with_config(plan.config)  # with the models for reviewing
    with _open_working_folder(plan) as folder:
        panel = _Panel(run, plan, folder)
        # A call's clock starts, and its prompt is in memory, only once a worker is free for it.
        workers = []
        for chain in plan.panel:
            queue = deque(call for call in plan.calls if call.chain == chain)
            for _ in range(min(len(queue), run.config[PARALLEL])):
                workers.append(partial(panel.work_through, queue))
        answers = [answer for answered in run.parallel(workers) for answer in answered]
    return sorted(answers, key=lambda each: (plan.panel.index(each.call.chain), each.call.number))


def _open_working_folder(plan: CallPlan) -> AbstractContextManager[Path]:
    """Open a masked copy of the project, if any reviewer can read files."""
    root = plan.config.root
    if not any(call.can_read_files for call in plan.calls):
        return nullcontext(root)
    masked = {change.path: change.new for change in plan.files.sent if change.new}

    def mask_entries(entries: Mapping[str, TreeEntry]) -> TreeEdits:
        others = {path: entry for path, entry in entries.items() if path not in masked}
        edits = {**masked_tree.build_masking_edits(plan.store, others), **masked}
        return masked_tree.add_masked_names(entries, edits)

    return review_views.open_view(root, plan.subject.new, plan.files.is_hidden, mask_entries)


class _Panel:
    """The reviewers of one round. Its worker threads share it."""

    def __init__(self, run: Run, plan: CallPlan, folder: Path) -> None:
        self._run = run
        self._plan = plan
        self._folder = folder
        self._given_up: dict[ReviewerChain, _NoVerdict] = {}

    def work_through(self, queue: deque[ReviewCall]) -> list[CallAnswer]:
        """Make calls from a queue that other workers take from too, until it is empty."""
        answers: list[CallAnswer] = []
        while True:
            try:
                planned = queue.popleft()
            except IndexError:
                return answers
            answers.append(self._answer(planned))

    def _answer(self, planned: ReviewCall) -> CallAnswer:
        prompt = self._plan.prompt(planned)
        step = self._step_name(planned, prompt)
        call = Call(prompt, self._folder, isolated=True, schema=planned.schema, effort="high")
        try:
            first = self._run.step(step, _StoredReply, partial(self._ask, planned.chain, call))
        except _NoVerdict as failure:
            return CallAnswer(planned, failure.opinion, str(failure), failure.exit_code == USAGE)

        opinion = self._read_and_check(first.provider, first.reply)
        if not all(claim.verified for claim in opinion.claims):
            with suppress(_NoVerdict):  # the claims then stay unverified
                ask_again = partial(self._ask_for_quotes, call, first, opinion.claims)
                second = self._run.step(f"quotes for {step}", Json, ask_again)
                requoted = self._read_and_check(first.provider, second).claims
                opinion = opinion._replace(claims=replies.add_new_quotes(opinion.claims, requoted))
        notices = [f"{first.provider}: {notice}" for notice in first.notices]
        return CallAnswer(planned, opinion, notices=notices)

    def _step_name(self, planned: ReviewCall, prompt: str) -> str:
        """Return the name under which `ro resume` finds the answer to this very prompt."""
        who = f" by {planned.chain[0]}" if len(self._plan.panel) > 1 else ""
        digest = digests.digest(prompt, planned.chain, self._plan.settings_hash)
        return f"review {planned.number}/{planned.total}{who} #{digest[:8]}"

    def _ask(self, chain: ReviewerChain, call: Call) -> _StoredReply:
        with self._failures_as_no_verdict(chain):
            reply, value = json_answers.ask_for_json(
                self._run,
                chain,
                call,
                replies.parse_answer,
                reminder=REPAIR_REMINDER,
                seconds_each=self._run.config[CALL_TIMEOUT],
            )
        if not replies.read_opinion(reply.provider, value).has_reviewed:
            opinion = self._read_and_check(reply.provider, value)._replace(rulings=[])
            message = f"{reply.provider} could not review it: {opinion.summary[:300]}"
            raise _NoVerdict(message, opinion=opinion)
        return _StoredReply(reply.provider, value, reply.session, reply.notices)

    def _ask_for_quotes(self, call: Call, first: _StoredReply, claims: list[Claim]) -> Json:
        self._run.say(f"{first.provider}: not all that it quotes is in the code; asking once more")
        unverified = [claim for claim in claims if not claim.verified]
        with self._failures_as_no_verdict((first.provider,)):
            second = json_answers.follow_up(
                self._run,
                [first.provider],
                call,
                Reply(Outcome.OK, session=first.session, provider=first.provider),
                templates.render("prompts/review_requote.md", claims=unverified),
                replies.parse_answer,
                seconds_each=self._run.config[CALL_TIMEOUT],
            )
        return second.value

    @contextmanager
    def _failures_as_no_verdict(self, chain: ReviewerChain) -> Iterator[None]:
        """Turn a chain's failure into _NoVerdict, and give the chain up if that will last."""
        if chain in self._given_up:
            raise self._given_up[chain]
        try:
            yield
        except UnusableAnswer as error:
            said = " ".join(error.reply.answer[:200].split())
            message = f"{error.reply.provider} gave no verdict: {error.fault}. It said: {said}"
            raise _NoVerdict(message) from error
        except NoAnswer as error:
            reasons = list(error.reasons)
            if error.out_of_time:
                setting = "--timeout" if self._run.seconds_left <= 0 else CALL_TIMEOUT.key
                reasons.append(f"The time limit was reached; {setting} raises it.")
            failure = _NoVerdict(" ".join(reasons), error.exit_code)
            # A repair is asked of one provider only, so its failure says nothing of the others.
            have_all_failed = {reply.provider for reply in error.replies} == set(chain)
            if have_all_failed and all(each.outcome in _LASTING_FAILURES for each in error.replies):
                self._given_up[chain] = failure
            raise failure from error

    def _read_and_check(self, provider: str, reply: Json) -> ReviewOpinion:
        """Return a reply's opinion, with its claims checked against the code."""
        opinion = replies.read_opinion(provider, reply)
        plan = self._plan
        with evidence.open_checker(plan.store, plan.subject, plan.files.is_unquotable) as checker:
            return opinion._replace(
                claims=[self._check(claim, checker) for claim in opinion.claims]
            )

    def _check(self, claim: Claim, checker: EvidenceChecker) -> Claim:
        claim = claim._replace(file=claim.file.removeprefix(f"{self._folder}/"))
        former_names = {new: old for old, new in self._plan.renames.items()}
        # A file's name is masked like any text, if a secret is part of it.
        values = masking.resolve_placeholders(masking.placeholders_in(claim.file))
        if values:
            unmasked = claim._replace(file=masking.unmask(claim.file, values))
            checked = checker.check(unmasked, former_names, self._plan.old_trees)
            if checked.found_in in ("code", "removed"):
                return checked
        return checker.check(claim, former_names, self._plan.old_trees)
