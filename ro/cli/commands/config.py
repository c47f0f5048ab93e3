"""`ro config`."""

import shlex
from typing import Annotated

import typer

from ro import project
from ro.api import settings
from ro.cli import output
from ro.cli.options import Json, new_app
from ro.config.layers import Config
from ro.config.setting_types import Dollars
from ro.config.settings import all_settings
from ro.runs.caller import Caller

app = new_app()

Key = Annotated[str, typer.Argument(help="A key, as `ro config` lists them.")]
InProject = Annotated[bool, typer.Option("--project", help="In this project's .ro/config.yaml.")]


@app.callback(invoke_without_command=True)
def show(context: typer.Context, json: Json = False) -> None:
    """Show each setting's value and where it came from.

    Example: ro config set providers claude,codex
    """
    if context.invoked_subcommand:
        return
    config = Config(project.find_root())
    values = {key: config.lookup(setting) for key, setting in all_settings().items()}
    rows = [(key, format_value(found.value), found.origin) for key, found in values.items()]
    output.result(json, {key: found._asdict() for key, found in values.items()}, output.table(rows))
    for note in config.notes:
        output.say(note)


@app.command("set")
def set_value(key: Key, value: str, in_project: InProject = False, json: Json = False) -> None:
    """Set a value, keeping the file's comments.

    Example: ro config set --project verify "pytest -q"
    """
    _edit(key, value, in_project, json)


@app.command()
def unset(key: Key, in_project: InProject = False, json: Json = False) -> None:
    """Return a key to its default.

    Example: ro config unset model.codex
    """
    _edit(key, None, in_project, json)


def format_value(value: object) -> str:
    """Return a value as one would write it in the file."""
    if isinstance(value, tuple) and value and str(value[0]).startswith("-"):
        return shlex.join(value)  # a CLI's arguments
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "-"
    if value is None:
        return "none"
    if isinstance(value, Dollars):
        return f"{value:g}"
    if isinstance(value, float):
        return f"{value / 60:g}m" if value % 60 == 0 else f"{value:g}s"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) or "-"


def _edit(key: str, value: str | None, in_project: bool, json: bool) -> None:
    caller = Caller.from_environment()
    change = settings.change_setting(project.find_root(), caller, key, value, in_project)
    if change.awaits_trust:
        output.say(
            "An agent cannot grant trust. "
            "If this value needs it, run `ro trust` in your own terminal."
        )
    text = f"{change.key} is {'unset' if value is None else value} in {change.file}"
    output.result(json, {"key": change.key, "value": value, "file": str(change.file)}, text)
