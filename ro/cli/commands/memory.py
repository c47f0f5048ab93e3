"""`ro memory`: add to, remove from, show, search and check the project's notes."""

from collections.abc import Iterable
from typing import Annotated

from typer import Argument, Option

from ro import project
from ro.cli import output
from ro.cli.options import Json, new_app
from ro.config.layers import Config
from ro.errors import FAILED, OK
from ro.memory import edit, ranking, removal, sources
from ro.memory.check import find_problems
from ro.memory.index import MemoryIndex

app = new_app()


@app.callback()
def memory() -> None:
    """Read and keep the project's notes in memory/.

    Example: ro memory add "Money is stored in cents; floats lost a cent."
    """


@app.command()
def add(
    words: Annotated[
        list[str],
        Argument(metavar="TEXT", help="The decision and its reason; after -- if it starts with -."),
    ],
    file: Annotated[
        str, Option(metavar="NAME", help="The file in memory/, such as context.")
    ] = "decisions",
    section: Annotated[
        str, Option(metavar="HEADING", help="The heading to put it under; made if missing.")
    ] = "",
    json: Json = False,
) -> None:
    """Record an entry, in the file's own style.

    Example: ro memory add --file context --section "In Progress" "Moving billing to Stripe"
    """
    entry = edit.add_entry(project.find_root(), file, " ".join(words), section)
    outcome = "Added to" if entry.added else "Already in"
    output.result(json, entry._asdict(), f"{outcome} {entry.file}:{entry.line}")


@app.command()
def remove(
    words: Annotated[
        list[str],
        Argument(metavar="TEXT", help="Words that only that entry has, or its FILE:LINE."),
    ],
    json: Json = False,
) -> None:
    """Take one entry out of memory/, and print it.

    Example: ro memory remove "stored in cents"
    """
    entry = removal.remove_entry(project.find_root(), " ".join(words))
    output.result(json, entry._asdict(), f"Removed from {entry.file}:{entry.line}: {entry.text}")


@app.command()
def show(json: Json = False) -> None:
    """Print the project's memory and the global one.

    Example: ro memory show
    """
    found = sources.find_all_memory(_load_config())
    texts = found.read_texts()
    listed = "\n\n".join(f"==> {name} <==\n{text}" for name, text in texts)
    output.result(json, [text._asdict() for text in texts], listed)
    _print_notes(found.problems)
    if not texts:
        output.say('No memory yet. Record something with `ro memory add "..."`.')


@app.command()
def search(
    words: Annotated[list[str], Argument(help="What to look for, in any language.")],
    limit: Annotated[
        int, Option(metavar="N", min=1, max=10_000, help="The most entries to print.")
    ] = 10,
    json: Json = False,
) -> None:
    """Print the entries that best match some words.

    Example: ro memory search refund rounding
    """
    found = sources.find_all_memory(_load_config())
    index = MemoryIndex(found)
    matches = ranking.search_entries(index, " ".join(words), limit)
    listed = "\n".join(f"{entry.file}:{entry.line}: {entry.text}" for entry in matches)
    output.result(json, [entry._asdict() for entry in matches], listed)
    _print_notes(found.problems + index.problems)
    if not matches:
        output.say("No entry matches.")


@app.command()
def check(json: Json = False) -> int:
    """Find what is stale, repeated, oversize or secret.

    Stale entries are those that name a file which is gone. Exits 1 if anything is found.

    Example: ro memory check
    """
    problems = find_problems(_load_config())
    listed = "\n".join(map(str, problems)) or "No problems in the memory."
    output.result(json, [problem._asdict() for problem in problems], listed)
    return FAILED if problems else OK


def _load_config() -> Config:
    config = Config(project.find_root())
    _print_notes(sources.list_ignored_settings(config))
    return config


def _print_notes(notes: Iterable[object]) -> None:
    for note in notes:
        output.say(str(note))
