"""How often the decision that a task needs reaches the prompt, and what recall and masking cost.

The baseline for arrival is the end of the file, cut to the same budget. Codex-OS sends none of it.
One model wrote both the cases and ro/topics.txt, so even the set-aside figures for paraphrases
flatter ro.
"""

import os
import sys
from pathlib import Path
from unittest import mock

from ro import masking
from ro.config.layers import Config
from ro.config.settings import MEMORY_BUDGET
from ro.memory.recall import recall_memory
from tests.benchmarks import memory_corpus
from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.support.world import REPO, World

TIMED_RECALL = str(Path(__file__).with_name("_memory_timing.py"))
TASK = "add a discount field to the invoice and show it on the customer portal"


def measure():
    with World() as world, mock.patch.dict(os.environ, world.env, clear=True):
        for style in ("bullets", "ADRs"):
            for count in (40, 200, 1000):
                yield from arrival_rows(list(arrivals(world, count, style)), f"{count:,} {style}")
        yield from speed_rows(world)


def arrivals(world, count, style):
    """Each case, whether its decision is recalled, and whether the baseline has it."""
    cases = memory_corpus.cases()
    for start in range(0, len(cases), count // 2):
        group = cases[start : start + count // 2]
        text = memory_corpus.memory([case.decision for case in group], count, style)
        world.write("memory/decisions.md", text)
        for case in group:
            (passage,) = recall_memory(Config(world.project), case.task).passages
            yield (
                case,
                case.decision in passage.text,
                case.decision.encode() in text.encode()[-MEMORY_BUDGET.default :],
            )


def arrival_rows(results, label):
    for half, set_aside in (("tuned", False), ("set aside", True)):
        every = [result for result in results if result[0].set_aside == set_aside]
        groups = [(half, every, 95)]
        if label.startswith("1,000"):
            groups.append(
                (
                    f"{half}, paraphrased only",
                    [result for result in every if result[0].paraphrased],
                    None,
                )
            )
        for name, group, target in groups:
            ours, baseline = (
                100 * sum(result[at] for result in group) / len(group) for at in (1, 2)
            )
            yield Row(
                f"Decision arrives: {label}, {name} ({len(group)})",
                ours,
                baseline,
                target,
                "%",
                at_least=True,
            )


def speed_rows(world):
    def recalling(task, edit=""):
        def contender():
            if edit:
                world.write("memory/context.md", f"- {edit} {os.urandom(4).hex()}\n")
            return float(world.run(sys.executable, "-P", TIMED_RECALL, input=task).expect().out)

        return contender

    bare = timed(lambda: world.run(sys.executable, "-c", "pass"))
    code = "".join(
        path.read_text(encoding="utf-8") for path in sorted(Path(REPO, "ro").rglob("*.py"))
    )
    log = (code * (2**20 // len(code) + 1))[: 2**20]
    world.write("memory/decisions.md", memory_corpus.memory([], 40, "bullets"))
    yield Row("Recall from 4 KB, beside a bare Python", *side_by_side(recalling(TASK), bare))
    world.write("memory/decisions.md", memory_corpus.memory([], 12_500, "bullets"))
    yield Row("Recall from 1 MB, beside a bare Python", *side_by_side(recalling(TASK), bare))
    yield Row("The same for a task of 1 MB", *side_by_side(recalling(log), bare, rounds=5))
    yield Row(
        "The same just after an edit", *side_by_side(recalling(TASK, edit="now"), bare, rounds=3)
    )
    large = log * 50
    masking_it, splitting = timed(lambda: masking.mask(large)), timed(large.split)
    yield Row(
        "Masking 50 MB of code, beside splitting it",
        *side_by_side(masking_it, splitting, rounds=1, warm_up=0),
    )
