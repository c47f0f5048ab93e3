"""Lists, previews and prepares workflows, and the runs that apply or merge their patches."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import ecosystems, files, masking, project, trust
from ro.api import resume, usage
from ro.committing import commit
from ro.config.layers import Config, Flags
from ro.config.settings import ACCESS, ROLES, SETUP, VERIFY, WORKFLOW_MAX_CALLS
from ro.errors import RoError
from ro.review import target
from ro.review.result import ReviewResult
from ro.runs import provider_choice, typed_secrets
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import ApplyPatchRequest, FlowStep, KeptPatch, TaskRequest, WorkflowRequest
from ro.tasks import attachments, built_plan
from ro.workflows import flow_files, roles, worker_lists
from ro.workflows.flow_files import Flow
from ro.workflows.options import FOCUS, FlowOptions, WrittenOptions
from ro.workflows.result import read_workflow_result
from ro.workflows.step_kind import UseOfTests
from ro.workflows.steps import report, table
from ro.workflows.worker_lists import Worker

# What `ro flow merge` changes in a race's request, by the kind of step.
MERGE_OPTIONS = {"race": {"merge": True}, "report": {"apply": True}}


class FlowSummary(NamedTuple):
    """One entry of `ro flow list --json`."""

    name: str
    description: str
    argument_hint: str
    origin: str
    path: str


class RolePreview(NamedTuple):
    role: str  # or a worker's name
    provider: str


class StepPreview(NamedTuple):
    step: str
    options: WrittenOptions
    who: Sequence[RolePreview]
    most_calls: int


class FlowPreview(NamedTuple):
    """What a workflow would do. `--dry-run --json` and `ro flow show --json` print these fields."""

    name: str
    description: str
    argument_hint: str
    origin: str
    path: str
    options: WrittenOptions
    presets: Mapping[str, WrittenOptions]
    steps: Sequence[StepPreview]
    test_command: str
    most_calls: int
    max_calls: int
    cross_model: bool


class FlowExtras(NamedTuple):
    """The options that a workflow shares with a task, as they were typed."""

    commit: bool = False
    plan: str | None = None
    images: Sequence[str] = ()
    extra_folders: Sequence[str] = ()


class FlowInvocation(NamedTuple):
    """A flow with a command line's options in it, and what it is to work on."""

    flow: Flow
    words: Sequence[str]  # without the workers
    task: str = ""
    paths: Sequence[str] = ()
    extras: FlowExtras = FlowExtras()
    plan_text: str = ""


class UserDialog(NamedTuple):
    """How `prepare` reaches the user."""

    say: Callable[[str], None]
    confirm_spending: Callable[[str], bool]
    confirm_trust: Callable[[str], bool] | None  # None if nobody is there to ask
    confirms_plan: bool = False


def list_flows(root: Path) -> tuple[list[FlowSummary], list[RoError]]:
    """Return the workflows that a project can use, and the error of each file that is bad."""
    summaries = []
    errors = []
    for source in flow_files.find_sources(root).values():
        try:
            summaries.append(_summarize(flow_files.load_flow(source.path, source.origin)))
        except RoError as error:
            errors.append(error)
    return summaries, errors


def bind_arguments(
    flow: Flow,
    root: Path,
    words: list[str],
    given: WrittenOptions,
    read_task: Callable[[list[str]], str],
    extras: FlowExtras,
) -> FlowInvocation:
    """Check a command line's words and options against a flow.

    `read_task` joins words with any piped input, and is called only for a flow that takes a task.
    """
    given = dict(given)
    workers, other_words = worker_lists.split_from_words(words)
    if flow.workers_option_key and workers:
        given[flow.workers_option_key] = workers
        words = other_words
    if flow.argument == "focus" and words:
        given[FOCUS.key] = " ".join(words)
    _check_options(flow, given)

    flow = flow.with_options(given)._replace(commits=extras.commit)
    if extras.commit:
        _require_commit_possible(flow, root)
    extras = extras._replace(extra_folders=attachments.check_folders(extras.extra_folders, root))
    invocation = FlowInvocation(flow, words, extras=extras)
    if flow.argument == "path":
        return invocation._replace(paths=_resolve_paths(flow, root, words))
    if flow.argument == "focus":
        return invocation
    return _bind_task(invocation, root, read_task(words))


def _bind_task(invocation: FlowInvocation, root: Path, typed: str) -> FlowInvocation:
    """Add the task, with its images and its approved plan, which stands in for a planner's."""
    flow = invocation.flow
    words, images = attachments.check_all(typed, invocation.extras.images, root)
    task = built_plan.settle(root, TaskRequest(words, plan=invocation.extras.plan))
    if task.plan:
        flow = flow._replace(steps=[step for step in flow.steps if step.kind != "plan"])
    if not task.words:
        example = flow.example or f'ro flow run {flow.name} "add a --quiet flag"'
        raise RoError(f"There is no task. Give one, as in: {example}")
    return invocation._replace(
        flow=flow,
        task=task.words,
        extras=invocation.extras._replace(plan=task.plan, images=images),
        plan_text=masking.mask(built_plan.read_text(root, task)),
    )


