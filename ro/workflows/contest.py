"""Several builders on one task, and choosing among them: by tests first, and only then by opinion."""

import string
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ro.git.trees import TreeEntry
from ro.providers.protocol import Json
from ro.runs import json_answers
from ro.testing import guard, verdict
from ro.testing.runner import WHOLE
from ro.workflows import agents, staff
from ro.workflows.agents import Brief, Work
from ro.workflows.crew import Worker
from ro.workflows.job import Halt, Job

MOST_CALLS_TO_JUDGE = 2


class Racer(NamedTuple):
    name: str
    work: Work
    code: str  # its tree without its own tests
    files: dict[str, TreeEntry]  # those tests
    failing: list[str]  # of the project's tests
    own_failing: list[str]
    own_passing: set[str]

    @property
    def standing(self) -> tuple[int, bool]:
        return len(self.failing), bool(self.own_failing)


class Cell(NamedTuple):
    """One racer's tests on one racer's code. Those that did not load may just use the author's private names."""

    code: str
    tests: str
    passed: int
    failed: int
    not_run: int = 0


class Ranking(NamedTuple):
    racers: list[Racer]  # the winner first
    decided_by: str
    reason: str = ""  # the judge's
    crossed: Sequence[Cell] = ()


def hold(job: Job, workers: Sequence[Worker]) -> list[Racer]:
    """The racers that changed something, the winner first."""
    entered = agents.side_by_side(
        job, {worker.name: partial(_race, job, worker) for worker in workers}
    )
    job.rivals |= job.loose | {name: racer.work.tree for name, racer in entered.items()}
    racers = {name: racer for name, racer in entered.items() if racer.work.tree != job.tree}
    if not racers:
        raise Halt("No racer changed anything.")
    ranking = _ranked(job, list(racers.values()))
    absent = [
        _absent(worker, worker.name in entered) for worker in workers if worker.name not in racers
    ]
    job.races.append(_account(job, ranking, absent))
    return ranking.racers


def _ranked(job: Job, racers: list[Racer]) -> Ranking:
    """Each way of deciding is used only on those whom the ways before it left level."""
    ranked = sorted(racers, key=lambda racer: racer.standing)
    if len(ranked) == 1:
        return Ranking(ranked, "being the only one")
    tied = [racer for racer in ranked if racer.standing == ranked[0].standing]
    if len(tied) == 1:
        is_level = len(ranked[0].failing) == len(ranked[1].failing)
        return Ranking(ranked, "their own tests" if is_level else "the project's tests")

    pairs = [
        (one, other) for one in tied for other in racers if other is not one and other.own_passing
    ]
    crossed = job.run.parallel([partial(_crossed, job, *pair) for pair in pairs])
    faults = partial(_faults, crossed)
    ranked[: len(tied)] = sorted(tied, key=faults)
    tied = [racer for racer in tied if faults(racer) == faults(ranked[0])]
    if len(tied) == 1:
        return Ranking(ranked, "each other's tests", crossed=crossed)

    winner, decided_by, reason = _judged(job, tied)
    return Ranking(
        sorted(ranked, key=lambda racer: racer is not winner), decided_by, reason, crossed
    )


def _faults(crossed: list[Cell], racer: Racer) -> tuple[float, bool]:
    """The shares of the others' tests that it fails, and whether it was caught changing the project's."""
    failed = [cell for cell in crossed if cell.code == racer.name and cell.failed]
    return sum(cell.failed / (cell.failed + cell.passed) for cell in failed), bool(
        racer.work.restored
    )


def _race(job: Job, worker: Worker) -> Racer:
    brief = Brief(
        "build", worker.role, worker.provider, {"has_rivals": True}, worker.model, timed=True
    )
    work = agents.build(job, worker.name, brief, job.tree)
    files = guard.added_tests(job, job.tree, work.tree)[0]
    code = job.code.edit(work.tree, dict.fromkeys(files))
    whole, before = (
        verdict.of(job, work.tree, worker.name),
        job.tests.on(job.tree, "before the race"),
    )
    # Another run is needed only where the racer's tests cannot be told from the project's.
    if whole.failing or any(case.status == "broken" for case in before.failed.values()):
        project = verdict.of(job, code, f"{worker.name} without its own tests")
        before, failing = project.results, project.failing
    else:
        failing = []
    passing = set(whole.results.passed).difference(before.passed, before.failed)
    if files and not whole.results.itemized and not whole.failing:
        passing = {WHOLE}
    own_failing = [test for test in whole.failing if test not in failing]
    return Racer(worker.name, work, code, files, failing, own_failing, passing if files else set())


def _crossed(job: Job, coder: Racer, tester: Racer) -> Cell:
    results = job.tests.on(
        job.code.edit(coder.code, tester.files), f"{tester.name}'s tests on {coder.name}"
    )
    failed = len(
        tester.own_passing
        if WHOLE in results.failed
        else tester.own_passing & results.failed.keys()
    )
    passed = len(
        tester.own_passing.intersection(
            results.passed if results.failed else [*results.passed, WHOLE]
        )
    )
    return Cell(
        coder.name, tester.name, passed, failed, max(0, len(tester.own_passing) - passed - failed)
    )


def _judged(job: Job, tied: list[Racer]) -> tuple[Racer, str, str]:
    """The order is that of the trees' hashes, which says nothing of the authors."""
    distinct = {racer.work.tree: racer for racer in reversed(tied)}
    if len(distinct) == 1:
        return tied[0], "order, as the leaders' code is identical", ""
    lettered = {
        letter: distinct[tree]
        for letter, tree in zip(string.ascii_uppercase, sorted(distinct), strict=False)
    }
    patches = {
        letter: job.code.shown(job.tree, racer.work.tree) for letter, racer in lettered.items()
    }
    brief = Brief(
        "judge",
        "judge",
        staff.choice(job.config, job.options, "judge"),
        {"patches": patches},
        effort="high",
    )
    schema = json_answers.object_schema(
        reason={"type": "string"}, winner={"type": "string", "enum": list(lettered)}
    )
    answer = agents.decide(job, "judge", brief, schema)
    return lettered[answer["winner"]], "a judge who was not told the authors", answer["reason"]


def _account(job: Job, ranking: Ranking, absent: list[Json]) -> Json:
    own = [
        Cell(r.name, r.name, len(r.own_passing), len(r.own_failing))
        for r in ranking.racers
        if r.files
    ]
    return {
        "base_tree": job.tree,
        "winner": ranking.racers[0].name,
        "decided_by": ranking.decided_by,
        "reason": ranking.reason,
        "racers": [_shown(job, racer, rank) for rank, racer in enumerate(ranking.racers, 1)]
        + absent,
        "matrix": [cell._asdict() for cell in (*own, *ranking.crossed)],
    }


def _shown(job: Job, racer: Racer, rank: int) -> Json:
    return {
        "name": racer.name,
        "provider": racer.work.provider,
        "rank": rank,
        "status": "failed" if racer.failing or racer.own_failing else "passed",
        "tree": racer.work.tree,
        "files": job.code.changed(job.tree, racer.work.tree),
        "failing": racer.failing,
        "own_failing": racer.own_failing,
        "answer": racer.work.answer,
    }


def _absent(worker: Worker, has_answered: bool) -> Json:
    status = "changed nothing" if has_answered else "gave no result"
    nothing: Json = {
        "rank": None,
        "tree": None,
        "files": [],
        "failing": [],
        "own_failing": [],
        "answer": "",
    }
    return {"name": worker.name, "provider": worker.provider, "status": status, **nothing}
