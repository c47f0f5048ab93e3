"""Gives each round of a workflow's attacks its result, also one that left no test."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ro.report.outcomes import Badge
from ro.templates import format_count
from ro.workflows.result import Attack, WorkflowResult


class StressRound(NamedTuple):
    number: int
    result: Badge
    attacks: Sequence[Attack]


def list_rounds(workflow: WorkflowResult) -> list[StressRound]:
    begun = [re.fullmatch(r"attack (\d+)\.\d+", call.step) for call in workflow.work]
    numbers = {int(found[1]) for found in begun if found}
    numbers.update(attack.round for attack in workflow.attacks)
    rounds = []
    for number in sorted(numbers):
        attacks = [attack for attack in workflow.attacks if attack.round == number]
        result = _judge(attacks)
        if not (attacks or workflow.finished) and number == max(numbers):
            result = Badge("no result", "warn")
        rounds.append(StressRound(number, result, attacks))
    return rounds


def _judge(attacks: Sequence[Attack]) -> Badge:
    counts = Counter(attack.status for attack in attacks)
    faults = format_count(counts["open"] + counts["fixed"], "fault")
    if counts["open"]:
        return Badge(f"{faults} found, {counts['open']} not fixed", "bad")
    if counts["fixed"]:
        return Badge(f"{faults} found and fixed", "good")
    if not attacks:
        return Badge("no new test was written", "quiet")
    if counts["passed"] == len(attacks):
        return Badge("no fault found", "good")
    return Badge("no fault confirmed", "warn")
