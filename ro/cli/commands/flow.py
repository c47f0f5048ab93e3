from typing import Annotated, Any, cast

from typer import Argument
from typer.core import TyperGroup

from ro import project
from ro.cli import output, run_options
from ro.cli.arguments import Command
from ro.cli.options import Json, build_command, new_app
from ro.cli.run_options import Effort, Model, ModelOptions, Provider, RunId
from ro.errors import OK, USAGE, RoError

app = new_app()

Name = Annotated[str, Argument(metavar="NAME", help="As in `ro flow list`.")]
Which = Annotated[
    list[str] | None, Argument(metavar="[ID] [NAME]", help="By default the latest run's result.")
]


@app.callback()
def flow() -> None:
    """List, show and run workflows, and use the patches that they kept.

    Example: ro flow show forge
    """


@app.command("list")
def list_(json: Json = False) -> int:
    """List the built-in workflows, yours and the project's.

    Example: ro flow list
    """
    from ro.cli import flow_starting
    from ro.workflows import flow

    found, exit_code = [], OK
    for source in flow.sources(project.find_root()).values():
        try:
            found.append(flow.load(*source))
        except RoError as error:
            output.say(f"ro: {error}")
            exit_code = USAGE
    rows = [(one.name, one.origin, one.description) for one in found]
    output.result(json, list(map(flow_starting.summary, found)), output.table(rows))
    return exit_code


@app.command()
def show(name: Name, provider: Provider = None, json: Json = False) -> None:
    """Show a workflow's steps, who does each, and its file.

    Example: ro flow show race
    """
    from ro.cli import flow_starting
    from ro.workflows import flow

    config = run_options.configure(ModelOptions(provider))
    value, text = flow_starting.described(flow.find(name, config.root), config)
    output.result(json, value, f"{text}\nFile: {value['path']}")


class FlowGroup(TyperGroup):
    """`ro flow run`, whose subcommands are the workflows of ro, the user and the project."""

    def get_command(self, ctx: Any, cmd_name: str) -> Command | None:
        from ro.cli import flow_command

        if not flow_command.exists(cmd_name):
            return None
        if cmd_name not in self.commands:
            self.add_command(build_command(cmd_name, flow_command.for_name(cmd_name)))
        return cast(Command, self.commands[cmd_name])

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        from ro.workflows import flow

        if not self.get_command(ctx, args[0]):
            flow.find(args[0], project.find_root())  # raises the error that lists the workflows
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
def diff(words: Which = None, json: Json = False) -> None:
    """Show a patch that a workflow kept.

    Example: ro flow diff codex-1
    """
    from ro.cli import flow_patches

    patch = flow_patches.find(words or [])[1]
    text = flow_patches.text(patch)
    output.result(json, patch | {"diff": text}, text.removesuffix("\n"))


@app.command()
def apply(words: Which = None, json: Json = False) -> int:
    """Apply a patch that a workflow kept, on top of your later edits. `ro undo` takes it back.

    Example: ro flow apply codex-1
    """
    from ro.cli import flow_patches

    return flow_patches.apply(*flow_patches.find(words or []), json)


@app.command()
def merge(
    run_id: RunId = None,
    provider: Provider = None,
    model: Model = None,
    effort: Effort = None,
    json: Json = False,
) -> int:
    """Merge the best of a race's other racers into its winner; then test, review and apply that.

    Example: ro flow merge
    """
    from ro.cli import flow_patches

    return flow_patches.merge(flow_patches.run(run_id), json, ModelOptions(provider, model, effort))
