"""What came before a follow-up."""

from typing import NamedTuple

from ro import templates
from ro.providers.protocol import Outcome, Reply, paragraphs
from ro.runs import records
from ro.runs.records import Record
from ro.tasks.prompt import Part

MAX_TURNS = 8  # retold to a provider that takes over, besides the first


class Earlier(NamedTuple):
    last: Reply  # whose conversation goes on
    seen: set[int]  # the digests of the parts that it holds already
    retold: Part
    changed: list[str]
    missed: list[Part]  # the later turns, which that conversation may never have heard


def before(parent: str) -> Earlier:
    chain = [records.get(parent)]
    while chain[0].parent:
        chain.insert(0, records.get(chain[0].parent))
    spoke = [(run, attempt) for run in chain for attempt in run.attempts() if attempt.session]
    # Better than a provider that was out before it said anything is one that did some of the work.
    useful = [(run, a) for run, a in spoke if a.said or a.outcome in (Outcome.CANCELLED, Outcome.ERROR)] or spoke
    last, seen, unheard = Reply(Outcome.OK), set[int](), list[Record]()
    if useful:
        attempt = useful[-1][1]
        last = Reply(Outcome.OK, answer=attempt.said, session=attempt.session, provider=attempt.provider)
        holding = [run for run, other in useful if other.session == attempt.session]
        seen = {sent for run in holding for sent in run.details.get("prompt_parts", ())}
        unheard = [run for run in chain if run.number > holding[-1].number]
    changed = sorted({path for run in chain if not run.undone for path in run.changed})
    return Earlier(last, seen, _retold(chain), changed, [_retold(unheard)] if unheard else [])


def _retold(runs: list[Record]) -> Part:
    turns = [{"asked": _asked(run), "answer": run.answer} for run in runs[:1] + runs[1:][-MAX_TURNS:]]
    return Part("Earlier in this conversation", templates.render("prompts/earlier.md", turns=turns), "")


def _asked(run: Record) -> str:
    return paragraphs(run.request["task"]["words"], run.request["task"]["piped"])
