"""Words for the ways in which a call to an agent can end."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ro.providers import specs
from ro.providers.protocol import Outcome
from ro.report.redaction import quote, redact
from ro.runs import logs
from ro.runs.context import step_title
from ro.runs.records import AttemptRecord

_NO_FAILURE = (Outcome.OK, Outcome.CANCELLED, "running")
# Only the log has an agent that was not asked while another one answered.
_SKIP_LINE = re.compile(r"(?:\[[^]]*\] )?(\w+): (skipped|passed over): ")
_WORK_LINE = re.compile(r"(\w+): (edit|\$) ")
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
    """Return a sentence for each agent and each way in which it gave no answer.

    If the run got answers in several steps, a takeover says in which it first happened.
    """
    has_steps = len({step_title(each.step) for each in attempts if each.outcome == Outcome.OK}) > 1
    answered_by: dict[str, str] = {}  # by step, who answered next
    sentences = {}
    for attempt in reversed(attempts):
        if attempt.outcome == Outcome.OK:
            answered_by[attempt.step] = attempt.provider
        if attempt.outcome not in _NO_FAILURE:
            successor = answered_by.get(attempt.step)
            sentence = _explain(attempt, successor)
            if has_steps and successor and attempt.step:
                sentence = f"In the step {quote(redact(step_title(attempt.step)))}, {sentence}"
            sentences[attempt.provider, attempt.outcome] = sentence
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


def list_stopped_workers(run_id: str, attempts: Sequence[AttemptRecord]) -> list[str]:
    """Return the agents of a task that edited a file or ran a command, and never answered it."""
    own = [attempt for attempt in attempts if not attempt.step]
    answered = {attempt.provider for attempt in own if attempt.outcome == Outcome.OK}
    stopped = {attempt.provider for attempt in own} - answered
    if not stopped:
        return []
    lines = map(_WORK_LINE.match, logs.follow(run_id, deadline=0))
    return sorted(stopped.intersection(found[1] for found in lines if found))


def _explain(attempt: AttemptRecord, successor: str | None) -> str:
    name = attempt.provider
    phrase = describe(attempt.outcome).phrase
    if not successor:
        return f"{name} {phrase}."
    if successor == name:
        return f"{name} {phrase}, and answered on a later try."
    return f"{name} was tried first but {phrase}, so {successor} took over."
