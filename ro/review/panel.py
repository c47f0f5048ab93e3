"""Putting a round's errands to the reviewers."""

from collections import deque
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ro import templates
from ro.config.settings import CALL_TIMEOUT, HOSTS, PARALLEL
from ro.errors import UNAVAILABLE, USAGE, RoError
from ro.git.trees import TreeEdits, TreeEntry
from ro.process import clock
from ro.providers.protocol import Call, Json, Outcome, Reply
from ro.review import replies, requoting
from ro.review.findings import Claim
from ro.review.replies import Opinion
from ro.review.sending import masked_tree
from ro.review.sending.briefing import Briefing, Errand, digest
from ro.review.sending.reviewers import Seat
from ro.runs import fallback
from ro.runs.context import Run
from ro.snapshots import review_views

# After one of these, a provider is not asked for the round's other parts.
LASTING = (
    Outcome.LIMIT,
    Outcome.QUOTA,
    Outcome.LOGIN,
    Outcome.USAGE,
    Outcome.MISSING,
    Outcome.SANDBOX,
)


class Answer(NamedTuple):
    errand: Errand
    opinion: Opinion | None
    failure: str = ""  # why the errand's files got no review
    is_misuse: bool = False
    notices: tuple[str, ...] = ()  # what its reviewer had to do without


class _NoVerdict(RoError):
    def __init__(self, message: str, opinion: Opinion | None = None) -> None:
        super().__init__(message, UNAVAILABLE)
        self.opinion = opinion


def answers(run: Run, briefing: Briefing) -> list[Answer]:
    run = run.with_config(briefing.config)  # with the models for reviewing
    needs_view = any(errand.seat[0] in HOSTS for errand in briefing.errands)
    with _opened_view(briefing) if needs_view else nullcontext(run.root) as view:
        panel = _Panel(run, briefing, view)
        # An errand's clock starts, and its prompt is in memory, only once a worker is free for it.
        queues = [
            deque(errand for errand in briefing.errands if errand.seat == seat)
            for seat in briefing.seats
        ]
        workers = [
            partial(panel.drain, queue)
            for queue in queues
            for _ in range(min(len(queue), run.config[PARALLEL]))
        ]
        found = [answer for answered in run.parallel(workers) for answer in answered]
    return sorted(
        found, key=lambda answer: (briefing.seats.index(answer.errand.seat), answer.errand.place)
    )


def _opened_view(briefing: Briefing) -> AbstractContextManager[Path]:
    sent = {change.path: change.new for change in briefing.files if change.new}

    def masked(entries: Mapping[str, TreeEntry]) -> TreeEdits:
        others = {path: entry for path, entry in entries.items() if path not in sent}
        return {**masked_tree.edits(briefing.store, others), **sent}

    return review_views.open_view(
        briefing.config.root, briefing.subject.new, briefing.is_hidden, masked
    )


