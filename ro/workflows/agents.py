"""Gives an agent one piece of work, in a copy of its own and as a recorded step."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from ro import templates
from ro.codec import Json
from ro.config.settings import ACCESS, MODEL, WORKER_TIMEOUT
from ro.content import library
from ro.errors import FAILED, UNAVAILABLE, RoError
from ro.providers.protocol import Call, Reply
from ro.review import read_only
from ro.runs import fallback, json_answers
from ro.snapshots.copies import CopyHarvest, ProjectCopy
from ro.tasks import prompt, runner
from ro.testing import caches
from ro.testing.copy_pool import ReadyCopy
from ro.testing.results import WHOLE_COMMAND
from ro.workflows import environment_claims, leftovers, masked_work, roles
from ro.workflows.code_spans import quote_names
from ro.workflows.context import WorkflowContext
from ro.workflows.options import ALLOW_OLD_FAILURES, EDIT_TESTS
from ro.workflows.result import CaughtEdit
from ro.workflows.state import AgentWork
from ro.workflows.worker_lists import Worker

T = TypeVar("T")

MAX_ANSWER = 100_000
MAX_DISPUTE = 2000
_DISPUTE_START = r"(?im)^\W{0,4}dispute +`?([a-z]\d+)[`*]*:[* ]*"


class Assignment(NamedTuple):
    """What an agent is asked, and under which conditions."""

    template: str  # prompts/flow_<template>.md
    role: str  # its text in agents/
    providers: Sequence[str]  # the preferred ones; any other allowed agent can take over
    values: Mapping[str, object] = {}  # for the template
    model: str = ""  # for the first provider only
    effort: str = ""
    # Makes the agent blind: it sees only these files, and gets no task, memory or history.
    is_visible: Callable[[str], bool] | None = None
    is_timed: bool = False  # it is one of several, and so under `worker_timeout`


class UnfinishedWork(NamedTuple):
    """What an agent had made when its step was interrupted."""

    step: str
    tree: str


def assign_to_worker(worker: Worker, template: str, values: Mapping[str, object]) -> Assignment:
    return Assignment(template, worker.role, [worker.provider], values, worker.model)


def ask_for_text(context: WorkflowContext, step: str, assignment: Assignment) -> str:
    """Return the answer of an agent that can only read the work so far."""

    def ask() -> str:
        with context.copies.borrow(context.work.tree) as ready:
            call = _build_call(context, assignment, ready.copy.path, "read", ready.copy.env)
            return _call_agent(context, assignment, call).answer[:MAX_ANSWER]

    return context.journal.record(step, context.work.tree, str, ask)


def ask_for_record(
    context: WorkflowContext,
    step: str,
    assignment: Assignment,
    schema: Json,
    record_type: type[T],
    check: Callable[[T], object] = lambda record: None,
) -> T:
    """Return an answer that fits the schema, and for which `check` raises no ValueError."""
    run = context.run

    def ask() -> T:
        providers = roles.order_for_call(run, assignment.providers)
        with read_only.open_masked_view(run.config, context.work.tree) as folder:
            call = _build_call(context, assignment, folder, "read")
            call = call._replace(schema=schema, isolated=True)
            try:
                return json_answers.ask_for_record(run, providers, call, record_type, check)
            except json_answers.UnusableAnswer as error:
                run.say(f"unusable answer: {error.fault}")
                message = f"`{step}` got no usable answer in two tries."
                raise RoError(message, UNAVAILABLE) from error

    return context.journal.record(step, context.work.tree, record_type, ask)


def build(context: WorkflowContext, step: str, assignment: Assignment, tree: str) -> AgentWork:
    """Return what a builder made of a tree, without its changes to frozen tests."""
    built = _edit_tree(context, step, assignment, tree, is_builder=True)
    leftovers.report_leftovers(context, step, built)
    changed = context.trees.changed_paths(tree, built.tree)
    reverts = {path: context.work.frozen[path] for path in changed if path in context.work.frozen}
    if reverts and not built.steering:  # the user's later words may overrule a frozen test
        context.log.add_caught_edit(
            CaughtEdit(step, built.provider, list(reverts), built.tree),
            f"{built.provider} changed the frozen {quote_names(reverts)}. That was taken back.",
        )
        built = built._replace(
            tree=context.trees.edit(built.tree, reverts), restored=tuple(reverts)
        )
        context.trees.pin(built.tree)
        context.side_work.set_pending(step, built.tree)
    is_repair = "verdict" in assignment.values
    if not environment_claims.check_claim(context, step, built, is_repair):
        return built
    if is_repair:
        return built._replace(has_new_environment=True)
    return build(context, f"{step}, resumed", assignment, built.tree)  # it may have stopped short


def write_tests(
    context: WorkflowContext, step: str, assignment: Assignment, tree: str
) -> AgentWork:
    """Return what a tester or an attacker made of a tree. `new_tests.take` picks what counts."""
    written = _edit_tree(context, step, assignment, tree, is_builder=False)
    context.log.add_checkers([written.provider])
    return written


def adopt_work(context: WorkflowContext, built: AgentWork) -> None:
    """Make a builder's work the work so far."""
    context.work.advance(built)
    context.side_work.drop_pending(built.tree)
    if built.withheld:
        context.log.mark_failed(
            f"The work on {quote_names(built.withheld)} needs a secret that was hidden, "
            "and is left out."
        )


