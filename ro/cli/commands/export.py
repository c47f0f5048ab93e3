"""`ro export`."""

from ro.cli import output
from ro.cli.options import Json
from ro.install import export


def command(json: Json = False) -> None:
    """Print the rules, skills and roles as one text that fits a Custom GPT's instructions.

    Example: ro export > instructions.md
    """
    exported = export.export_content()
    output.result(json, exported._asdict(), exported.text)
    if exported.summarised:
        names = ", ".join(exported.summarised)
        output.say(f"To fit {export.MAX_CHARACTERS:,} characters, one line stands for: {names}.")
