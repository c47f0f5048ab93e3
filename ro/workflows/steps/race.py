"""The same task for several builders, each in its own copy."""

from ro.config.setting_types import Setting, parse_switch
from ro.testing import verdict
from ro.workflows import agents, contest, crew, staff
from ro.workflows.agents import Brief, Work
from ro.workflows.contest import Racer
from ro.workflows.crew import Worker
from ro.workflows.job import Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

RACERS: Setting[tuple[Worker, ...]] = Setting("racers", crew.ONE_OF_EACH, crew.parse, "Who races.")
MERGE = Setting("merge", False, parse_switch, "Merge the best of the others into the winner.")
OPTIONS = (RACERS, MERGE)


def outline(options: Options) -> Outline:
    who = (
        *(worker.name for worker in options[RACERS]),
        "judge",
        *("synthesizer",) * options[MERGE],
    )
    return Outline(
        who, len(options[RACERS]) + contest.MOST_CALLS_TO_JUDGE + options[MERGE], True, "needed"
    )


def run(job: Job, options: Options) -> None:
    winner, *others = contest.hold(job, options[RACERS])
    agents.adopt(job, _merged(job, winner, others) if options[MERGE] and others else winner.work)


def _merged(job: Job, winner: Racer, others: list[Racer]) -> Work:
    rivals = [
        (job.code.shown(job.tree, racer.work.tree), racer.failing + racer.own_failing)
        for racer in others
    ]
    brief = Brief(
        "merge", "builder", staff.choice(job.config, job.options, "synthesizer"), {"rivals": rivals}
    )
    merged = agents.build(job, "merge", brief, winner.work.tree)
    job.rivals["merge"] = merged.tree
    if set(verdict.of(job, merged.tree, "the merge").failing) <= {
        *winner.failing,
        *winner.own_failing,
    }:
        job.note(
            f"The result is {winner.name}'s work, with the best of the others merged in by {merged.provider}."
        )
        return merged
    job.note(
        f"The merge fails tests that {winner.name} passes, so the result is {winner.name}'s work alone."
    )
    return winner.work
