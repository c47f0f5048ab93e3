"""The step `race`: the same task for several builders, each in its own copy."""

from ro.config.setting_types import Setting, parse_switch
from ro.workflows import agents, judging, races, worker_lists
from ro.workflows.agents import Assignment
from ro.workflows.context import WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.races import Racer
from ro.workflows.state import AgentWork
from ro.workflows.step_kind import StepKind, StepOutline
from ro.workflows.worker_lists import Worker

RACERS: Setting[tuple[Worker, ...]] = Setting(
    "racers", worker_lists.ONE_OF_EACH, worker_lists.parse_workers, "Who races."
)
MERGE = Setting("merge", False, parse_switch, "Merge the best of the others into the winner.")


def outline(options: FlowOptions) -> StepOutline:
    race = races.outline_race(options[RACERS])
    if options[MERGE]:
        return race._replace(who=[*race.who, "synthesizer"], most_calls=race.most_calls + 1)
    return race


def run(context: WorkflowContext, options: FlowOptions) -> None:
    winner, *others = races.run_race(context, options[RACERS])
    if options[MERGE] and others:
        agents.adopt_work(context, _merge_best(context, winner, others))
    else:
        agents.adopt_work(context, winner.work)


def _merge_best(context: WorkflowContext, winner: Racer, others: list[Racer]) -> AgentWork:
    """Return the winner's work with the best of the others in it, unless that fails more tests."""
    rivals = [
        (context.trees.patch_for_prompt(context.work.tree, racer.work.tree), racer.all_failing)
        for racer in others
    ]
    providers = context.providers_for("synthesizer")
    assignment = Assignment("merge", "builder", providers, {"rivals": rivals})
    merged = agents.build(context, "merge", assignment, winner.work.tree)
    context.side_work.add_alternative("merge", merged.tree)
    failing = judging.judge_tree(context, merged.tree, "the merge", merged.provider).failing
    if set(failing) <= set(winner.all_failing):
        context.log.note(
            f"The result is {winner.name}'s work, "
            f"with the best of the others merged in by {merged.provider}."
        )
        return merged
    context.log.note(
        f"The merge fails tests that {winner.name} passes, "
        f"so the result is {winner.name}'s work alone."
    )
    return winner.work


STEP = StepKind(outline, run, [RACERS, MERGE], needs_task=True, workers_option=RACERS)
