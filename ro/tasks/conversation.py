"""What came before a follow-up."""

from typing import NamedTuple

from ro import secrets, templates
from ro.errors import RoError
from ro.providers.protocol import Outcome, Reply, paragraphs
from ro.runs import records, typed_secrets
from ro.runs.records import RunRecord
from ro.tasks.prompt import PromptPart

MAX_TURNS = 8  # retold to a provider that takes over, besides the first


class Earlier(NamedTuple):
    last: Reply  # whose conversation goes on
    seen: set[int]  # the digests of the parts that it holds already
    retold: PromptPart | None  # None if the user's words held a secret that is not at hand
    changed: list[str]
    missed: list[PromptPart]  # the later turns, which that conversation may never have heard
    typed: list[str]  # the user's words as they were typed


def before(parent: str, follow_up: str) -> Earlier:
    """The secrets in the earlier words come from the `follow_up`, the secret files or the environment."""
    chain = [records.get(parent)]
    while chain[0].parent:
        chain.insert(0, records.get(chain[0].parent))
    spoke = [(run, attempt) for run in chain for attempt in run.attempts() if attempt.session]
    # Better than a provider that was out before it said anything is one that did some of the work.
    useful = [
        (run, a) for run, a in spoke if a.said or a.outcome in (Outcome.CANCELLED, Outcome.ERROR)
    ] or spoke
    last, seen, unheard = Reply(Outcome.OK), set[int](), list[RunRecord]()
    if useful:
        attempt = useful[-1][1]
        last = Reply(
            Outcome.OK, answer=attempt.said, session=attempt.session, provider=attempt.provider
        )
        holding = [run for run, other in useful if other.session == attempt.session]
        seen = {sent for run in holding for sent in run.details.get("prompt_parts", ())}
        unheard = [run for run in chain if run.number > holding[-1].number]
    changed = sorted({path for run in chain if not run.undone for path in run.changed})
    typed = {run.id: words for run in chain if (words := _as_typed(run, follow_up)) is not None}
    missed = []
    if unheard:
        if not (part := _retold(unheard, typed)):
            raise lacks_a_secret()
        missed.append(part)
    return Earlier(last, seen, _retold(chain, typed), changed, missed, list(typed.values()))


def lacks_a_secret() -> RoError:
    return RoError(
        "The task must be told anew, and what you typed for it held a secret, which was not stored. "
        'Give it again in a follow-up: ro resume "the same words"'
    )


def _as_typed(run: RunRecord, follow_up: str) -> str | None:
    words: str = run.request["task"]["words"]
    if typed_secrets.KEY not in run.request and secrets.UNKEYED in words:
        # That placeholder cannot be checked, so a secret in the follow-up is taken for it.
        return words if secrets.mask(follow_up) != follow_up else None
    wanted = secrets.placeholders_in(words).intersection(run.request.get(typed_secrets.KEY, ()))
    values = typed_secrets.recovered(wanted, follow_up)
    return None if values is None else secrets.unmask(words, values)


def _retold(runs: list[RunRecord], typed: dict[str, str]) -> PromptPart | None:
    told = runs[:1] + runs[1:][-MAX_TURNS:]
    if any(run.id not in typed for run in told):
        return None
    turns = [
        {"asked": paragraphs(typed[run.id], run.request["task"]["piped"]), "answer": run.answer}
        for run in told
    ]
    return PromptPart(
        "Earlier in this conversation", templates.render("prompts/earlier.md", turns=turns), ""
    )
