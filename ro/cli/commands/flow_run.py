"""The command that runs a workflow, such as `ro race`. Its options come from the flow's file."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from ro import codec, project
from ro.api import workflows
from ro.api.workflows import FlowExtras, UserDialog
from ro.cli import launch, output, piped, run_options, trust_prompt
from ro.cli.launch import Launch
from ro.cli.options import DryRun, Yes, expand_option_groups
from ro.cli.run_options import (
    Access,
    LaunchOptions,
    MaxCost,
    ModelOptions,
    Timeout,
    Verify,
    WaitForReset,
)
from ro.cli.views.flows import format_options, format_preview
from ro.config.setting_types import Setting
from ro.config.settings import (
    ACCESS,
    FAIL_ON,
    MAX_COST,
    TIMEOUT,
    VERIFY,
    WAIT_FOR_RESET,
    WORKER_TIMEOUT,
    WORKFLOW_MAX_CALLS,
)
from ro.errors import OK, RoError
from ro.escaping import escape_controls
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.workflows import flow_files
from ro.workflows.flow_files import Flow
from ro.workflows.options import OPTION_ALIASES

MaxCalls = Annotated[
    str | None,
    Option(
        "--max-calls",
        metavar="N",
        help=f"The most model calls in the run (default {WORKFLOW_MAX_CALLS.default}).",
    ),
]
WorkerTimeout = Annotated[
    str | None,
    Option(
        "--worker-timeout",
        metavar="TIME",
        help="The time limit of each agent that works beside others.",
    ),
]
FailOn = Annotated[
    str | None,
    Option(
        "--fail-on",
        metavar="SEVERITY",
        help=f"The least severity that blocks (default {FAIL_ON.default}).",
    ),
]
Commit = Annotated[bool | None, Option("--commit", help="Commit the work if the run succeeds.")]
PlanId = Annotated[str | None, Option("--plan", metavar="ID", help="Build this approved plan.")]
ExtraFolders = Annotated[
    list[str] | None, Option("--add-dir", metavar="DIR", help="Let agents read another folder too.")
]


class FlowSettingOptions(NamedTuple):
    """The settings that every workflow takes on its command line."""

    verify: Verify = None
    max_calls: MaxCalls = None
    max_cost: MaxCost = None
    wait_for_reset: WaitForReset = None
    timeout: Timeout = None
    worker_timeout: WorkerTimeout = None
    fail_on: FailOn = None
    access: Access = None

    def as_settings(self) -> dict[Setting[Any], object]:
        return {
            VERIFY: self.verify,
            WORKFLOW_MAX_CALLS: self.max_calls,
            MAX_COST: self.max_cost,
            WAIT_FOR_RESET: self.wait_for_reset,
            TIMEOUT: self.timeout,
            WORKER_TIMEOUT: self.worker_timeout,
            FAIL_ON: self.fail_on,
            ACCESS: self.access,
        }


class CommonFlowOptions(NamedTuple):
    """The options that do not depend on the flow. `COMMON_FLAGS` has their names."""

    settings: FlowSettingOptions
    models: ModelOptions
    launch: LaunchOptions
    dry_run: DryRun = False
    yes: Yes = False


def build_flow_function(name: str) -> Callable[..., object]:
    """Return the function of the command that runs the workflow of this name."""
    flow = flow_files.find_flow(name, project.find_root())

    def command(common: CommonFlowOptions, **own: Any) -> Launch | int:
        return _start(flow, common, own["words"] or [], own)

    example = flow.example or f"ro flow run {flow.name} {flow.hint}"
    steps = ", ".join(step.kind for step in flow.steps)
    help_text = f"{flow.description}\n\nSteps: {steps}.\n\nExample: {example}"
    command.__doc__ = escape_controls(help_text)
    return expand_option_groups(command, _list_own_parameters(flow))


def prepare_merge(record: RunRecord, models: ModelOptions) -> NewRun:
    """Return the run that merges a race, with these options on top of those that it had."""
    return workflows.prepare_merge(
        record, lambda flags: run_options.configure(models, root=record.project, inherited=flags)
    )


def _start(
    flow: Flow, common: CommonFlowOptions, words: list[str], own: dict[str, Any]
) -> Launch | int:
    """Print the dry run, return the launch, or on a terminal do the run and offer its patches."""
    config = run_options.configure(common.models, common.settings.as_settings())
    flow = _apply_preset(flow, own)
    values = {option.key: own[_option_parameter(option)] for option in flow.known_options}
    given = {key: value for key, value in values.items() if value is not None}
    invocation = workflows.bind_arguments(
        flow, config.root, words, given, _read_task, _read_extras(own)
    )
    if common.dry_run:
        preview, notes = workflows.preview(invocation.flow, config)
        output.result(common.launch.json, codec.encode(preview), format_preview(preview, notes))
        return OK

    config = run_options.ask_for_trust(config)
    caller = Caller.from_environment()
    is_attended = caller.is_person and output.can_ask() and not common.launch.background
    dialog = UserDialog(
        say=output.say,
        confirm_spending=partial(output.confirm, yes=common.yes),
        confirm_trust=output.confirm if trust_prompt.can_ask(caller) else None,
        confirms_plan=is_attended and not common.yes,
    )
    new_run = workflows.prepare(invocation, config, dialog)
    if common.launch.background or common.launch.json or not output.can_ask():
        return Launch(new_run, caller, common.launch)
    record = launch.run_here(new_run, caller)
    return _offer_patches(record, caller, launch.present(record, as_json=False))


def _apply_preset(flow: Flow, own: dict[str, object]) -> Flow:
    chosen = [name for name in flow.presets if own[_preset_parameter(name)]]
    if len(chosen) > 1:
        raise RoError(f"--{chosen[0]} and --{chosen[1]} are both presets. Give one of them.")
    if chosen:
        return flow.with_options(flow.presets[chosen[0]])
    return flow


def _read_extras(own: dict[str, Any]) -> FlowExtras:
    return FlowExtras(
        commit=bool(own.get("commit")),
        plan=own.get("plan"),
        images=own.get("image") or (),
        extra_folders=own.get("add_dir") or (),
    )


def _read_task(words: list[str]) -> str:
    given = piped.read_with_words(words)
    return f"{given.typed}\n\n{given.piped}".strip()


def _offer_patches(record: RunRecord, caller: Caller, exit_code: int) -> int:
    """After a race, let the user apply, view or merge its patches. Return the last exit code."""
    patches = workflows.list_patches_to_offer(record)
    if not patches:
        return exit_code
    question = (
        f"\nPatches: {', '.join(patch.name for patch in patches)}\n"
        "(a)pply [NAME], (d)iff [NAME], (m)erge the best, or Enter to leave it:"
    )
    while answer := output.ask(question):
        verb, _, name = answer.lower().partition(" ")
        try:
            if "apply".startswith(verb):
                new_run = workflows.prepare_apply(record, workflows.find_patch(record, name))
                return Launch(new_run, caller)() or exit_code
            if "merge".startswith(verb):
                return Launch(prepare_merge(record, ModelOptions()), caller)()
            if "diff".startswith(verb):
                output.show(workflows.read_kept_patch(workflows.find_patch(record, name)))
        except RoError as error:
            output.say(str(error))
    return exit_code


def _list_own_parameters(flow: Flow) -> dict[str, object]:
    """Return the annotations of the command's argument, and of the flow's presets and options."""
    argument = Argument(metavar=flow.hint, show_default=False)
    parameters: dict[str, object] = {"words": Annotated[list[str] | None, argument]}
    for name, options in flow.presets.items():
        help_text = escape_controls(f"Preset: {format_options(options)}.")
        flag = Option(f"--{name}", help=help_text)
        parameters[_preset_parameter(name)] = Annotated[bool | None, flag]
    for option in flow.known_options:
        parameters[_option_parameter(option)] = _annotate_option(flow, option)
    extras: dict[str, object] = {"commit": Commit, "add-dir": ExtraFolders}
    if flow.argument == "task":
        extras |= {"plan": PlanId, "image": run_options.Images}
    for name, annotation in extras.items():
        if name not in flow.presets:  # a preset may have any of these names
            parameters[name.replace("-", "_")] = annotation
    return parameters


def _preset_parameter(name: str) -> str:
    return f"preset_{name}".replace("-", "_")


def _option_parameter(option: Setting[Any]) -> str:
    return option.key.replace("-", "_")


def _annotate_option(flow: Flow, option: Setting[Any]) -> object:
    default = flow.default_of(option)
    if isinstance(default, bool):
        help_text = f"{option.doc} Default: {'yes' if default else 'no'}."
        switch = Option(f"--{option.key}/--no-{option.key}", help=help_text, show_default=False)
        return Annotated[bool | None, switch]
    aliases = [alias for alias, key in OPTION_ALIASES.items() if key == option.key]
    flags = [f"--{name}" for name in (option.key, *aliases)]
    metavar = {int: "N", tuple: "SPEC"}.get(type(option.default), "TEXT")
    help_text = option.doc
    if default and not isinstance(default, tuple):
        help_text += f" Default: {default}."
    return Annotated[str | None, Option(*flags, metavar=metavar, help=escape_controls(help_text))]
