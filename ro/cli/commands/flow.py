from typing import Annotated

from typer import Argument, Context

from ro.cli import output, router, run_options
from ro.cli.options import Json, new_app
from ro.cli.run_options import Effort, Model, Provider, RunId
from ro.errors import OK, USAGE, RoError
from ro.workspace import project

GROUP = "Workflow"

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

    config = run_options.configure(provider)
    value, text = flow_starting.described(flow.find(name, config.root), config)
    output.result(json, value, f"{text}\nFile: {value['path']}")


@app.command(context_settings={"allow_extra_args": True, "allow_interspersed_args": False})
def run(context: Context, name: Name) -> int:
    """Run a workflow. Its own options, --json among them, follow its name: see `ro flow run NAME --help`.

    Example: ro flow run forge --quick "add a rate limiter"
    """
    from ro.cli import flow_command

    return router.run(router.Route(("flow", "run", name), flow_command.load(name), context.args))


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

    record = flow_patches.run(run_id)
    config = run_options.configure(
        provider, model, effort, root=record.project, inherited=record.request["flags"]
    )
    return flow_patches.merge(
        record._replace(request=record.request | {"flags": config.flags}), json
    )
