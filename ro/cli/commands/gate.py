"""`ro gate` and its subcommands."""

from pathlib import Path
from typing import Annotated

import typer

from ro import codec, paths, project, templates
from ro.cli import output
from ro.cli.options import Json, new_app
from ro.gate import control, messages, switch
from ro.gate.control import GateStatus
from ro.install import hook_checks
from ro.runs.caller import Caller

NO_TURN = 'No turn is under way here. To waive the next one, say "skip review" in its message.'

app = new_app()

Everywhere = Annotated[
    bool, typer.Option("--global", help="For every project that has no choice of its own.")
]


@app.callback(invoke_without_command=True)
def gate(context: typer.Context, json: Json = False) -> None:
    """Have the other model review what a chat changed, each time that its turn ends.

    Example: ro gate on
    """
    if not context.invoked_subcommand:
        status(json=json)


@app.command()
def on(everywhere: Everywhere = False, json: Json = False) -> None:
    """Turn the gate on, from the next message of each chat.

    Example: ro gate on --global
    """
    caller = Caller.from_environment()
    control.set_enabled(project.find_root(), caller, is_on=True, everywhere=everywhere)
    status(everywhere, json)


@app.command()
def off(everywhere: Everywhere = False, json: Json = False) -> None:
    """Turn the gate off.

    Example: ro gate off
    """
    caller = Caller.from_environment()
    control.set_enabled(project.find_root(), caller, is_on=False, everywhere=everywhere)
    status(everywhere, json)


@app.command()
def skip(json: Json = False) -> None:
    """Waive the review of the turn that is under way: this chat's, or from a terminal each in the
    project.

    Example: ro gate skip
    """
    chats = control.skip_turns(project.find_root(), Caller.from_environment())
    text = "\n".join(f"The turn of {chat} will not be reviewed." for chat in chats)
    output.result(json, {"skipped": chats}, text or NO_TURN)


@app.command()
def status(everywhere: Everywhere = False, json: Json = False) -> None:
    """Show whether the gate is on, whether each host will call it, and the latest skips.

    Example: ro gate status
    """
    root = project.find_root()
    found = control.read_status(root)
    checks = []
    if found.is_on or (everywhere and found.is_on_globally):
        checks = hook_checks.check_hooks(root)

    lines = _describe_switches(found, everywhere)
    for check in checks:
        lines.append(f"{check.name.removesuffix(' gate')}: {check.detail} {check.fix}".rstrip())
    for skipped in found.skips:
        when = templates.format_day_and_time(skipped.at)
        lines.append(f"Skipped {when} by {messages.describe_actor(skipped.by)}.")
    lines += found.notes
    value = {
        "enabled": found.is_on,
        "global": found.is_on_globally,
        "project_root": root,
        "set_for": found.set_for,
        "notes": found.notes,
        "hosts": checks,
        "skips": found.skips,
    }
    output.result(json, codec.encode(value), "\n".join(lines))


def _describe_switches(found: GateStatus, everywhere: bool) -> list[str]:
    if found.set_for == switch.EVERYWHERE:
        return [_describe_switch(found.is_on, "globally")]
    lines = []
    if everywhere:
        lines.append(_describe_switch(found.is_on_globally, "globally"))
    scope = f"for {paths.short(Path(found.set_for))}" if found.set_for else "by default"
    return [*lines, _describe_switch(found.is_on, scope)]


def _describe_switch(is_on: bool, scope: str) -> str:
    state = "on" if is_on else "off"
    return f"The gate is {state} {scope}."
