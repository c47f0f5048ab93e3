"""Options that mean the same on every command."""

from typing import Annotated

from typer import Option, Typer

Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen; change nothing.")]


def new_app() -> Typer:
    # Plain help: rich would read brackets in it as markup, and is slow to import.
    return Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