def _require_commit_possible(flow: Flow, root: Path) -> None:
    commit.require_possible(root, is_read_only=not flow.writes)
    if not FlowOptions(flow.steps[-1].options)[report.APPLY]:
        raise RoError("--commit needs the work in the project. Add --apply.")


def preview(flow: Flow, config: Config) -> tuple[FlowPreview, list[str]]:
    """Return the steps, who does each and the most calls; and notes on that."""
    available = roles.list_available(config)
    is_cross_model = roles.spans_families(available)
    steps = []
    for step in flow.steps:
        outline = table.outline_step(step)
        who = [_preview_role(flow, config, each, is_cross_model) for each in outline.who]
        steps.append(StepPreview(step.kind, step.options, who, outline.most_calls))
    test_command = ""
    if flow.use_of_tests is not UseOfTests.UNUSED:
        test_command = config[VERIFY] or ecosystems.detect_test_command(config.root)
    found = FlowPreview(
        **_summarize(flow)._asdict(),
        options=flow.options,
        presets=flow.presets,
        steps=steps,
        test_command=test_command,
        most_calls=flow.most_calls,
        max_calls=config[WORKFLOW_MAX_CALLS],
        cross_model=is_cross_model,
    )
    if is_cross_model:
        return found, []
    return found, [f"Not cross-model: only {roles.name_family(available)} is available."]


def prepare(invocation: FlowInvocation, config: Config, dialog: UserDialog) -> NewRun:
    """Refuse whatever can be refused before anything is spent, and return the run to start."""
    flow = invocation.flow
    _require_allowed(flow, config)
    test_command = choose_test_command(flow.name, flow.use_of_tests, config, dialog)
    config = _allow_most_calls(flow, config, dialog)
    for warning in usage.warn_if_nearly_spent(config, roles.list_available(config)):
        dialog.say(warning)
    request = WorkflowRequest(
        flow.name,
        flow.steps,
        flow.options,
        invocation.task,
        invocation.paths,
        test_command,
        confirms_plan=dialog.confirms_plan,
        commit=invocation.extras.commit,
        images=invocation.extras.images,
        extra_folders=invocation.extras.extra_folders,
        plan=invocation.extras.plan,
        plan_text=invocation.plan_text,
    )
    subject = invocation.task or " ".join(invocation.words)
    title = f"{flow.name}: {subject}" if subject else flow.name
    return NewRun(title, request, config)


def find_patch(record: RunRecord, name: str) -> KeptPatch:
    """Return a run's patch or, without a name, its first: the workflow's result, if it has one."""
    patches = _list_patches(record)
    if not patches:
        raise RoError(
            f"Run {record.id} kept no patch. "
            f"If it was killed, `ro resume {record.id}` continues it."
        )
    for patch in patches:
        if name.strip().lower() in ("", patch.name):
            return patch
    known = ", ".join(patch.name for patch in patches)
    raise RoError(f"Run {record.id} has no patch `{name[:40]}`. Choose from: {known}.")


def read_kept_patch(patch: KeptPatch) -> str:
    path = Path(patch.file)
    if not path.exists():
        raise RoError("That patch is gone: old ones are cleared to save space.")
    return path.read_bytes().decode(errors="replace")


def list_patches_to_offer(record: RunRecord) -> Sequence[KeptPatch]:
    """Return the patches of a finished race that applied none, so that the user can choose."""
    result = read_workflow_result(record)
    if result and result.races and result.finished and not result.applied:
        return result.patches
    return ()


def prepare_apply(record: RunRecord, patch: KeptPatch) -> NewRun:
    request = ApplyPatchRequest(record.id, patch)
    return NewRun(f"apply {patch.name} of {record.id}", request, Config(record.project))


def prepare_merge(record: RunRecord, configure: Callable[[Flags], Config]) -> NewRun:
    """Prepare a rerun of a race with `--merge --apply`, which reuses its finished steps.

    `configure` adds the new command line to the flags that the race had.
    """
    if not _is_finished_race(record):
        raise RoError(f"Run {record.id} is not a finished race, so there is nothing to merge.")
    flags = resume.inherited_flags(record)
    request = typed_secrets.restore_request(record)
    assert isinstance(request, WorkflowRequest)
    steps = [
        FlowStep(step.kind, {**step.options, **MERGE_OPTIONS.get(step.kind, {})})
        for step in request.steps
    ]
    return NewRun(record.title, request._replace(steps=steps), configure(flags), record)


