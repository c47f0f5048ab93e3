"""A task split into parts, which workers build side by side. The parts are merged and tested one at a time."""

import graphlib
import threading
from dataclasses import dataclass, field
from functools import partial

from ro.config.setting_types import Setting
from ro.git import merge
from ro.providers.protocol import Json
from ro.runs import fallback, json_answers
from ro.testing import verdict
from ro.workflows import agents, crew, staff
from ro.workflows.agents import Brief, Work
from ro.workflows.crew import Worker
from ro.workflows.job import Halt, Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

WORKERS: Setting[tuple[Worker, ...]] = Setting(
    "workers", crew.ONE_OF_EACH, crew.parse, "Who is in the team."
)
OPTIONS = (WORKERS,)

MAX_PARTS = 8  # or one for each worker


@dataclass
class Part:
    number: int
    title: str
    instructions: str
    worker: str
    after: list[int]
    status: str = "not begun"
    provider: str | None = None
    tree: str | None = None
    conflicts: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"part {self.number}"


def outline(options: Options) -> Outline:
    who = ("planner", *(worker.name for worker in options[WORKERS]), "synthesizer")
    return Outline(who, 2 + 2 * max(MAX_PARTS, len(options[WORKERS])), writes=True, tests="needed")


def run(job: Job, options: Options) -> None:
    workers = {worker.name: worker for worker in options[WORKERS]}
    parts, hands = _split(job, workers), {name: threading.Lock() for name in workers}
    job.parts += parts

    def build(part: Part) -> Work:
        with hands[part.worker]:
            return _build(job, part, parts, workers[part.worker])

    for wave in _waves(parts):
        merged = {part.number for part in parts if part.status == "merged"}
        ready = [part for part in wave if merged.issuperset(part.after)]
        base, built = (
            job.tree,
            agents.side_by_side(job, {part.name: partial(build, part) for part in ready}),
        )
        _test_ahead(job, built)
        for part in ready:
            if work := built.get(part.name):
                part.status, part.provider, part.tree = "built", work.provider, work.tree
                _merge(job, part, base, work)
            else:
                part.status = "gave no result"
    if undone := [f"{part.number} ({part.status})" for part in parts if part.status != "merged"]:
        raise Halt(f"Parts of the task are not done: {', '.join(undone)}.")
    if job.tree == job.start:
        raise Halt("The team changed nothing.")


def _split(job: Job, workers: dict[str, Worker]) -> list[Part]:
    most, whole, text = max(MAX_PARTS, len(workers)), {"type": "integer"}, {"type": "string"}
    part = json_answers.object_schema(
        number=whole,
        title=text,
        instructions=text,
        worker=text | {"enum": list(workers)},
        after={"type": "array", "items": whole},
    )

    def parsed(answer: Json) -> list[Part]:
        parts = [Part(**fields) for fields in answer["parts"]]
        numbers = {part.number for part in parts}
        if not 0 < len(parts) <= most or len(numbers) < len(parts):
            raise ValueError(f"there must be 1 to {most} parts, each with a number of its own")
        if any(not numbers.issuperset(part.after) for part in parts):
            raise ValueError("`after` names a part that does not exist")
        _waves(parts)  # a cycle is a ValueError too
        return parts

    values = {"workers": list(workers.values()), "most": most}
    brief = Brief(
        "split", "planner", staff.choice(job.config, job.options, "planner"), values, effort="high"
    )
    schema = json_answers.object_schema(parts={"type": "array", "items": part})
    return parsed(agents.decide(job, "split", brief, schema, parsed))


def _waves(parts: list[Part]) -> list[list[Part]]:
    order, waves = graphlib.TopologicalSorter({part.number: part.after for part in parts}), []
    order.prepare()
    while ready := order.get_ready():
        waves.append([part for part in parts if part.number in ready])
        order.done(*ready)
    return waves


def _build(job: Job, part: Part, parts: list[Part], worker: Worker) -> Work:
    brief = Brief(
        "part",
        worker.role,
        worker.provider,
        {"part": part, "parts": parts},
        worker.model,
        timed=True,
    )
    try:
        return agents.build(job, part.name, brief, job.tree)
    except fallback.NoAnswer as failure:
        if not failure.out_of_time or job.run.seconds_left <= 0:
            raise
    # It stalled, which left no time for the usual handover.
    return agents.build(
        job, part.name, brief._replace(provider=staff.other(worker.provider), model=""), job.tree
    )


def _test_ahead(job: Job, built: dict[str, Work]) -> None:
    """Most merges are clean and pass, so the trees that they will give can all be tested at once."""
    tree, ahead = job.tree, {}
    for name, work in built.items():
        tree, conflicts = merge.merge_trees(job.run.root, job.tree, tree, work.tree)
        if conflicts:
            break
        ahead[name] = tree
    job.run.parallel([partial(job.tests.on, tree, f"with {name}") for name, tree in ahead.items()])


def _merge(job: Job, part: Part, base: str, work: Work) -> None:
    """A part stays out, as a patch, if it cannot be merged without markers or new failures."""
    earlier = set(verdict.of(job, job.tree, f"before {part.name}").new)
    tree, conflicts = merge.merge_trees(
        job.run.root, base, job.tree, work.tree, ("the team's work", part.name)
    )
    part.conflicts = conflicts
    found = None if conflicts else verdict.of(job, tree, f"with {part.name}")
    mended = None
    if not found or not earlier.issuperset(found.new):
        values = {"part": part, "conflicts": conflicts, "verdict": found}
        brief = Brief(
            "conflict", "builder", staff.choice(job.config, job.options, "synthesizer"), values
        )
        mended = agents.build(job, f"merge {part.name}", brief, tree)
        entries = job.code.entries(mended.tree)
        has_markers = any(
            b"<<<<<<< the team's work" in job.code.read(entries.get(path)) for path in conflicts
        )
        if has_markers or not earlier.issuperset(
            verdict.of(job, mended.tree, f"with {part.name}, mended").new
        ):
            job.rivals[part.name.replace(" ", "-")] = work.tree
            part.status = "left in conflict" if has_markers else "fails tests"
            return
    agents.adopt(job, work._replace(tree=tree))
    if mended:
        agents.adopt(job, mended)
    part.status = "merged"
