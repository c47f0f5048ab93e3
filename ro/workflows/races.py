"""Gives one task to several builders and ranks them: by tests first, and only then by opinion."""

import string
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from ro import ecosystems
from ro.ecosystems.base import CaseResult, ChosenTests
from ro.runs import json_answers
from ro.testing import file_kinds, grafting
from ro.testing.grafting import TreeEdits
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.workflows import agents, judging, parallel
from ro.workflows.agents import Assignment
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.result import UNTESTED, CrossTest, RaceResult, RacerResult
from ro.workflows.state import AgentWork
from ro.workflows.step_kind import StepOutline, UseOfTests
from ro.workflows.worker_lists import Worker

MOST_CALLS_TO_JUDGE = 2


class Racer(NamedTuple):
    """One builder's work, and how it did in the project's tests and in its own."""

    name: str
    work: AgentWork
    own_tests: TreeEdits  # the files in which it added or changed tests
    failing: list[str]  # of the project's tests
    own_failing: list[str]
    own_passing: set[str]

    @property
    def all_failing(self) -> list[str]:
        return self.failing + self.own_failing


class RacerRanking(NamedTuple):
    racers: list[Racer]  # the winner first
    decided_by: str
    reason: str = ""  # the judge's
    cross_tests: Sequence[CrossTest] = ()


class JudgeAnswer(NamedTuple):
    reason: str
    winner: str  # a letter


def outline_race(workers: Sequence[Worker]) -> StepOutline:
    most_calls = len(workers) + MOST_CALLS_TO_JUDGE
    return StepOutline([*workers, "judge"], most_calls, writes=True, tests=UseOfTests.WANTED)


def run_race(context: WorkflowContext, workers: Sequence[Worker]) -> list[Racer]:
    """Log a race, and return the racers that changed something, with the winner first."""
    jobs = {worker.name: partial(_build_and_test, context, worker) for worker in workers}
    finished = parallel.run_workers(context, jobs)
    context.side_work.keep_pending()  # also what a racer that gave no result had begun
    for racer in finished.values():
        context.side_work.add_alternative(racer.name, racer.work.tree)
    racers = [racer for racer in finished.values() if racer.work.tree != context.work.tree]
    if not racers:
        raise HaltWorkflow("No racer changed anything.")
    ranking = _rank(context, racers)
    context.log.add_race(_summarize(context, ranking, workers, finished.keys()))
    return ranking.racers


def _build_and_test(context: WorkflowContext, worker: Worker) -> Racer:
    base = context.work.tree
    assignment = agents.assign_to_worker(worker, "build", {"has_rivals": True})
    built = agents.build(context, worker.name, assignment._replace(is_timed=True), base)
    objects = context.trees.objects
    command = context.tests.command
    own_tests = grafting.graft_tests(objects, built.tree, base, command)
    verdict = judging.judge_tree(context, built.tree, worker.name, built.provider)
    known = judging.test_tree(context, base, "before the race").results.names
    failing = [*verdict.failing, *verdict.missing]
    project_failing = [test for test in failing if test in known or test == WHOLE_COMMAND]
    is_unclear = verdict.results.has_broken
    # Its own tests may have kept the project's from loading, or share one exit code with them.
    if own_tests and (is_unclear or WHOLE_COMMAND in failing) and not verdict.refused:
        without = context.trees.edit(
            built.tree, grafting.graft_tests(objects, base, built.tree, command)
        )
        project = judging.test_tree(context, without, f"{worker.name} without its own tests")
        project_failing = [*project.failing, *project.missing]
        known |= project.results.names
    elif not own_tests:
        project_failing = failing
    own_failing = sorted(set(verdict.failing).difference(project_failing))
    own_passing = set(verdict.results.passed) - known if own_tests else set()
    return Racer(worker.name, built, own_tests, project_failing, own_failing, own_passing)


def _rank(context: WorkflowContext, racers: list[Racer]) -> RacerRanking:
    """Use each way of deciding only on those whom the ways before it left level."""
    ranked = sorted(racers, key=_test_score)
    if len(ranked) == 1:
        return RacerRanking(ranked, "being the only one")
    tied = [racer for racer in ranked if _test_score(racer) == _test_score(ranked[0])]
    if len(tied) == 1:
        if len(ranked[0].failing) == len(ranked[1].failing):
            return RacerRanking(ranked, "their own tests")
        return RacerRanking(ranked, "the project's tests")

    cross_tests = _run_cross_tests(context, tied, racers)
    cross_score = partial(_cross_score, cross_tests)
    ranked[: len(tied)] = sorted(tied, key=cross_score)
    tied = [racer for racer in tied if cross_score(racer) == cross_score(ranked[0])]
    if len(tied) == 1:
        return RacerRanking(ranked, "each other's tests", cross_tests=cross_tests)

    if len({racer.work.tree for racer in tied}) == 1:
        decided_by = "order, as the leaders' code is identical"
        return RacerRanking(ranked, decided_by, cross_tests=cross_tests)

    winner, reason = _ask_judge(context, tied)
    ranked.sort(key=lambda racer: racer is not winner)
    return RacerRanking(ranked, "a judge who was not told the authors", reason, cross_tests)


def _test_score(racer: Racer) -> tuple[int, bool]:
    """Return a sort key: how many of the project's tests fail, and whether any of its own do."""
    return len(racer.failing), bool(racer.own_failing)