def find_disputes(answer: str, known_ids: Collection[str]) -> dict[str, str]:
    """Return the findings or attacks that an agent says are wrong, with its reasons, by id."""
    parts = re.split(_DISPUTE_START, answer)[1:]  # evidence may go on for several lines
    disputes = zip(map(str.upper, parts[::2]), map(str.strip, parts[1::2]), strict=True)
    return {name: text[:MAX_DISPUTE] for name, text in disputes if text and name in known_ids}


def _edit_tree(
    context: WorkflowContext, step: str, assignment: Assignment, tree: str, is_builder: bool
) -> AgentWork:
    work = partial(_edit_in_copy, context, step, assignment, tree, is_builder)
    edited = context.journal.record(step, tree, AgentWork, work)
    if edited.withheld:
        names = quote_names(edited.withheld)
        context.log.note(f"Put back in `{step}`, for holding a placeholder for a secret: {names}.")
    context.side_work.set_pending(step, edited.tree)
    return edited


def _edit_in_copy(
    context: WorkflowContext, step: str, assignment: Assignment, tree: str, is_builder: bool
) -> AgentWork:
    """Let an agent edit a tree. If it is interrupted, the next to take this step gets its work."""
    earlier = context.journal.list_recorded(tree, UnfinishedWork)
    begun = next((each.tree for each in earlier if each.step == step), tree)
    with _open_copy(context, assignment, begun) as ready:
        copy = ready.copy
        call = _build_call(context, assignment, copy.path, context.run.config[ACCESS], copy.env)
        call = caches.add_to_call(call, ready.workspace)
        if begun != tree:
            call = _add_handover(call, context.trees.changed_paths(tree, begun))

        def list_changed_files() -> list[str]:
            so_far = _apply_own_changes(context, begun, copy, copy.capture().tree)
            return context.trees.changed_paths(tree, so_far)

        try:
            with context.run.collect_commands() as commands:
                reply = _call_agent(context, assignment, call, list_changed_files)
        except BaseException:
            harvest, _ = _harvest(context, begun, copy, call, commands)
            if harvest.tree != tree:
                _keep_unfinished(context, tree, UnfinishedWork(step, harvest.tree))
            raise

        for denial in reply.denials:
            context.run.say(f"Denied: {denial}")
        harvest, withheld = _harvest(context, begun, copy, call, commands)
        edited = AgentWork(
            harvest.tree,
            reply.provider,
            reply.answer[:MAX_ANSWER],
            withheld=withheld,
            steering=len(context.request.steering),
        )
        if is_builder:
            return edited._replace(leftovers=leftovers.save_leftovers(context, step, copy, harvest))
        leftovers.note_dropped_files(context, harvest)
        return edited


@contextmanager
def _open_copy(context: WorkflowContext, assignment: Assignment, tree: str) -> Iterator[ReadyCopy]:
    if assignment.is_visible:
        with context.copies.open_blind(tree, assignment.is_visible) as ready:
            ready.copy.reset(masked_work.mask_tree(context.trees.objects, tree))
            yield ready
    else:
        with context.copies.borrow(tree) as ready:
            if ready.failure and tree == context.start.tree:  # no agent's doing, nor its to mend
                raise RoError(ready.failure.describe(), FAILED)
            yield ready


