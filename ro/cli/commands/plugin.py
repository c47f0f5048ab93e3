from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Context, Option

from ro.cli import output
from ro.cli.options import DryRun, Json, Yes, new_app
from ro.content import shelves
from ro.content.plugins import hosts, installing, listing, registry, staging, updating
from ro.content.plugins.fetching import Fetcher
from ro.errors import FAILED, OK, RoError
from ro.workspace import project

GROUP = "Knowledge"
app = new_app()

InProject = Annotated[
    bool, Option("--project", help="For this project, pinned in .ro/plugins.json.")
]
Ref = Annotated[
    str | None,
    Option(
        "--ref", "--version", help="A branch, tag or commit, or a range of versions such as ^1.2."
    ),
]


@app.callback(invoke_without_command=True)
def overview(context: Context, json: Json = False) -> None:
    """Install and manage Agent Skills. ro runs nothing from them.

    Example: ro plugin install sql-helper
    """
    if not context.invoked_subcommand:
        list_plugins(json)


@app.command()
def install(
    source: Annotated[
        str, Argument(help="A registry name, a git URL, GitHub's owner/repo, or a folder.")
    ],
    skills: Annotated[
        list[str] | None, Option("--skill", help="Which of several, by name or path. Repeatable.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Every skill in the source.")] = False,
    ref: Ref = None,
    in_project: InProject = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Agree to hooks, servers and tools that it brings.")
    ] = False,
    json: Json = False,
) -> None:
    """Install a skill's whole folder, pinned to its commit, for ro and both hosts.

    Example: ro plugin install anthropics/skills --skill webapp-testing
    """
    if every and skills:
        raise RoError("Give either --skill or --all.")
    shelf = shelves.projects(project.find_root()) if in_project else shelves.users()
    wanted = (
        [staging.EVERY] if every else [name for names in skills or () for name in names.split(",")]
    )
    waiting = None if in_project or wanted or ref else shelf.pins().get(source)
    names, notes = [source], []
    if not (waiting and waiting.brings):  # otherwise only the user's agreement is missing
        with Fetcher() as fetcher:
            plugins = installing.prepare(fetcher, source.strip(), ref or "", wanted, _pick)
            names, notes = [plugin.name for plugin in plugins], installing.install(shelf, plugins)
    if not in_project:
        notes += _link(names, yes, are_new=True)
    rows = [row for row in listing.on(shelf) if row.name in names]
    lines = [f"Installed {row.name} from {_origin(row.source, row.commit)}" for row in rows]
    _finish(json, [row._asdict() for row in rows], lines, notes)


@app.command("list")
def list_plugins(json: Json = False) -> None:
    """List the plugins that this project can use.

    Example: ro plugin list --json
    """
    rows, notes = listing.everything(project.find_root())
    table = [
        (
            row.name,
            row.scope,
            _origin(row.source, row.commit),
            "ro and chats" if row.for_chats else "ro only",
            row.note,
        )
        for row in rows
    ]
    lines = [output.table(table)] if rows or notes else ["No plugins. Try `ro plugin search`."]
    _finish(json, [row._asdict() for row in rows], lines, notes)


@app.command()
def remove(names: list[str], in_project: InProject = False, json: Json = False) -> None:
    """Remove plugins, their pins and their links.

    Example: ro plugin remove sql-helper
    """
    root, notes = project.find_root(), []
    found = list(dict.fromkeys(installing.locate(root, name, in_project) for name in names))
    for shelf in dict(found):
        notes += installing.remove(shelf, [name for place, name in found if place == shelf])
        notes += [] if shelf.root else _link([])
    lines = [
        f"Removed {name}{' from .ro/plugins.json' * bool(shelf.root)}" for shelf, name in found
    ]
    _finish(json, {"removed": [name for _, name in found]}, lines, notes)


@app.command()
def search(words: Annotated[list[str] | None, Argument()] = None, json: Json = False) -> None:
    """Search the registry and the installed plugins. It uses no network.

    Example: ro plugin search postgres
    """
    found = registry.search(project.find_root(), words or [])
    table = [
        (item.name, "installed" * item.installed, item.description[:100] or item.source)
        for item in found
    ]
    output.result(
        json, [item._asdict() for item in found], output.table(table) or "Nothing matches."
    )


