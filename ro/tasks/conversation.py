"""What came before a follow-up."""

from typing import NamedTuple

from ro import templates
from ro.providers.protocol import Outcome, Reply
from ro.runs import records
from ro.runs.records import Record
from ro.tasks.prompt import Part

MAX_TURNS = 8  # retold to a provider that takes over, besides the first


class Earlier(NamedTuple):
    last: Reply  # whose conversation goes on
    seen: set[int]  # the digests of the parts that it holds already
    retold: Part
    changed: list[str]


def before(parent: str) -> Earlier:
    chain = [records.get(parent)]
    while chain[0].parent:
        chain.insert(0, records.get(chain[0].parent))
    spoke = [(run, attempt) for run in chain for attempt in run.attempts() if attempt.session]
    # Better than a provider that was out before it said anything is one that did some of the work.
    useful = [(run, a) for run, a in spoke if a.said or a.outcome in (Outcome.CANCELLED, Outcome.ERROR)] or spoke
    last, seen = Reply(Outcome.OK), set[int]()
    if useful:
        attempt = useful[-1][1]
        last = Reply(Outcome.OK, answer=attempt.said, session=attempt.session, provider=attempt.provider)
        holding = [run for run, other in useful if other.session == attempt.session]
        seen = {sent for run in holding for sent in run.details.get("prompt_parts", ())}
    turns = [{"asked": _asked(run), "answer": run.answer} for run in chain[:1] + chain[1:][-MAX_TURNS:]]
    retold = Part("Earlier in this conversation", templates.render("prompts/earlier.md", turns=turns), "")
    return Earlier(last, seen, retold, sorted({path for run in chain if not run.undone for path in run.changed}))


def _asked(run: Record) -> str:
    return "\n\n".join(filter(None, (run.request["task"]["words"], run.request["task"]["piped"])))