def _cross_score(cross_tests: list[CrossTest], racer: Racer) -> tuple[float, bool]:
    """Return a sort key: the shares of others' tests that fail, and whether it broke a rule."""
    with_failures = [each for each in cross_tests if each.code == racer.name and each.failed]
    shares = [each.failed / (each.failed + each.passed) for each in with_failures]
    return sum(shares), bool(racer.work.restored)


def _run_cross_tests(
    context: WorkflowContext, coders: list[Racer], testers: list[Racer]
) -> list[CrossTest]:
    jobs = []
    for coder in coders:
        for tester in testers:
            if tester is not coder and tester.own_passing:
                jobs.append(partial(_run_cross_test, context, coder, tester))
    return context.run.parallel(jobs)


def _run_cross_test(context: WorkflowContext, coder: Racer, tester: Racer) -> CrossTest:
    """Run one racer's tests on another's code. Those that do not load there do not count."""
    label = f"{tester.name}'s tests on {coder.name}"
    paths = [path for path, entry in tester.own_tests.items() if entry]
    runs = [_run_rivals_files(context, coder, tester, paths, label)]
    modules = [path for path in paths if file_kinds.holds_tests(path)]
    if len(modules) > 1 and not tester.own_passing <= runs[0].names:
        # In a compiled language, one file can keep the others from loading.
        helpers = [path for path in paths if path not in modules]
        for path in modules:
            runs.append(
                _run_rivals_files(context, coder, tester, [path, *helpers], f"{label}, {path}")
            )
    passed = {test for results in runs for test in results.passed} & tester.own_passing
    failures = [case for results in runs for case in results.failed.values()]
    failed = {case.name for case in failures if not _is_load_error(case)} & tester.own_passing
    failed -= passed
    not_run = len(tester.own_passing) - len(passed) - len(failed)
    return CrossTest(coder.name, tester.name, len(passed), len(failed), not_run)


def _run_rivals_files(
    context: WorkflowContext, coder: Racer, tester: Racer, paths: list[str], label: str
) -> SuiteResults:
    base = context.work.tree
    source = context.trees.edit(base, {path: tester.own_tests[path] for path in paths})
    edits = grafting.graft_tests(
        context.trees.objects, source, coder.work.tree, context.tests.command
    )
    tree = context.trees.edit(coder.work.tree, edits)
    chosen = ChosenTests(files=sorted(filter(file_kinds.holds_tests, paths)) or sorted(paths))
    results = context.tests.run_on(tree, label, chosen)
    suspects = [test for test in results.failed if test in tester.own_passing]
    return context.tests.settle_flaky(tree, results, suspects, chosen)


def _is_load_error(case: CaseResult) -> bool:
    return case.status == "broken" or ecosystems.is_missing_name(case.message)


def _ask_judge(context: WorkflowContext, tied: list[Racer]) -> tuple[Racer, str]:
    """Return the judge's choice and reason. Of racers with the same code, the first stands."""
    by_tree = {racer.work.tree: racer for racer in reversed(tied)}
    # The order of the trees' hashes says nothing of the authors.
    trees = dict(zip(string.ascii_uppercase, sorted(by_tree), strict=False))
    patches = {
        letter: context.trees.patch_for_prompt(context.work.tree, tree)
        for letter, tree in trees.items()
    }
    providers = context.providers_for("judge")
    assignment = Assignment("judge", "judge", providers, {"patches": patches}, effort="high")
    schema = json_answers.object_schema(
        reason={"type": "string"}, winner={"type": "string", "enum": list(trees)}
    )
    answer = agents.ask_for_record(context, "judge", assignment, schema, JudgeAnswer)
    return by_tree[trees[answer.winner]], answer.reason


def _summarize(
    context: WorkflowContext,
    ranking: RacerRanking,
    workers: Sequence[Worker],
    answered: Collection[str],
) -> RaceResult:
    """Return the race's result, in which the workers that are not ranked come last."""
    results = [
        _summarize_racer(context, racer, rank) for rank, racer in enumerate(ranking.racers, 1)
    ]
    ranked_names = {racer.name for racer in ranking.racers}
    for worker in workers:
        if worker.name not in ranked_names:
            status = "changed nothing" if worker.name in answered else "gave no result"
            results.append(RacerResult(worker.name, worker.provider, status))
    own_tests = [
        CrossTest(racer.name, racer.name, len(racer.own_passing), len(racer.own_failing))
        for racer in ranking.racers
        if racer.own_passing or racer.own_failing
    ]
    return RaceResult(
        base_tree=context.work.tree,
        winner=ranking.racers[0].name,
        decided_by=ranking.decided_by,
        reason=ranking.reason,
        racers=results,
        matrix=[*own_tests, *ranking.cross_tests],
    )


def _summarize_racer(context: WorkflowContext, racer: Racer, rank: int) -> RacerResult:
    status = "failed" if racer.all_failing else "passed"
    if not context.tests.command:
        status = UNTESTED
    return RacerResult(
        name=racer.name,
        provider=racer.work.provider,
        status=status,
        rank=rank,
        tree=racer.work.tree,
        files=context.trees.changed_paths(context.work.tree, racer.work.tree),
        failing=racer.failing,
        own_failing=racer.own_failing,
        answer=racer.work.answer,
    )
