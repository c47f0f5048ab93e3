"""`ro history`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from ro import codec, project
from ro.cli import output
from ro.cli.options import Json
from ro.cli.views import summary
from ro.errors import RoError
from ro.predecessors import codex_os_history
from ro.providers import specs
from ro.runs import history, lifecycle
from ro.runs.caller import Caller
from ro.runs.history import HistoryFilter
from ro.runs.records import STATUSES

Words = Annotated[
    list[str] | None, Argument(metavar="[WORDS]", help="Only runs with all these words.")
]
Status = Annotated[
    str | None,
    Option(
        "--status", metavar="STATUS", help=f"Only runs with this status: {', '.join(STATUSES)}."
    ),
]
Worker = Annotated[
    str | None, Option("--provider", metavar="NAME", help="Only runs that this provider worked on.")
]
Everywhere = Annotated[bool, Option("--all", help="List the runs of every project and chat.")]
Limit = Annotated[
    int, Option("--limit", metavar="N", min=1, max=10**9, help="How many runs to list.")
]
Totals = Annotated[bool, Option("--totals", help="Only the tokens and cost of each provider.")]


def command(
    words: Words = None,
    status: Status = None,
    provider: Worker = None,
    everywhere: Everywhere = False,
    limit: Limit = 20,
    totals: Totals = False,
    json: Json = False,
) -> None:
    """List past runs, with the tokens and cost of each provider.

    Example: ro history cache --status failed
    """
    _require_choice("--status", status, STATUSES)
    _require_choice("--provider", provider, specs.NAMES)
    lifecycle.reap_dead_runs()
    root = project.find_root()
    wanted = HistoryFilter(words=" ".join(words or ()), status=status, provider=provider)
    if not everywhere:
        wanted = wanted._replace(project=root, chat=Caller.from_environment().chat)
    usage = history.usage_by_provider(wanted) if totals or not json else {}
    spending = output.table([(name, summary.format_usage(spent)) for name, spent in usage.items()])
    if totals:
        output.result(json, codec.encode(usage), spending)
        return
    found = codex_os_history.search_both(root, wanted, limit)
    for note in found.notes:
        output.say(note)
    if json:
        output.show_json([run.as_json() for run in found.runs])
    else:
        listing = summary.list_runs(found.runs, with_project=everywhere)
        output.show(f"{listing}\n\n{spending}".strip() or "No runs found.")


def _require_choice(option: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise RoError(f"{option} `{value}` is not one of: {', '.join(choices)}.")
