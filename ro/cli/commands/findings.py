import re
from typing import Annotated

import typer

from ro import project, store
from ro.cli import output
from ro.cli.options import Json, new_app
from ro.cli.views import findings as view
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.errors import RoError
from ro.review import ledger
from ro.review.result import Standing

IDS = re.compile(r"(?i)(F[0-9]+,?)+")
JOINERS = ("and", "&", "+", ",")
app = new_app()

Words = Annotated[
    list[str],
    typer.Argument(metavar="ID... REASON", help="Such as F3. The next reviewer reads why."),
]


@app.callback(invoke_without_command=True)
def show(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Closed findings too.")] = False,
    json: Json = False,
) -> None:
    """Show the open findings of this branch, and the totals of each round.

    Example: ro findings dismiss F3 "the caller holds the lock"
    """
    if context.invoked_subcommand:
        return
    config = Config(project.find_root())
    listed, sections = [], []
    for work in ledger.current(config.root):
        found = ledger.of(work.number)
        shown = [
            finding.as_json(config[FAIL_ON]) for finding in found if everything or finding.is_live
        ]
        listed += shown
        now = ledger.standings(found)
        sections.append(view.of_work(shown, _rounds(work.number, now), now))
    output.result(
        json,
        listed,
        "\n\n".join(sections) or "Nothing on this branch has been reviewed. Run: ro review",
    )


@app.command()
def dismiss(words: Words, json: Json = False) -> None:
    """Close a finding as wrong or not worth fixing. For people.

    Example: ro findings dismiss F3 F4 "the caller holds the lock"
    """
    _decide("dismiss", words, json)


@app.command()
def defer(words: Words, json: Json = False) -> None:
    """Keep a finding for later, without it blocking. For people.

    Example: ro findings defer F3 "after the release"
    """
    _decide("defer", words, json)


@app.command()
def dispute(words: Words, json: Json = False) -> None:
    """Ask the reviewer to withdraw a finding. It still counts until the next round does so.

    Example: ro findings dispute F3 "the list is never empty: see parse()"
    """
    _decide("dispute", words, json)


@app.command()
def reopen(words: Words, json: Json = False) -> None:
    """Make a finding open again.

    Example: ro findings reopen F3 "it does happen"
    """
    _decide("reopen", words, json)


def _rounds(work: int, now: dict[str, Standing]) -> list[ledger.Entry]:
    """Without the findings that another work has taken over."""
    return [
        entry._replace(
            standings={name: standing for name, standing in entry.standings.items() if name in now}
        )
        for entry in ledger.rounds(work)
    ]


def _decide(verb: str, words: list[str], json: bool) -> None:
    """For all the findings, or for none."""
    config = Config(project.find_root())
    ids, reason = _ids_and_reason(words)
    with store.transaction():
        unique = dict.fromkeys(ledger.get(config.root, finding_id).id for finding_id in ids)
        decided = [ledger.decide(config.root, finding_id, verb, reason) for finding_id in unique]
    advice = " The next `ro review` withdraws or upholds it." if verb == "dispute" else ""
    listed = [finding.as_json(config[FAIL_ON]) for finding in decided]
    text = "\n".join(f"{finding.id} is {finding.status}.{advice}" for finding in decided)
    output.result(json, listed if len(ids) > 1 else listed[0], text)


def _ids_and_reason(words: list[str]) -> tuple[list[str], str]:
    """A bare number is an id only among bare numbers, and not where it may begin an unquoted reason."""
    first, *rest = words
    are_numbers = first.isdecimal() and all(
        word.isdecimal() or word in JOINERS for word in rest[:-1]
    )
    count = 0
    for at, word in enumerate(rest):
        if IDS.fullmatch(word) or (are_numbers and word.isdecimal()):
            count = at + 1
        elif word not in JOINERS:
            break
    listed = [first, *(word for word in rest[:count] if word not in JOINERS)]
    _refuse_stray_id(rest[count:])
    return [part for word in listed for part in word.removesuffix(",").split(",")], " ".join(
        rest[count:]
    )


def _refuse_stray_id(reason: list[str]) -> None:
    """In an unquoted sentence, such as `same as F3`, an id is just a word. Beside a whole reason it is not."""
    is_quoted = any(" " in word for word in reason)
    for word in reason if is_quoted else reason[:2]:
        if IDS.fullmatch(word) or (is_quoted and word.isdecimal()):
            raise RoError(
                f"`{word}` could be a finding or part of the reason. Put the ids first, and quote the reason."
            )