class _Panel:
    def __init__(self, run: Run, briefing: Briefing, view: Path) -> None:
        self._run, self._briefing, self._view = run, briefing, view
        self._given_up: dict[Seat, RoError] = {}

    def drain(self, queue: deque[Errand]) -> list[Answer]:
        found: list[Answer] = []
        while True:
            try:
                errand = queue.popleft()
            except IndexError:
                return found
            found.append(self._answer(errand))

    def _answer(self, errand: Errand) -> Answer:
        prompt = self._briefing.prompt(errand)
        who = f" by {errand.seat[0]}" if len(self._briefing.seats) > 1 else ""
        name = "review {}/{}{} #{}".format(
            *errand.place, who, digest(prompt, errand.seat, self._briefing.lens)[:8]
        )
        call = Call(prompt, self._view, isolated=True, schema=errand.schema, effort="high")
        try:
            provider, value, session, *notices = self._run.untyped_step(
                name, partial(self._verdict, errand.seat, call)
            )
        except _NoVerdict as failure:
            return Answer(errand, failure.opinion, str(failure), failure.exit_code == USAGE)
        opinion = self._opinion(provider, value)
        if not all(claim.verified for claim in opinion.claims):
            first = Reply(Outcome.OK, session=session, provider=provider)
            with suppress(_NoVerdict):  # the findings stay, unverified
                again = self._run.untyped_step(
                    f"quotes for {name}", partial(self._requoted, call, first, opinion.claims)
                )
                opinion = opinion._replace(
                    claims=requoting.mended(opinion.claims, self._opinion(provider, again).claims)
                )
        return Answer(errand, opinion, notices=tuple(f"{provider}: {notice}" for notice in notices))

    def _opinion(self, provider: str, value: Json) -> Opinion:
        """With its claims checked against the code."""
        found = replies.opinion(provider, value)
        claims = [
            claim._replace(file=claim.file.removeprefix(f"{self._view}/")) for claim in found.claims
        ]
        return found._replace(claims=self._briefing.checked(claims))

    def _verdict(self, seat: Seat, call: Call) -> list[Any]:
        """Who answered, what, and in which conversation; then the notices."""
        first = self._ask(seat, call)
        try:
            value = replies.parse(first.answer)
        except ValueError as fault:
            value = self._repaired(call, first, str(fault))
        if not value["reviewed"]:
            opinion = self._opinion(first.provider, value)._replace(rulings=[])
            raise _NoVerdict(
                f"{first.provider} could not review it: {opinion.summary[:300]}", opinion
            )
        return [first.provider, value, first.session, *first.notices]

    def _repaired(self, call: Call, first: Reply, fault: str) -> Json:
        self._run.say(f"{first.provider}: its reply is not valid ({fault}); asking once more")
        return self._followed_up(
            call, first, templates.render("prompts/review_repair.md", fault=fault)
        )

    def _requoted(self, call: Call, first: Reply, claims: list[Claim]) -> Json:
        self._run.say(f"{first.provider}: not all that it quotes is in the code; asking once more")
        return self._followed_up(call, first, requoting.prompt(claims))

    def _followed_up(self, call: Call, first: Reply, short: str) -> Json:
        whole = call._replace(prompt=f"{call.prompt}\n\n{short}")
        second = self._ask(
            (first.provider,), whole, fallback.Continuation(first, call._replace(prompt=short))
        )
        try:
            return replies.parse(second.answer)
        except ValueError as error:
            said = " ".join(second.answer[:200].split())
            raise _NoVerdict(
                f"{first.provider} gave no verdict: {error}. It said: {said}"
            ) from error

    def _ask(
        self, seat: Seat, call: Call, continuing: fallback.Continuation | None = None
    ) -> Reply:
        """Each provider gets the whole time for a call, so that one who hangs leaves time for the next."""
        if seat in self._given_up:
            raise self._given_up[seat]
        limit, waiting, failures = self._run.config[CALL_TIMEOUT], list(seat), list[Reply]()
        while True:
            deadline = clock.now() + limit
            follow_up = continuing
            try:
                return fallback.call_with_fallback(
                    self._run, waiting, call._replace(deadline=deadline), continuation=follow_up
                )
            except fallback.NoAnswer as error:
                failures += error.replies
                waiting = [
                    name
                    for name in waiting
                    if all(failure.provider != name for failure in failures)
                ]
                if not (error.out_of_time and waiting and self._run.seconds_left > 0):
                    raise self._failure(seat, failures, error.out_of_time) from error

    def _failure(self, seat: Seat, failures: list[Reply], out_of_time: bool) -> _NoVerdict:
        explained = fallback.NoAnswer(failures, out_of_time)
        reasons = [line.strip() for line in str(explained).split("\n")[1:]]
        if out_of_time:
            setting = "--timeout" if self._run.seconds_left <= 0 else CALL_TIMEOUT.key
            reasons.append(f"The time limit was reached; {setting} raises it.")
        failure = _NoVerdict(" ".join(reasons))
        failure.exit_code = explained.exit_code
        if failures and all(found.outcome in (*LASTING, Outcome.COOLING) for found in failures):
            self._given_up[seat] = failure
        return failure
