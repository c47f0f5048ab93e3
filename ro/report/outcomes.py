"""Words for the ways in which a call to an agent can end."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ro.providers import specs
from ro.providers.protocol import Outcome
from ro.runs import logs
from ro.runs.records import AttemptRecord

_NO_FAILURE = (Outcome.OK, Outcome.CANCELLED, "running")
# Only the log has an agent that was not asked while another one answered.
_SKIP_LINE = re.compile(r"(?:\[[^]]*\] )?(\w+): (skipped|passed over): ")
_WHY_SKIPPED = {
    "skipped": "an earlier call had found it at its limit or unavailable",
    "passed over": "little of its quota was left",
}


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


def explain_skips(run_id: str, attempts: Sequence[AttemptRecord]) -> list[str]:
    """Return a sentence for each agent whose turn it was, and that was never asked."""
    unasked = set(specs.NAMES).difference(attempt.provider for attempt in attempts)
    reasons = {}
    for line in logs.follow(run_id, deadline=0):
        found = _SKIP_LINE.match(line)
        if found and found[1] in unasked:
            reasons[found[1]] = _WHY_SKIPPED[found[2]]
    return [f"{name} was not asked, because {reason}." for name, reason in reasons.items()]


def _explain(attempt: AttemptRecord, successor: str | None) -> str:
    name = attempt.provider
    phrase = describe(attempt.outcome).phrase
    if not successor:
        return f"{name} {phrase}."
    if successor == name:
        return f"{name} {phrase}, and answered on a later try."
    return f"{name} was tried first but {phrase}, so {successor} took over."
