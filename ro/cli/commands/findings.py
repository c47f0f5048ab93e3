from typing import Annotated

import typer

from ro.cli import output
from ro.cli.options import Json, hand_down_json, new_app
from ro.cli.views import findings as view
from ro.config.keys.review import FAIL_ON
from ro.config.layers import Config
from ro.review import ledger
from ro.workspace import project

GROUP = "Review"
app = new_app()

Id = Annotated[str, typer.Argument(metavar="ID", help="Such as F3.")]
Reason = Annotated[list[str] | None, typer.Argument(metavar="REASON", help="The next reviewer reads it.")]


@app.callback(invoke_without_command=True)
def show(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Closed findings too.")] = False,
    json: Json = False,
) -> None:
    """Show the open findings of this branch, and the totals of each round.

    Example: ro findings dismiss F3 "the caller holds the lock"
    """
    hand_down_json(context, json)
    if context.invoked_subcommand:
        return
    config = Config(project.find_root())
    listed, sections = [], []
    for work in ledger.current(config.root):
        found = ledger.of(work.number)
        shown = [finding.as_json(config[FAIL_ON]) for finding in found if everything or finding.is_live]
        listed += shown
        sections.append(view.of_work(shown, ledger.rounds(work.number), ledger.standings(found)))
    output.result(json, listed, "\n\n".join(sections) or "Nothing on this branch has been reviewed. Run: ro review")


@app.command()
def dismiss(finding_id: Id, reason: Reason = None, json: Json = False) -> None:
    """Close a finding as wrong or not worth fixing. For people.

    Example: ro findings dismiss F3 "the caller holds the lock"
    """
    _decide(finding_id, "dismiss", reason, json)


@app.command()
def defer(finding_id: Id, reason: Reason = None, json: Json = False) -> None:
    """Keep a finding for later, without it blocking. For people.

    Example: ro findings defer F3 "after the release"
    """
    _decide(finding_id, "defer", reason, json)


@app.command()
def dispute(finding_id: Id, reason: Reason = None, json: Json = False) -> None:
    """Ask the reviewer to withdraw a finding. It still counts until the next round does so.

    Example: ro findings dispute F3 "the list is never empty: see parse()"
    """
    _decide(finding_id, "dispute", reason, json)


@app.command()
def reopen(finding_id: Id, reason: Reason = None, json: Json = False) -> None:
    """Make a finding open again.

    Example: ro findings reopen F3 "it does happen"
    """
    _decide(finding_id, "reopen", reason, json)


def _decide(finding_id: str, verb: str, reason: list[str] | None, json: bool) -> None:
    config = Config(project.find_root())
    finding = ledger.decide(config.root, finding_id, verb, " ".join(reason or ()))
    advice = " The next `ro review` withdraws or upholds it." if verb == "dispute" else ""
    output.result(json, finding.as_json(config[FAIL_ON]), f"{finding.id} is {finding.status}.{advice}")
