"""A flow file as a command. Its options are those of its steps."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from ro import project
from ro.cli import flow_starting, run_options
from ro.cli.options import DryRun, Json, Yes
from ro.cli.run_options import Access, Background, Effort, Model, Provider, Timeout, Verify, Wait
from ro.config.setting_types import Setting
from ro.config.settings import ACCESS, FAIL_ON, TIMEOUT, VERIFY, WORKER_TIMEOUT, WORKFLOW_MAX_CALLS
from ro.errors import RoError
from ro.escaping import escape_controls
from ro.workflows import flow as flows
from ro.workflows.flow import Flow
from ro.workflows.options import SECOND_NAMES

_SETTINGS: dict[Setting[Any], object] = {
    VERIFY: Verify,
    WORKFLOW_MAX_CALLS: Annotated[
        str | None, Option("--max-calls", metavar="N", help="For the whole run (default 30).")
    ],
    TIMEOUT: Timeout,
    WORKER_TIMEOUT: Annotated[
        str | None,
        Option(
            "--worker-timeout", metavar="TIME", help="For each of several agents (default 10m)."
        ),
    ],
    FAIL_ON: Annotated[
        str | None,
        Option("--fail-on", metavar="SEVERITY", help="The least that blocks (default high)."),
    ],
    ACCESS: Access,
}
_COMMON = {"provider": Provider, "model": Model, "effort": Effort}
_SWITCHES = {"background": Background, "wait": Wait, "dry_run": DryRun, "yes": Yes, "json": Json}


def exists(name: str) -> bool:
    return name.lower() in flows.sources(project.find_root())


def for_name(name: str) -> Callable[..., object]:
    return for_flow(flows.find(name, project.find_root()))


def for_flow(flow: Flow) -> Callable[..., object]:
    def command(words: list[str] | None, **values: Any) -> object:
        settings = {setting: values[_name(setting.key)] for setting in _SETTINGS}
        config = run_options.configure(
            run_options.ModelOptions(values["provider"], values["model"], values["effort"]),
            settings,
        )
        presets = [name for name in flow.presets if values[_name(f"preset {name}")]]
        if len(presets) > 1:
            raise RoError(f"--{presets[0]} and --{presets[1]} are both presets. Give one of them.")
        given = {
            key: value
            for option in flow.options
            if (value := values[_name(key := option.key)]) is not None
        }
        chosen = flow.overridden(flow.presets[presets[0]]) if presets else flow
        return flow_starting.start(
            chosen, words or [], given, config, **{name: values[name] for name in _SWITCHES}
        )

    types = {
        "words": Annotated[list[str] | None, Argument(metavar=flow.hint, show_default=False)],
        **{_name(f"preset {name}"): _preset(flow, name) for name in flow.presets},
        **{_name(option.key): _option(flow, option) for option in flow.options},
        **{_name(setting.key): annotation for setting, annotation in _SETTINGS.items()},
        **_COMMON,
        **_SWITCHES,
    }
    # Typer reads a command's options from its signature.
    kind = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(
            name, kind, default=False if name in _SWITCHES else None, annotation=annotation
        )
        for name, annotation in types.items()
    ]
    vars(command)["__signature__"], command.__annotations__ = inspect.Signature(parameters), types
    example = flow.example or f"ro flow run {flow.name} {flow.hint}"
    steps = ", ".join(step.kind for step in flow.steps)
    command.__doc__ = escape_controls(
        f"{flow.description}\n\nSteps: {steps}.\n\nExample: {example}"
    )
    return command


def _name(key: str) -> str:
    return "_".join(key.replace("-", " ").replace(".", " ").split())


def _preset(flow: Flow, name: str) -> object:
    help = escape_controls(f"Preset: {flow_starting.listed(flow.presets[name])}.")
    return Annotated[bool | None, Option(f"--{name}", help=help)]


def _option(flow: Flow, option: Setting[Any]) -> object:
    writings = [flow.written, *(step.written for step in flow.steps)]
    default = next(
        (written[option.key] for written in writings if option.key in written), option.default
    )
    if isinstance(default, bool):
        help = f"{option.doc} Default: {'yes' if default else 'no'}."
        return Annotated[
            bool | None, Option(f"--{option.key}/--no-{option.key}", help=help, show_default=False)
        ]
    names = [option.key, *(second for second, first in SECOND_NAMES.items() if first == option.key)]
    metavar = {int: "N", tuple: "SPEC"}.get(type(option.default), "TEXT")
    help = (
        f"{option.doc} Default: {default}."
        if default and not isinstance(default, tuple)
        else option.doc
    )
    return Annotated[
        str | None,
        Option(*(f"--{name}" for name in names), metavar=metavar, help=escape_controls(help)),
    ]
