"""Adds up what each agent spent, and tells where a cost is partial."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import store
from ro.providers.protocol import Outcome, Usage
from ro.report import outcomes
from ro.runs import records
from ro.runs.records import AttemptRecord


class AgentSpending(NamedTuple):
    provider: str
    calls: int
    usage: Usage
    is_cost_partial: bool  # it worked in a call for which it reported no cost


def list_by_agent(run_id: str, attempts: Sequence[AttemptRecord]) -> list[AgentSpending]:
    stopped = outcomes.list_stopped_workers(run_id, attempts)

    def has_unknown_cost(attempt: AttemptRecord) -> bool:
        if attempt.provider in stopped:  # it may have stopped before it reported any tokens
            return attempt.usage.cost_usd is None
        return attempt.has_unknown_cost

    by_agent: dict[str, list[AttemptRecord]] = {}
    for attempt in attempts:
        if attempt.outcome not in (Outcome.COOLING, Outcome.MISSING):
            by_agent.setdefault(attempt.provider, []).append(attempt)
    return [
        AgentSpending(
            provider,
            len(own),
            records.total_usage(attempt.usage for attempt in own),
            any(map(has_unknown_cost, own)),
        )
        for provider, own in by_agent.items()
    ]


def list_with_unknown_cost(root: Path) -> list[str]:
    """Return the agents that have worked in a project without reporting a cost."""
    # One run is enough to read for each kind of call without a cost.
    rows = store.query(
        "SELECT max(runs.id) AS id FROM attempts JOIN runs ON runs.number = attempts.run "
        "WHERE project = ? AND cost_usd IS NULL "
        "GROUP BY attempts.provider, outcome, input_tokens > 0, said != ''",
        (os.fsencode(root),),
    )
    attempts = [attempt for row in rows for attempt in records.get(row["id"]).attempts()]
    return sorted({attempt.provider for attempt in attempts if attempt.has_unknown_cost})


def explain_partial_cost(provider: str, usage: Usage) -> str:
    extent = "none" if usage.cost_usd is None else "it for only some calls"
    return f"The cost is partial: {provider} reported {extent}."
