"""Words for the ways in which a call to an agent can end."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.providers.protocol import Outcome
from ro.runs.records import AttemptRecord

_NO_FAILURE = (Outcome.OK, Outcome.CANCELLED, "running")


class Badge(NamedTuple):
    """A few words in a colour."""

    words: str
    tone: str  # good, warn, bad, going or quiet


class OutcomeWords(NamedTuple):
    badge: Badge
    phrase: str = "ended without an answer"  # which follows the agent's name


_WORDS = {
    "ok": OutcomeWords(Badge("answered", "good")),
    "running": OutcomeWords(Badge("running", "going")),
    "cancelled": OutcomeWords(Badge("cancelled", "quiet")),
    "cooling": OutcomeWords(Badge("skipped", "quiet"), "was known to be unavailable"),
    "missing": OutcomeWords(Badge("not installed", "quiet"), "is not installed"),
    "limit": OutcomeWords(Badge("usage limit", "warn"), "had reached its usage limit"),
    "quota": OutcomeWords(Badge("out of quota", "warn"), "was out of quota"),
    "login": OutcomeWords(Badge("not logged in", "warn"), "was not logged in"),
    "outage": OutcomeWords(Badge("outage", "warn"), "had an outage"),
    "context": OutcomeWords(Badge("prompt too long", "bad"), "found the prompt too long"),
    "timeout": OutcomeWords(Badge("timed out", "bad"), "ran out of time"),
    "usage": OutcomeWords(Badge("call refused", "bad"), "refused the call's settings"),
    "sandbox": OutcomeWords(Badge("no sandbox", "bad"), "could not start its sandbox"),
    "cost": OutcomeWords(Badge("cost limit", "bad"), "stopped at the cost limit"),
}


def describe(outcome: str) -> OutcomeWords:
    return _WORDS.get(outcome, OutcomeWords(Badge(outcome, "bad")))


def explain_failures(attempts: Sequence[AttemptRecord]) -> list[str]:
    """Return a sentence for each agent and each way in which it gave no answer."""
    answered_by: dict[str, str] = {}  # by step, who answered next
    sentences = {}
    for attempt in reversed(attempts):
        if attempt.outcome == Outcome.OK:
            answered_by[attempt.step] = attempt.provider
        if attempt.outcome not in _NO_FAILURE:
            successor = answered_by.get(attempt.step)
            sentences[attempt.provider, attempt.outcome] = _explain(attempt, successor)
    return list(reversed(sentences.values()))


def _explain(attempt: AttemptRecord, successor: str | None) -> str:
    name = attempt.provider
    phrase = describe(attempt.outcome).phrase
    if not successor:
        return f"{name} {phrase}."
    if successor == name:
        return f"{name} {phrase}, and answered on a later try."
    return f"{name} was tried first but {phrase}, so {successor} took over."
