"""`ro flow` and its subcommands."""

import string
from typing import Annotated, Any, cast

from typer import Argument
from typer.core import TyperGroup

from ro import codec, project
from ro.api import runs, workflows
from ro.cli import output, run_options
from ro.cli.arguments import Command
from ro.cli.commands import flow_run
from ro.cli.launch import Launch
from ro.cli.options import Json, build_command, expand_option_groups, new_app
from ro.cli.run_options import LaunchOptions, ModelOptions, Provider, RunId
from ro.cli.views.flows import format_preview
from ro.errors import OK, USAGE, RoError
from ro.runs import records
from ro.runs.caller import Caller
from ro.runs.records import RunRecord
from ro.runs.requests import KeptPatch
from ro.workflows import flow_files

app = new_app()

FlowName = Annotated[str, Argument(metavar="NAME", help="As in `ro flow list`.")]
PatchWords = Annotated[
    list[str] | None, Argument(metavar="[ID] [NAME]", help="By default the latest run's result.")
]


@app.callback()
def flow() -> None:
    """List, show and run workflows, and use the patches that they kept.

    Example: ro flow show forge
    """


@app.command("list")
def list_flows(json: Json = False) -> int:
    """List the built-in workflows, yours and the project's.

    Example: ro flow list
    """
    summaries, errors = workflows.list_flows(project.find_root())
    for error in errors:
        output.say(f"ro: {error}")
    rows = [(summary.name, summary.origin, summary.description) for summary in summaries]
    output.result(json, codec.encode(summaries), output.table(rows))
    return USAGE if errors else OK


@app.command()
def show(name: FlowName, provider: Provider = None, json: Json = False) -> None:
    """Show a workflow's steps, who does each, and its file.

    Example: ro flow show race
    """
    config = run_options.configure(ModelOptions(provider))
    preview, notes = workflows.preview(flow_files.find_flow(name, config.root), config)
    text = f"{format_preview(preview, notes)}\nFile: {preview.path}"
    output.result(json, codec.encode(preview), text)


class FlowGroup(TyperGroup):
    """`ro flow run`, whose subcommands are the workflows of ro, the user and the project."""

    def get_command(self, ctx: Any, cmd_name: str) -> Command | None:
        if cmd_name.lower() not in flow_files.find_sources(project.find_root()):
            return None
        if cmd_name not in self.commands:
            self.add_command(build_command(cmd_name, flow_run.build_flow_function(cmd_name)))
        return cast(Command, self.commands[cmd_name])

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args:
            ctx.fail("Missing argument 'NAME'.")
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if not self.get_command(ctx, args[0]):
            flow_files.find_flow(
                args[0], project.find_root()
            )  # raises the error that lists the flows
        return super().resolve_command(ctx, args)


app.add_typer(
    new_app(),
    name="run",
    cls=FlowGroup,
    subcommand_metavar="NAME",
    help="""Run a workflow. Its own options follow its name: see `ro flow run NAME --help`.

    Example: ro flow run forge --quick "add a rate limiter"
    """,
)


@app.command()
def diff(words: PatchWords = None, json: Json = False) -> None:
    """Show a patch that a workflow kept.

    Example: ro flow diff codex-1
    """
    _, patch = _find_patch(words or [])
    text = workflows.read_kept_patch(patch)
    output.result(json, codec.encode(patch) | {"diff": text}, text.removesuffix("\n"))


@app.command()
def apply(words: PatchWords = None, json: Json = False) -> Launch:
    """Apply a patch that a workflow kept, on top of your later edits. `ro undo` takes it back.

    Example: ro flow apply codex-1
    """
    record, patch = _find_patch(words or [])
    new_run = workflows.prepare_apply(record, patch)
    return Launch(new_run, Caller.from_environment(), LaunchOptions(json=json))


@app.command()
@expand_option_groups
def merge(models: ModelOptions, run_id: RunId = None, json: Json = False) -> Launch:
    """Merge the best of a race's other racers into its winner; then test, review and apply that.

    Example: ro flow merge
    """
    new_run = flow_run.prepare_merge(_find_run(run_id), models)
    return Launch(new_run, Caller.from_environment(), LaunchOptions(json=json))


def _find_patch(words: list[str]) -> tuple[RunRecord, KeptPatch]:
    """Return the run and the patch of `[ID] [NAME]`. An id is hexadecimal, and a name never is."""
    if len(words) > 2:
        raise RoError("Give a run's id and the name of one patch.")
    run_id = None
    if words and set(words[0]) <= set(string.hexdigits):
        run_id, *words = words
    record = _find_run(run_id)
    return record, workflows.find_patch(record, "".join(words))


def _find_run(run_id: str | None) -> RunRecord:
    return runs.find(project.find_root(), Caller.from_environment(), run_id, records.WITH_PATCHES)
