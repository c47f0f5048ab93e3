"""Giving an agent one piece of work in a copy of its own, as a recorded step."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from ro import templates
from ro.config.settings import ACCESS, MODEL, WORKER_TIMEOUT
from ro.content import library
from ro.errors import FAILED, UNAVAILABLE, RoError
from ro.git.trees import TreeEntry
from ro.process import clock
from ro.providers.protocol import Call, Json, Outcome, Reply
from ro.runs import fallback
from ro.snapshots.copies import CopyHarvest, ProjectCopy
from ro.tasks import prompt, runner
from ro.testing import guard, verdict
from ro.workflows import leftovers, masked_work, staff
from ro.workflows.job import Job
from ro.workflows.leftovers import Leftovers
from ro.workflows.options import EDIT_TESTS

T = TypeVar("T")

MAX_ANSWER = 100_000


class Brief(NamedTuple):
    """What an agent is asked, and under which conditions."""

    template: str  # prompts/flow_<template>.md
    role: str  # its text in agents/
    provider: str  # the first choice
    values: Mapping[str, object] = {}
    model: str = ""  # for that provider only
    effort: str = ""
    blind: Callable[[str], bool] | None = (
        None  # it gets no task, memory or history, and sees only these files
    )
    timed: bool = False  # one of several, and so under `worker_timeout`


class Work(NamedTuple):
    tree: str
    provider: str
    answer: str
    restored: list[str]
    left: Leftovers | None = None
    withheld: Sequence[str] = ()  # files that were put back, as it wrote a placeholder into them


def read(job: Job, name: str, brief: Brief) -> str:
    """The answer of an agent that can only read."""

    def ask() -> str:
        with job.copies.holding(job.tree) as copy:
            return _ask(job, brief, _call(job, brief, copy.path, "read", copy.env)).answer[
                :MAX_ANSWER
            ]

    return job.step(name, job.tree, ask)


def decide(
    job: Job, name: str, brief: Brief, schema: Json, check: Callable[[Json], object] = bool
) -> Json:
    """An answer that fits the schema and passes `check`, which raises ValueError. It gets one repair."""
    import fastjsonschema

    def ask() -> Json:
        with masked_work.view(job.config, job.tree) as folder:
            call = first = _call(job, brief, folder, "read")._replace(schema=schema, isolated=True)
            for _ in range(2):
                reply = _ask(job, brief, call)
                try:
                    answer: Json = fastjsonschema.validate(schema, json.loads(reply.answer))
                    check(answer)
                except (ValueError, RecursionError) as fault:
                    job.run.say(f"unusable answer: {fault}")
                    values = {
                        "prompt": first.prompt,
                        "answer": reply.answer[:MAX_ANSWER],
                        "fault": str(fault),
                    }
                    call = first._replace(
                        prompt=templates.render("prompts/flow_again.md", **values)
                    )
                else:
                    return answer
        raise RoError(f"`{name}` got no usable answer in two tries.", UNAVAILABLE)

    return job.step(name, job.tree, ask)


def write(job: Job, name: str, brief: Brief, tree: str, is_builder: bool = False) -> Work:
    """What an agent made of this tree. If it is interrupted, `ro resume` hands on what it had."""
    unfinished = f"{name}, left unfinished"

    def work() -> Work:
        begun = job.recall(unfinished, tree) or tree
        with (
            job.copies.blind(begun, brief.blind)
            if brief.blind
            else job.copies.holding(begun) as copy
        ):
            if brief.blind:
                copy.reset(masked_work.masked(job.run.root, begun))
            call = _call(job, brief, copy.path, job.config[ACCESS], copy.env)
            if begun != tree:
                values = {
                    "provider": "in an earlier run",
                    "changed": job.code.changed(tree, begun),
                    "said": "",
                }
                call = call._replace(
                    prompt=templates.render("prompts/handover.md", prompt=call.prompt, **values)
                )
            try:
                with job.run.collect_commands() as said:
                    reply = _ask(
                        job,
                        brief,
                        call,
                        lambda: job.code.changed(
                            tree, _onto(job, begun, copy, copy.capture().tree)
                        ),
                    )
            except BaseException:
                if (left := _harvest(job, begun, copy, call, said)[0].tree) != tree:
                    job.step(f"{unfinished} by {job.run.id}", tree, lambda: left)
                    job.loose[name] = left
                raise
            for denial in reply.denials:
                job.run.say(f"Denied: {denial}")
            harvest, withheld = _harvest(job, begun, copy, call, said)
            kept = leftovers.keep(job, name, copy, harvest) if is_builder else None
            if not is_builder and (
                lost := job.code.changed(harvest.tree, harvest.with_large) + harvest.stranded
            ):
                job.note(
                    f"Too large or unreadable, and so not part of the work: {verdict.named(lost)}"
                )
            return Work(harvest.tree, reply.provider, reply.answer[:MAX_ANSWER], [], kept, withheld)

    done = Work(*job.step(name, tree, work))
    if done.withheld:
        job.note(
            f"Put back in `{name}`, for holding a placeholder for a secret: {verdict.named(list(done.withheld))}."
        )
    job.loose[name] = done.tree
    return done


def build(job: Job, name: str, brief: Brief, tree: str) -> Work:
    """The same for a builder, whose changes to the tests that judge it are taken back."""
    done = write(job, name, brief, tree, is_builder=True)
    if done.left:
        leftovers.announce(job, name, done.tree, Leftovers(*done.left))
    honest, restored = guard.honest(job, tree, done.tree)
    if restored:
        job.code.keep(honest)
        job.note(
            f"Caught in `{name}`: {done.provider} changed {verdict.named(restored)}. The originals were put back."
        )
        job.caught.append(
            {"step": name, "provider": done.provider, "files": restored, "tree": done.tree}
        )
    job.loose[name] = honest
    return done._replace(tree=honest, restored=restored)


def only_tests(job: Job, name: str, done: Work) -> dict[str, TreeEntry]:
    """The test files that an agent added to the work so far. Whatever else it did is dropped."""
    job.checkers.add(done.provider)
    files, others = guard.added_tests(job, job.tree, done.tree)
    if others:
        job.note(
            f"Caught in `{name}`: {done.provider} may only add tests. Dropped: {verdict.named(others)}."
        )
        job.caught.append(
            {"step": name, "provider": done.provider, "files": others, "tree": done.tree}
        )
    return files


def adopt(job: Job, done: Work) -> None:
    """Make this the work so far."""
    if changed := job.code.changed(job.tree, done.tree):
        job.authors.setdefault(done.provider, set()).update(changed)
        job.has_only_stubs = False
    if done.withheld:
        job.problems.append(
            f"The work on {verdict.named(list(done.withheld))} needs a secret that was hidden, and is left out."
        )
    job.tree, job.restored, job.last_words = done.tree, done.restored, done.answer
    job.loose = {name: tree for name, tree in job.loose.items() if tree != done.tree}


def disputes(done: Work, known: Collection[str]) -> dict[str, str]:
    """What an agent says is wrong, by id, with its reason. Saying so settles nothing."""
    found = re.findall(r"(?im)^\W{0,4}dispute +`?([a-z]\d+)[`*]*:[* ]*(\S.{0,2000})", done.answer)
    return {name.upper(): reason for name, reason in found if name.upper() in known}


def side_by_side(job: Job, works: Mapping[str, Callable[[], T]]) -> dict[str, T]:
    """The results by name, less those of agents that stalled or broke down.

    If the providers or the whole run's time are out, that is raised, so that `ro resume` can do the rest.
    """

    def tolerantly(name: str) -> T | None:
        if not (cause := job.recall(f"{name}, lost", job.tree)):
            try:
                return works[name]()
            except fallback.NoAnswer as failure:
                own = [
                    r
                    for r in failure.replies
                    if r.outcome in (Outcome.TIMEOUT, Outcome.ERROR, Outcome.CONTEXT)
                ]
                if not own or job.run.seconds_left <= 0:
                    raise
                lost[name] = failure
                cause = own[0].message
        job.note(f"`{name}` gave no result: {cause}")
        return None

    lost: dict[str, fallback.NoAnswer] = {}
    results = job.run.parallel([partial(tolerantly, name) for name in works])
    if lost and len(lost) == len(works):
        if all(failure.out_of_time for failure in lost.values()):
            raise RoError(
                f"No worker finished in {job.config[WORKER_TIMEOUT]:g} s; --worker-timeout raises it.",
                FAILED,
            )
        raise next(failure for failure in lost.values() if not failure.out_of_time)
    for name, failure in lost.items():
        job.step(f"{name}, lost", job.tree, partial(str, failure.replies[0].message))
    return {name: result for name, result in zip(works, results, strict=True) if result is not None}


def _call(job: Job, brief: Brief, folder: Path, access: str, env: Mapping[str, str] = {}) -> Call:
    shared = {
        "role": library.read_body("agents", brief.role),
        "command": job.tests.command,
        "may_edit_tests": job.options[EDIT_TESTS],
    }
    commands = runner.trusted_commands(job.config, job.tests.command)
    call = Call("", folder, access=access, effort=brief.effort, commands=commands, env=env)
    if brief.blind:
        text = templates.render(f"prompts/flow_{brief.template}.md", **shared, **brief.values)
        return call._replace(prompt=text, isolated=True)
    shared |= {
        "task": job.task,
        "plan": job.plan,
        "frozen": sorted(job.frozen),
        "restored": job.restored,
    }
    text = templates.render(f"prompts/flow_{brief.template}.md", **shared, **brief.values)
    return call._replace(
        prompt=f"{prompt.join_parts(job.background.parts)}\n\n{text}",
        readable=job.background.readable,
    )


def _ask(job: Job, brief: Brief, call: Call, changed: Callable[[], list[str]] = list) -> Reply:
    # As a setting, so that whoever takes over is not given another family's model.
    run = (
        job.run.with_config(job.config.with_flag(MODEL[brief.provider], brief.model))
        if brief.model
        else job.run
    )
    # A worker's time starts when its turn does.
    with job.turns[staff.in_order(job, brief.provider)[0]] if brief.timed else nullcontext():
        if brief.timed:
            call = call._replace(deadline=clock.now() + job.config[WORKER_TIMEOUT])
        return fallback.call_with_fallback(run, staff.in_order(job, brief.provider), call, changed)


def _harvest(
    job: Job, begun: str, copy: ProjectCopy, call: Call, said: list[str]
) -> tuple[CopyHarvest, list[str]]:
    """What the agent made of `begun`, and the files that were put back since they held a placeholder."""
    commands = said
    harvest = copy.harvest(job.run.take_edits_in(copy.path), commands)
    made = _onto(job, begun, copy, harvest.tree)
    tree, withheld = masked_work.without_placeholders(
        job.run.root, begun, made, call.prompt, job.task
    )
    job.code.keep(tree)
    large = {path: new for path, _, new in job.code.differences(harvest.tree, harvest.with_large)}
    return harvest._replace(tree=tree, with_large=job.code.edit(tree, large)), withheld


def _onto(job: Job, begun: str, copy: ProjectCopy, captured: str) -> str:
    """The agent's changes alone, where its copy held a masked version of `begun`."""
    if copy.tree == begun:
        return captured
    return job.code.edit(
        begun, {path: new for path, _, new in job.code.differences(copy.tree, captured)}
    )