@app.command()
def update(
    names: Annotated[list[str] | None, Argument(help="By default, all of yours.")] = None,
    ref: Ref = None,
    in_project: InProject = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Show what changed in each plugin's source, and take it if you agree.

    Example: ro plugin update sql-helper
    """
    root = project.find_root()
    if ref and not names:
        raise RoError("Name the plugin that should follow this --ref.")
    default = shelves.projects(root) if in_project else shelves.users()
    chosen = [installing.locate(root, name, in_project) for name in names or ()] or [
        (default, n) for n in default.pins()
    ]
    rows, notes, code = [], [], OK
    with Fetcher() as fetcher:
        for shelf, name in chosen:
            try:
                found = updating.look(fetcher, shelf, name, ref)
            except RoError as error:
                if len(chosen) == 1:
                    raise
                rows.append({"name": name, "status": "failed", "error": str(error)})
                notes.append(f"`{name}`: {error}")
                code = FAILED
                continue
            status = _offer(found, yes, dry_run, json, notes)
            commit = (found.new.pin if found.diff else found.old).commit
            rows.append({"name": name, "status": status, "commit": commit, "diff": found.diff})
    _finish(
        json,
        rows,
        [f"{row['name']}: {row['status']}" for row in rows] or ["No plugins to update."],
        notes,
    )
    return code


@app.command()
def sync(json: Json = False) -> None:
    """Fetch exactly the files that this project's .ro/plugins.json pins. It needs `ro trust`.

    Example: ro plugin sync
    """
    root = project.find_root()
    with Fetcher() as fetcher:
        fetched, notes = updating.sync(fetcher, root)
    rows = [row._asdict() for row in listing.on(shelves.projects(root))]
    lines = [
        f"{row['name']}: {'fetched' if row['name'] in fetched else 'in place'}" for row in rows
    ]
    _finish(json, rows, lines or ["This project pins no plugins."], notes)


def _offer(found: updating.Update, yes: bool, dry_run: bool, json: bool, notes: list[str]) -> str:
    """Show one update, take it if the user agrees, and return its status."""
    name, pin = found.new.name, found.new.pin
    if found.diff:
        brings = f"; it brings {pin.brings}" * bool(pin.brings)
        heading = f"{name}: {_origin(found.old.source, found.old.commit)} to {pin.commit[:10] or 'its files now'}{brings}"
        (output.say if json else output.show)(f"{heading}\n{found.diff}")
        if dry_run or not output.confirm(f"Update `{name}`?", yes):
            return "available"
    if not dry_run:
        notes += updating.take(found)
        notes += _link([name], ask=not yes) if found.diff and not found.shelf.root else []
    return "updated" if found.diff else "current"


def _pick(found: Sequence[staging.Candidate]) -> list[str]:
    if not output.can_ask():
        raise RoError(
            f"It has {len(found)} skills: {staging.summary(found)}.\nChoose with --skill NAME, or --all."
        )
    numbered = {str(number): each for number, each in enumerate(found, 1)}
    output.say(
        output.table(
            [(number, each.name, each.description[:70]) for number, each in numbered.items()]
        )
    )
    words = output.ask("Install which? Numbers or names, or `all`:").replace(",", " ").split()
    if not words:
        raise RoError("Nothing was chosen.")
    return [
        staging.EVERY if word == "all" else f"./{numbered[word].path}" if word in numbered else word
        for word in words
    ]


def _link(
    names: Sequence[str], agreed: bool = False, ask: bool = True, are_new: bool = False
) -> list[str]:
    """Bring the hosts' links up to date, and say which of `names` stay out of them."""
    from ro.install import sync as host_files

    pins = shelves.users().pins()
    for name in names:
        question = (
            f"`{name}` brings {pins[name].brings} into Codex and Claude Code. Link it into them?"
        )
        if pins[name].brings and (
            agreed or (ask and output.can_ask() and output.confirm(question))
        ):
            installing.agree(name, pins[name].digest)
    left_out: dict[str, list[str]] = {}
    for name, reason in hosts.standing().items():
        if reason and name in names:
            left_out.setdefault(reason, []).append(name)
    notes = host_files.refresh(names if are_new else ())
    return [
        *notes,
        *(f"For ro only: {', '.join(out)}: {reason}." for reason, out in left_out.items()),
    ]


def _origin(source: str, commit: str | None) -> str:
    return f"{source}@{commit[:10]}" if commit else source


def _finish(json: bool, value: object, lines: Sequence[str], notes: Sequence[str]) -> None:
    output.result(json, value, "\n".join(lines))
    for note in notes:
        output.say(note)
