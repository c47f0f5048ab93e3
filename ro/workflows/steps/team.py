"""The step `team`: workers build parts of the task side by side, which are merged one by one."""

import threading
from collections.abc import Sequence
from functools import partial

from ro.config.setting_types import Setting
from ro.git import merge
from ro.runs import fallback, provider_choice
from ro.testing.comparison import SuiteVerdict
from ro.workflows import agents, judging, parallel, team_split, worker_lists
from ro.workflows.agents import Assignment
from ro.workflows.code_spans import quote
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import FlowOptions
from ro.workflows.result import TeamPart
from ro.workflows.state import AgentWork, to_file_name
from ro.workflows.step_kind import StepKind, StepOutline, UseOfTests
from ro.workflows.worker_lists import Worker

WORKERS: Setting[tuple[Worker, ...]] = Setting(
    "workers", worker_lists.ONE_OF_EACH, worker_lists.parse_workers, "Who is in the team."
)

MOST_CALLS_TO_SPLIT = 2
MOST_CALLS_PER_PART = 2  # to build it, and to mend its merge
TEAM_LABEL = "the team's work"  # in conflict markers


def outline(options: FlowOptions) -> StepOutline:
    workers = options[WORKERS]
    most_calls = MOST_CALLS_TO_SPLIT + MOST_CALLS_PER_PART * team_split.count_most_parts(workers)
    who: list[str | Worker] = ["planner", *workers, "synthesizer"]
    return StepOutline(who, most_calls, writes=True, tests=UseOfTests.WANTED)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Split the task and build its parts. Halt unless all of them could be merged."""
    workers = options[WORKERS]
    parts = team_split.split_task(context, workers)
    team = _Team(context, workers, parts)
    try:
        for wave in team_split.sort_into_waves(parts):
            team.build_wave(wave)
    finally:  # an interrupted workflow reports its parts too
        context.log.add_parts(team.parts.values())
    undone = [part for part in team.parts.values() if part.status != "merged"]
    if undone:
        listed = ", ".join(f"{part.number} ({part.status})" for part in undone)
        raise HaltWorkflow(f"Parts of the task are not done: {listed}.")
    if context.work.tree == context.start.tree:
        raise HaltWorkflow("The team changed nothing.")


class _Team:
    """Builds and merges the parts of one task, and keeps the state of each."""

    def __init__(
        self, context: WorkflowContext, workers: Sequence[Worker], parts: list[TeamPart]
    ) -> None:
        self.parts = {part.number: part for part in parts}
        self._context = context
        self._workers = {worker.name: worker for worker in workers}
        self._busy = {worker.name: threading.Lock() for worker in workers}

    def build_wave(self, wave: list[TeamPart]) -> None:
        """Build those of these parts whose needs are met, and merge them into the work."""
        merged = {part.number for part in self.parts.values() if part.status == "merged"}
        ready = [part for part in wave if merged.issuperset(part.after)]
        base = self._context.work.tree
        jobs = {part.name: partial(self._build_part, part) for part in ready}
        built_by_name = parallel.run_workers(self._context, jobs)
        _test_ahead(self._context, built_by_name)
        for part in ready:
            built = built_by_name.get(part.name)
            if built:
                self._put(part._replace(status="built", provider=built.provider, tree=built.tree))
                self._merge_part(self.parts[part.number], base, built)
            else:
                self._put(part._replace(status="gave no result"))

    def _put(self, part: TeamPart) -> None:
        self.parts[part.number] = part

    def _build_part(self, part: TeamPart) -> AgentWork:
        context = self._context
        worker = self._workers[part.worker]
        values = {"part": part, "parts": list(self.parts.values())}
        assignment = agents.assign_to_worker(worker, "part", values)._replace(is_timed=True)
        with self._busy[worker.name]:
            try:
                return agents.build(context, part.name, assignment, context.work.tree)
            except fallback.NoAnswer as failure:
                if not failure.out_of_time or context.run.seconds_left <= 0:
                    raise
            # It stalled, which left no time for the usual handover.
            others = provider_choice.pick_checkers(context.run.config, worker.provider)
            assignment = assignment._replace(providers=others, model="")
            return agents.build(context, part.name, assignment, context.work.tree)

    def _merge_part(self, part: TeamPart, base: str, built: AgentWork) -> None:
        """Merge a part. It stays out, as a patch, if that leaves markers or new failures."""
        context = self._context
        failing = set(judging.judge_tree(context, context.work.tree, f"before {part.name}").new)
        tree, conflicts = merge.merge_trees(
            context.run.root, base, context.work.tree, built.tree, (TEAM_LABEL, part.name)
        )
        part = part._replace(conflicts=conflicts)
        self._put(part)
        accepted = [built._replace(tree=tree)]

        verdict = (
            None
            if conflicts
            else judging.judge_tree(context, tree, f"with {part.name}", built.provider)
        )
        if not verdict or not failing.issuperset(verdict.new):
            mended = _mend_merge(context, part, tree, verdict)
            rejection = _find_rejection(context, part, mended.tree, failing)
            if rejection:
                context.side_work.add_alternative(to_file_name(part.name), built.tree)
                self._put(part._replace(status=rejection))
                return
            accepted.append(mended)
        if built.tree == base:
            context.log.mark_incomplete(
                f"Part {part.number} changed nothing. Its worker said: {quote(built.answer[-300:])}"
            )
        for work in accepted:
            agents.adopt_work(context, work)
        self._put(part._replace(status="merged"))


def _test_ahead(context: WorkflowContext, built_by_name: dict[str, AgentWork]) -> None:
    """Test at once all the trees that the merges will give, since most are clean and pass."""
    if not context.tests.command:
        return
    base = context.work.tree
    tree = base
    jobs = []
    for name, built in built_by_name.items():
        tree, conflicts = merge.merge_trees(context.run.root, base, tree, built.tree)
        if conflicts:
            break
        jobs.append(partial(context.tests.run_on, tree, f"with {name}"))
    context.run.parallel(jobs)


def _mend_merge(
    context: WorkflowContext, part: TeamPart, tree: str, verdict: SuiteVerdict | None
) -> AgentWork:
    values = {"part": part, "conflicts": part.conflicts, "verdict": verdict}
    assignment = Assignment("conflict", "builder", context.providers_for("synthesizer"), values)
    return agents.build(context, f"merge {part.name}", assignment, tree)


def _find_rejection(
    context: WorkflowContext, part: TeamPart, mended_tree: str, failing_before: set[str]
) -> str:
    """Return the status of a part whose mended merge cannot be used, or "" if it can."""
    entries = context.trees.list_entries(mended_tree)
    marker = f"<<<<<<< {TEAM_LABEL}".encode()
    if any(marker in context.trees.read_file(entries.get(path)) for path in part.conflicts):
        return "left in conflict"
    verdict = judging.judge_tree(context, mended_tree, f"with {part.name}, mended")
    if not failing_before.issuperset(verdict.new):
        return "fails tests"
    return ""


STEP = StepKind(outline, run, [WORKERS], needs_task=True, workers_option=WORKERS)
