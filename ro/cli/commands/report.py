"""`ro report`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ro import files, project
from ro.api import runs
from ro.cli import output
from ro.cli.options import Json
from ro.cli.run_options import RunId
from ro.errors import FAILED, OK, RoError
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
    # These are heavy, and the list of commands in `ro --help` loads this module.
    from ro.report import project_page, run_page, saving

    if everything and run_id is not None:
        raise RoError("--all is about the whole project. Give either an id or --all.")
    if target == "":
        raise RoError("--output is empty. Name a file, or - to print the page.")
    if target == "-" and browse:
        raise RoError("--open needs a file, and `--output -` writes none.")

    root = project.find_root()
    caller = Caller.from_environment()
    if everything:
        html = project_page.render(root, caller)
    else:
        record = runs.find(root, caller, run_id)
        run_id = record.id
        html = run_page.render(record)

    if target == "-":
        _print_page(run_id, html, json)
        return OK
    if target:
        path = Path(os.path.expanduser(target)).absolute()
        saving.save_as(path, html)
    else:
        path = saving.save_privately(run_id or f"project-{files.hash_path(root)}", html)
    output.result(json, {"id": run_id, "path": str(path)}, str(path))
    return _open_in_browser(path) if browse else OK


def _print_page(run_id: str | None, html: str, as_json: bool) -> None:
    if as_json:
        output.show_json({"id": run_id, "path": None, "html": html})
    else:
        sys.stdout.buffer.write(html.encode())  # UTF-8, as the page says, in any locale


def _open_in_browser(path: Path) -> int:
    import webbrowser

    # What a browser prints is no part of the result.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if webbrowser.open(path.as_uri()):
        return OK
    output.say(
        "ro: The page is written, but no browser could be started. "
        "Open it yourself, or set BROWSER."
    )
    return FAILED
