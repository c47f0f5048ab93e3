import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ro import files, project
from ro.cli import output
from ro.cli.options import Json
from ro.cli.run_options import RunId
from ro.errors import FAILED, OK, RoError
from ro.runs import lifecycle, records
from ro.runs.caller import Caller


def command(
    run_id: RunId = None,
    target: Annotated[
        str | None, Option("--output", metavar="FILE", help="Write it here; - prints it.")
    ] = None,
    browse: Annotated[bool, Option("--open", help="Open it in your browser.")] = False,
    everything: Annotated[
        bool, Option("--all", help="The project's runs, usage and open findings.")
    ] = False,
    json: Json = False,
) -> int:
    """Write one HTML page about a run, which works offline, and print its path.

    Example: ro report --open
    """
    from ro.report import project as project_page
    from ro.report import run as run_page
    from ro.report import saving

    if everything and run_id is not None:
        raise RoError("--all is about the whole project. Give either an id or --all.")
    if target == "":
        raise RoError("--output is empty. Name a file, or - to print the page.")
    if target == "-" and browse:
        raise RoError("--open needs a file, and `--output -` writes none.")
    lifecycle.reap_dead_runs()
    root = project.find_root()
    record = (
        None
        if everything
        else records.find(root, Caller.from_environment(), run_id, records.ANY_RUN)
    )
    html = run_page.html(record) if record else project_page.html(root)
    about = {"id": record and record.id}
    if target == "-":
        if json:
            output.show_json(about | {"path": None, "html": html})
        else:
            sys.stdout.buffer.write(html.encode())  # UTF-8, as the page says, in any locale
        return OK
    name = record.id if record else f"project-{files.key_for(root)}"
    path = (
        saving.to(Path(os.path.expanduser(target)).absolute(), html)
        if target
        else saving.privately(name, html)
    )
    output.result(json, about | {"path": str(path)}, str(path))
    return _open(path) if browse else OK


def _open(path: Path) -> int:
    import webbrowser

    os.dup2(
        sys.stderr.fileno(), sys.stdout.fileno()
    )  # what a browser prints is no part of the result
    if webbrowser.open(path.as_uri()):
        return OK
    output.say(
        "ro: The page is written, but no browser could be started. Open it yourself, or set BROWSER."
    )
    return FAILED
