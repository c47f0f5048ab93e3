"""`ro init`."""

from ro import hosts, project
from ro.cli import output
from ro.cli.options import Json
from ro.memory import scaffold


def command(json: Json = False) -> None:
    """Create what this project lacks of AGENTS.md, CLAUDE.md and the two memory files.

    Example: ro init
    """
    root = project.find_root()
    created = scaffold.create_missing_files(root)
    done = f"Created {', '.join(created)} in {root}" if created else f"Nothing is missing in {root}"
    output.result(json, {"project_root": str(root), "created": created}, done)
    for host in hosts.HOSTS:
        if advice := host.advice_after_init(root):
            output.say(advice)