def _keep_unfinished(context: WorkflowContext, given_tree: str, work: UnfinishedWork) -> None:
    name = f"{work.step}, left unfinished by {context.run.id}"
    context.journal.record(name, given_tree, UnfinishedWork, lambda: work)
    context.side_work.set_pending(work.step, work.tree)


def _build_call(
    context: WorkflowContext,
    assignment: Assignment,
    folder: Path,
    access: str,
    env: Mapping[str, str] = {},
) -> Call:
    render = partial(
        templates.render,
        f"prompts/flow_{assignment.template}.md",
        role=library.read_body("agents", assignment.role),
        command=context.tests.command,
        may_edit_tests=context.options[EDIT_TESTS],
        **assignment.values,
    )
    commands: tuple[str, ...] = ()
    if context.tests.is_users_command:  # any other never runs outside a sandbox
        commands = runner.trusted_commands(context.run.config, context.tests.command)
    call = Call("", folder, access=access, effort=assignment.effort, commands=commands, env=env)
    if assignment.is_visible:
        return call._replace(prompt=render(), isolated=True)
    work = context.work
    text = render(
        task=context.task,
        extra_folders=context.request.extra_folders,
        plan=work.plan,
        frozen=sorted(work.frozen),
        restored=work.restored,
        is_steered=bool(context.request.steering),
        old_failures=_list_old_failures(context),
        excuses_old=context.options[ALLOW_OLD_FAILURES],
        is_plan_approved=work.is_plan_approved,
        is_environment_sound=context.log.is_environment_sound,
    )
    background = context.load_background()
    whole_prompt = f"{prompt.join_parts(background.parts)}\n\n{text}"
    # Only to read: what is written outside a copy could be neither tested nor undone.
    readable = (*background.readable, *map(Path, context.request.extra_folders))
    return call._replace(prompt=whole_prompt, readable=readable, images=context.images)


def _list_old_failures(context: WorkflowContext) -> list[str]:
    if not context.tests.command:
        return []
    return [test for test in context.tests.run_baseline().failed if test != WHOLE_COMMAND]


def _add_handover(call: Call, changed: list[str]) -> Call:
    text = templates.render(
        "prompts/handover.md",
        prompt=call.prompt,
        provider="in an earlier run",
        changed=changed,
        said="",
    )
    return call._replace(prompt=text)


def _call_agent(
    context: WorkflowContext,
    assignment: Assignment,
    call: Call,
    changed_files: Callable[[], list[str]] = list,
) -> Reply:
    run = context.run
    if assignment.model:
        # As a setting, so that whoever takes over is not given another family's model.
        model_setting = MODEL[assignment.providers[0]]
        run = run.with_config(run.config.with_flag(model_setting, assignment.model))
    providers = roles.order_for_call(run, assignment.providers)
    if not assignment.is_timed:
        return fallback.call_with_fallback(run, providers, call, changed_files)
    # Choose again after the wait: the workers ahead may have met a limit or a failed login.
    with run.provider_slot(providers[0]):
        providers = roles.order_for_call(run, assignment.providers)
        return fallback.call_with_fallback(
            run, providers, call, changed_files, seconds_in_all=run.config[WORKER_TIMEOUT]
        )


def _harvest(
    context: WorkflowContext, begun: str, copy: ProjectCopy, call: Call, commands: list[str]
) -> tuple[CopyHarvest, list[str]]:
    """Return what the agent made of `begun`, and the files put back for holding a placeholder."""
    harvest = copy.harvest(context.run.take_edits_in(copy.path), commands)
    made = _apply_own_changes(context, begun, copy, harvest.tree)
    tree, withheld = masked_work.replace_placeholders(
        context.trees.objects, begun, made, call.prompt, context.task
    )
    context.trees.pin(tree)
    large_files = context.trees.edits_between(harvest.tree, harvest.with_large)
    return harvest._replace(tree=tree, with_large=context.trees.edit(tree, large_files)), withheld


def _apply_own_changes(
    context: WorkflowContext, begun: str, copy: ProjectCopy, captured: str
) -> str:
    """Return `begun` with the agent's changes alone, since its copy may have been masked."""
    if copy.tree == begun:
        return captured
    return context.trees.edit(begun, context.trees.edits_between(copy.tree, captured))