def _list_patches(record: RunRecord) -> Sequence[KeptPatch]:
    workflow = read_workflow_result(record)
    if workflow:
        return workflow.patches
    review = record.details_as(ReviewResult) if record.kind == "review" else None
    return review.follow_up.patches if review and review.follow_up else ()


def _is_finished_race(record: RunRecord) -> bool:
    if record.ended is None or not isinstance(record.request, WorkflowRequest):
        return False
    result = read_workflow_result(record)
    # Several builders race too, but `build` has no merge.
    has_race_step = any(step.kind == "race" for step in record.request.steps)
    return bool(result and result.races and has_race_step)


def _summarize(flow: Flow) -> FlowSummary:
    return FlowSummary(flow.name, flow.description, flow.hint, flow.origin, str(flow.path))


def _preview_role(
    flow: Flow, config: Config, who: str | Worker, is_cross_model: bool
) -> RolePreview:
    if isinstance(who, Worker):
        return RolePreview(who.name, roles.pick_available(config, [who.provider]))
    # With several workers, the reviewer depends on whose work is taken.
    if (
        who == "reviewer"
        and flow.workers_option_key
        and is_cross_model
        and not config.is_set(ROLES[who])
    ):
        return RolePreview(who, "the other family")
    preferred = roles.providers_for_role(config, FlowOptions(flow.options), who)
    return RolePreview(who, roles.pick_available(config, preferred))


def _check_options(flow: Flow, given: WrittenOptions) -> None:
    for option in flow.known_options:
        if option.key not in given:
            continue
        try:
            option.parse(given[option.key])
        except ValueError as error:
            raise RoError(f"--{option.key}: {error}.") from error


def _resolve_paths(flow: Flow, root: Path, words: list[str]) -> Sequence[str]:
    """Return the files and folders that the words name, from the project's root."""
    if not words:
        example = flow.example or f"ro flow run {flow.name} src/"
        raise RoError(f"Name a file or folder, as in: {example}")
    for word in words:
        if not os.path.exists(word) or not files.is_inside(Path(word), root):
            raise RoError(f"There is no file or folder `{word[:200]}` in the project.")
    return target.relative_paths(root, words) or ["."]


def _require_allowed(flow: Flow, config: Config) -> None:
    if flow.origin == "project" and not trust.files_trusted(config.root, trust.FLOW_FILES):
        raise RoError(
            f"{flow.path}: the project's workflows are not trusted. Run `ro trust` to allow them."
        )
    if config[ACCESS] == "read" and flow.writes:
        raise RoError(
            f"`{flow.name}` changes files, and `access` is read. "
            "See `ro config`, or add --access write."
        )
    config.command(SETUP)  # raises if the project's is not trusted
    provider_choice.require_usable_binaries(config)


def choose_test_command(name: str, use: UseOfTests, config: Config, dialog: UserDialog) -> str:
    """Return the configured test command, or else the detected one if the user trusts it."""
    if use is UseOfTests.UNUSED:
        return ""
    configured = config.command(VERIFY)
    if configured:
        return configured
    detected = ecosystems.detect_test_command(config.root)
    if _is_detected_command_trusted(config.root, detected, dialog):
        return detected
    advice = f"Confirm `{detected}` with `ro trust`, or give" if detected else "Give"
    # Only a project that has no tests may go untested.
    if use is UseOfTests.NEEDED or (detected and use is UseOfTests.WANTED):
        raise RoError(
            f"`{name}` is decided by tests, and there is no test command.\n"
            f"{advice} one with --verify."
        )
    if detected:
        dialog.say(f"No tests will be run. {advice} a test command with --verify.")
    return ""


def _is_detected_command_trusted(root: Path, command: str, dialog: UserDialog) -> bool:
    """Look up the user's answer, and ask for it if there is none yet."""
    item = project.make_test_trust_item(root)
    if not item:
        return False
    if dialog.confirm_trust and trust.lookup_answer(root, item) is None:
        is_granted = dialog.confirm_trust(f"Use `{command}` as this project's test command?")
        trust.record_answer(root, [item], is_granted)
    return trust.granted(root, item)


def _allow_most_calls(flow: Flow, config: Config, dialog: UserDialog) -> Config:
    """Raise `max_calls` to what the flow could take, if the user agrees."""
    most = flow.most_calls
    limit, origin = config.lookup(WORKFLOW_MAX_CALLS)
    # A limit on the command line is an answer already.
    if most <= limit or config.has_flag(WORKFLOW_MAX_CALLS):
        return config
    question = (
        f"`{flow.name}` could take {most} model calls, and `max_calls` is {limit} ({origin}). "
        f"Allow {most}?"
    )
    if not dialog.confirm_spending(question):
        raise RoError("Nothing was started. --max-calls N runs it with that limit.")
    return config.with_flag(WORKFLOW_MAX_CALLS, most)
