from typing import Annotated

import typer

from ro.cli import output
from ro.cli.options import Json, new_app
from ro.config import file, keys
from ro.config.layers import Config
from ro.errors import RoError
from ro.workspace import project

GROUP = "Set-up"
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
    values = {key: config.lookup(setting) for key, setting in keys.every().items()}
    rows = [(key, written(found.value), found.origin) for key, found in values.items()]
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


def written(value: object) -> str:
    """A value as one would write it in the file."""
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "-"
    if isinstance(value, float):
        return f"{value / 60:g}m" if value % 60 == 0 else f"{value:g}s"
    return str(value).lower() if isinstance(value, bool) else str(value) or "-"


def _edit(key: str, value: str | None, in_project: bool, json: bool) -> None:
    from ro.config import trust
    from ro.runs import chat

    root, setting = project.find_root(), file.find(key)
    path = file.project_file(root) if in_project else file.user_file()
    if in_project and value is not None:
        parsed = file.parsed(setting, value, "ro config set").value
        if setting.trustable and (chat.depth() or chat.current()):
            output.say(
                "An agent cannot grant trust. If this value needs it, run `ro trust` in your own terminal."
            )
        elif setting.trustable:  # the user typed it, so it needs no second yes
            trust.record(root, [trust.value_item(setting.key, parsed)], granted=True)
        elif not setting.narrows(parsed, Config(root).users(setting).value):
            raise RoError(
                f"A project cannot widen `{setting.key}`. Leave out --project to set it for yourself."
            )
    file.edit(path, setting.key, value)
    done = f"{setting.key} is {'unset' if value is None else value} in {path}"
    output.result(json, {"key": setting.key, "value": value, "file": str(path)}, done)
