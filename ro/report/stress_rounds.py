"""Gives each round of a workflow's attacks its result, also one that left no test."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ro.providers.protocol import Outcome
from ro.report.outcomes import Badge
from ro.templates import format_count
from ro.workflows.result import Attack, WorkflowResult


class StressRound(NamedTuple):
    number: int
    result: Badge
    attacks: Sequence[Attack]


def list_rounds(workflow: WorkflowResult) -> list[StressRound]:
    numbers = {attack.round for attack in workflow.attacks}
    answered = set()
    for call in workflow.work:
        found = re.match(r"attack (\d+)\.\d+", call.step)
        if found:
            numbers.add(int(found[1]))
        if found and call.outcome == Outcome.OK:
            answered.add(int(found[1]))
    rounds = []
    for number in sorted(numbers):
        attacks = [attack for attack in workflow.attacks if attack.round == number]
        result = judge(attacks)
        is_cut_short = not workflow.finished and number == max(numbers)
        if not attacks and (is_cut_short or number not in answered):
            result = Badge("no result", "warn")
        rounds.append(StressRound(number, result, attacks))
    return rounds


def judge(attacks: Sequence[Attack]) -> Badge:
    """Sum up what these attacks have shown."""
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
