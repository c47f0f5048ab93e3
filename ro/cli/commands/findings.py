"""`ro findings` and its subcommands."""

import re
from typing import Annotated, NamedTuple

import typer

from ro import codec, project
from ro.api import findings
from ro.cli import output
from ro.cli.options import Json, new_app
from ro.cli.views import findings as view
from ro.config.layers import Config
from ro.errors import RoError
from ro.runs.caller import Caller

IDS = re.compile(r"(?i)(F[0-9]+,?)+")
JOINERS = ("and", "&", "+", ",")
TAKEN_BACK = "This change is no longer in your files. Its findings are kept in case it comes back."
app = new_app()

Words = Annotated[
    list[str],
    typer.Argument(metavar="ID... REASON", help="Such as F3. The next reviewer reads why."),
]


class _DecisionWords(NamedTuple):
    ids: list[str]
    reason: str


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
    threads = findings.list_threads(config, Caller.from_environment(), with_closed=everything)
    listed = [finding for thread in threads for finding in thread.findings]
    text = "\n\n".join(map(_format_thread, threads))
    nothing = "Nothing on this branch has been reviewed. Run: ro review"
    output.result(json, codec.encode(listed), text or nothing)


@app.command()
def dismiss(
    words: Words,
    rule: Annotated[
        bool, typer.Option("--rule", help="Also add the reason to REVIEW.md, for the team.")
    ] = False,
    json: Json = False,
) -> None:
    """Close a finding as wrong or not worth fixing, in the whole repository.

    Example: ro findings dismiss F3 F4 "the caller holds the lock"
    """
    _decide("dismiss", words, json, as_rule=rule)


@app.command()
def defer(words: Words, json: Json = False) -> None:
    """Keep a finding for later, without it blocking.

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


def _format_thread(thread: findings.ThreadFindings) -> str:
    text = view.format_thread(thread)
    return f"{text}\n\n{TAKEN_BACK}" if thread.is_taken_back else text


def _decide(verb: str, words: list[str], as_json: bool, as_rule: bool = False) -> None:
    config = Config(project.find_root())
    ids, reason = _parse_words(words)
    decided = findings.decide(config, Caller.from_environment(), verb, ids, reason, as_rule=as_rule)
    advice = " The next `ro review` withdraws or upholds it." if verb == "dispute" else ""
    text = "\n".join(f"{finding.id} is {finding.status}.{advice}" for finding in decided)
    if as_rule:
        text += "\nREVIEW.md has the rule. Reviews follow it once it is in their base: commit it."
    output.result(as_json, codec.encode(decided if len(ids) > 1 else decided[0]), text)


def _parse_words(words: list[str]) -> _DecisionWords:
    """Split the words into the ids that come first, and the reason."""
    first, *rest = words
    # A bare number is an id only among bare numbers, and not where it may begin an unquoted reason.
    between = [word for word in rest[:-1] if word not in JOINERS]
    are_numbers_ids = all(word.isdecimal() for word in (first, *between))
    count = 0
    for index, word in enumerate(rest):
        if IDS.fullmatch(word) or (are_numbers_ids and word.isdecimal()):
            count = index + 1
        elif word not in JOINERS:
            break
    reason = rest[count:]
    _refuse_stray_id(reason)
    listed = [first, *(word for word in rest[:count] if word not in JOINERS)]
    ids = ",".join(word.removesuffix(",") for word in listed).split(",")
    return _DecisionWords(ids, " ".join(reason))


def _refuse_stray_id(reason: list[str]) -> None:
    """Refuse an id that stands beside a quoted reason, or near the start of an unquoted one.

    Later in an unquoted sentence, such as `same as F3`, an id is just a word.
    """
    is_quoted = any(" " in word for word in reason)
    suspects = reason if is_quoted else reason[:2]
    for word in suspects:
        if IDS.fullmatch(word) or (is_quoted and word.isdecimal()):
            raise RoError(
                f"`{word}` could be a finding or part of the reason. "
                "Put the ids first, and quote the reason."
            )
