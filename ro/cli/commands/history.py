from typing import Annotated

from typer import Argument, Option

from ro.cli import output
from ro.cli.options import Json
from ro.cli.views import summary
from ro.config.keys.providers import NAMES
from ro.errors import RoError
from ro.runs import history, lifecycle
from ro.workspace import project

GROUP = "Any run"
STATUSES = ("queued", "running", "succeeded", "failed", "cancelled")


def command(
    words: Annotated[
        list[str] | None, Argument(metavar="[WORDS]", help="Only runs with all these words.")
    ] = None,
    status: Annotated[
        str | None, Option("--status", metavar="STATUS", help=", ".join(STATUSES) + ".")
    ] = None,
    provider: Annotated[
        str | None, Option("--provider", metavar="NAME", help="Only runs that it worked on.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Of every project and chat.")] = False,
    limit: Annotated[
        int, Option("--limit", metavar="N", min=1, max=10**9, help="How many runs to list.")
    ] = 20,
    totals: Annotated[
        bool, Option("--totals", help="Only the tokens and cost of each provider.")
    ] = False,
    json: Json = False,
) -> None:
    """List past runs, with the tokens and cost of each provider.

    Example: ro history cache --status failed
    """
    for option, value, choices in (("--status", status, STATUSES), ("--provider", provider, NAMES)):
        if value not in (None, *choices):
            raise RoError(f"{option} `{value}` is not one of: {', '.join(choices)}.")
    lifecycle.reap_dead_runs()
    wanted = history.Filter(
        project.find_root(), everything, " ".join(words or ()), status, provider
    )
    spent = history.totals(wanted) if totals or not json else {}
    spending = output.table([(name, summary.spending(usage)) for name, usage in spent.items()])
    if totals:
        return output.result(
            json, {name: usage._asdict() for name, usage in spent.items()}, spending
        )
    runs, notes = history.runs(wanted, limit)
    for note in notes:
        output.say(note)
    return output.result(
        json, runs, f"{summary.listing(runs, everything)}\n\n{spending}".strip() or "No runs found."
    )
