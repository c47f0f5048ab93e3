"""Adds up what each agent spent in one run."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.providers.protocol import Outcome, Usage
from ro.runs import records
from ro.runs.records import AttemptRecord


class AgentSpending(NamedTuple):
    provider: str
    calls: int
    usage: Usage
    is_cost_partial: bool  # it worked in a call for which it reported no cost


def list_by_agent(attempts: Sequence[AttemptRecord]) -> list[AgentSpending]:
    by_agent: dict[str, list[AttemptRecord]] = {}
    for attempt in attempts:
        if attempt.outcome not in (Outcome.COOLING, Outcome.MISSING):
            by_agent.setdefault(attempt.provider, []).append(attempt)
    return [
        AgentSpending(
            provider,
            len(own),
            records.total_usage(attempt.usage for attempt in own),
            any(attempt.has_unknown_cost for attempt in own),
        )
        for provider, own in by_agent.items()
    ]
