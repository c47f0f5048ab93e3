from ro.cli import output
from ro.cli.options import Json
from ro.memory import scaffold
from ro.workspace import project

GROUP = "Set-up"


def command(json: Json = False) -> None:
    """Create what this project lacks of AGENTS.md, CLAUDE.md and the two memory files.

    Example: ro init
    """
    root = project.find_root()
    created = scaffold.create_missing(root)
    done = f"Created {', '.join(created)} in {root}" if created else f"Nothing is missing in {root}"
    output.result(json, {"project_root": str(root), "created": created}, done)
    if name := scaffold.hiding_agents_file(root):
        line = "@../AGENTS.md" if "/" in name else "@AGENTS.md"
        output.say(
            f"Claude reads {name} in place of AGENTS.md. To give it both, add the line `{line}` to {name}."
        )
