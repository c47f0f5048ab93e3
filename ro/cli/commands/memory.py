from collections.abc import Iterable
from typing import Annotated

from typer import Argument, Option

from ro.cli import output
from ro.cli.options import Json, new_app
from ro.config.keys.memory import BUDGET, SOURCES
from ro.config.layers import Config
from ro.errors import FAILED, OK
from ro.memory import checking, entries, sources, writing
from ro.memory.index import Index
from ro.memory.sources import Note, Sources
from ro.workspace import project

GROUP = "Knowledge"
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
    done = writing.add(project.find_root(), file, " ".join(words), section)
    output.result(
        json,
        done._asdict(),
        f"{'Added to' if done.added else 'Already in'} {done.file}:{done.line}",
    )


@app.command()
def show(json: Json = False) -> None:
    """Print the project's memory and the global one.

    Example: ro memory show
    """
    found = _with_global()
    texts = {
        file.name: entries.tidied(file.name, sources.read(file, found.notes))
        for file in found.files
    }
    texts = {name: text for name, text in texts.items() if text}
    value = [{"file": name, "text": text} for name, text in texts.items()]
    output.result(
        json, value, "\n\n".join(f"==> {name} <==\n{text}" for name, text in texts.items())
    )
    _say(
        found.notes
        if texts
        else [*found.notes, 'No memory yet. Record something with `ro memory add "..."`.']
    )


@app.command()
def search(
    words: Annotated[list[str], Argument(help="What to look for, in any script.")],
    limit: Annotated[int, Option(min=1, max=10_000, help="The most entries to print.")] = 10,
    json: Json = False,
) -> None:
    """Print the entries that best match some words.

    Example: ro memory search refund rounding
    """
    found = _with_global()
    index = Index(found)
    matches = index.containing(" ".join(words), limit)
    listed = "\n".join(f"{entry.file}:{entry.line}: {entry.text}" for entry in matches)
    output.result(json, [entry._asdict() for entry in matches], listed)
    _say([*found.notes, *index.notes, *([] if matches else ["No entry matches."])])


@app.command()
def check(json: Json = False) -> int:
    """Find what is stale, repeated, oversize or secret.

    Stale entries are those that name a file which is gone. Exits 1 if anything is found.

    Example: ro memory check
    """
    config = _config()
    problems = checking.check(
        config.root, sources.of_project(config.root, config[SOURCES]), config[BUDGET]
    )
    listed = "\n".join(map(str, problems)) or "No problems in the memory."
    output.result(json, [problem._asdict() for problem in problems], listed)
    return FAILED if problems else OK


def _config() -> Config:
    config = Config(project.find_root())
    _say(note for note in config.notes if "`memory." in note)
    return config


def _with_global() -> Sources:
    config = _config()
    found = sources.of_project(config.root, config[SOURCES])
    found.add_global()
    return found


def _say(notes: Iterable[Note | str]) -> None:
    for note in notes:
        output.say(str(note))
