"""`ro plugin`: install, list, remove, search, update and sync Agent Skills."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from typer import Argument, Context, Option

from ro import project
from ro.cli import output
from ro.cli.options import DryRun, Json, Yes, new_app
from ro.errors import FAILED, OK, RoError
from ro.plugins import catalog, manage, storage, validate
from ro.plugins.manage import LinkCallbacks
from ro.plugins.update import (
    PendingUpdate,
    UpdateFailure,
    find_plugins_to_update,
    sync_project,
    update_plugins,
)
from ro.plugins.validate import SkillCandidate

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
    skip_refused: Annotated[
        bool, Option("--skip-refused", help="If some are refused, name them and install the rest.")
    ] = False,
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
    store = storage.project_store(project.find_root()) if in_project else storage.user_store()
    wanted = [name for names in skills or () for name in names.split(",")]
    if every:
        wanted = [validate.ALL_SKILLS]
    callbacks = LinkCallbacks(
        approve=lambda name, brings: yes or _ask_approval(name, brings), refresh=_refresh_links
    )
    plugins, notes = manage.install_from_source(
        store,
        source,
        ref=ref or "",
        wanted=wanted,
        pick=_ask_which_skills,
        callbacks=callbacks,
        skip_refused=skip_refused,
    )
    lines = [f"Installed {each.name} from {_format_origin(each)}" for each in plugins]
    _print_result(json, [plugin._asdict() for plugin in plugins], lines, notes)


@app.command("list")
def list_plugins(json: Json = False) -> None:
    """List the plugins that this project can use.

    Example: ro plugin list --json
    """
    plugins, notes = catalog.list_installed(project.find_root())
    rows = []
    for plugin in plugins:
        reach = "ro and chats" if plugin.for_chats else "ro only"
        rows.append((plugin.name, plugin.scope, _format_origin(plugin), reach, plugin.note))
    text = output.table(rows) if rows or notes else "No plugins. Try `ro plugin search`."
    _print_result(json, [plugin._asdict() for plugin in plugins], [text], notes)


@app.command()
def remove(names: list[str], in_project: InProject = False, json: Json = False) -> None:
    """Remove plugins, their pins and their links.

    Example: ro plugin remove sql-helper
    """
    callbacks = LinkCallbacks(approve=_ask_approval, refresh=_refresh_links)
    removed, notes = manage.remove_plugins(project.find_root(), names, in_project, callbacks)
    lines = []
    for store, name in removed:
        where = f" from {storage.PROJECT_RECORD}" if store.root else ""
        lines.append(f"Removed {name}{where}")
    _print_result(json, {"removed": [plugin.name for plugin in removed]}, lines, notes)


@app.command()
def search(words: Annotated[list[str] | None, Argument()] = None, json: Json = False) -> None:
    """Search the registry and the installed plugins. It uses no network.

    Example: ro plugin search postgres
    """
    results = catalog.search_plugins(project.find_root(), words or [])
    rows = []
    for result in results:
        status = "installed" if result.installed else ""
        rows.append((result.name, status, result.description[:100] or result.source))
    text = output.table(rows) or "Nothing matches."
    output.result(json, [result._asdict() for result in results], text)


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
    # Here --yes takes the new files and asks nothing. It does not approve what they bring.
    callbacks = LinkCallbacks(
        approve=lambda name, brings: not yes and _ask_approval(name, brings), refresh=_refresh_links
    )
    outcomes, notes = update_plugins(
        find_plugins_to_update(root, names or (), in_project),
        ref=ref,
        dry_run=dry_run,
        show=partial(_print_update, json=json),
        confirm=lambda name: output.confirm(f"Update `{name}`?", yes),
        callbacks=callbacks,
    )
    rows = [outcome._asdict() for outcome in outcomes]
    lines = [f"{outcome.name}: {outcome.status}" for outcome in outcomes]
    _print_result(json, rows, lines or ["No plugins to update."], notes)
    if any(isinstance(outcome, UpdateFailure) for outcome in outcomes):
        return FAILED
    return OK


@app.command()
def sync(json: Json = False) -> None:
    """Fetch exactly the files that this project's .ro/plugins.json pins. It needs `ro trust`.

    Example: ro plugin sync
    """
    root = project.find_root()
    fetched, notes = sync_project(root)
    plugins = catalog.list_stored(storage.project_store(root))
    lines = []
    for plugin in plugins:
        status = "fetched" if plugin.name in fetched else "in place"
        lines.append(f"{plugin.name}: {status}")
    rows = [plugin._asdict() for plugin in plugins]
    _print_result(json, rows, lines or ["This project pins no plugins."], notes)


def _ask_which_skills(candidates: Sequence[SkillCandidate]) -> list[str]:
    if not output.can_ask():
        raise RoError(
            f"It has {len(candidates)} skills: {validate.join_names(candidates)}.\n"
            "Choose with --skill NAME, or --all."
        )
    rows = []
    shortcuts = {"all": validate.ALL_SKILLS}
    for number, candidate in enumerate(candidates, 1):
        rows.append((str(number), candidate.name, candidate.description[:70]))
        shortcuts[str(number)] = f"./{candidate.path}"
    output.say(output.table(rows))
    words = output.ask("Install which? Numbers or names, or `all`:").replace(",", " ").split()
    if not words:
        raise RoError("Nothing was chosen.")
    return [shortcuts.get(word, word) for word in words]


def _ask_approval(name: str, brings: str) -> bool:
    question = f"`{name}` brings {brings} into Codex and Claude Code. Link it into them?"
    return output.can_ask() and output.confirm(question)


def _refresh_links(new_names: Sequence[str]) -> list[str]:
    from ro.install import sync as host_files  # large, and only a change of links needs it

    return host_files.refresh_plugin_links(new_names)


def _print_update(pending: PendingUpdate, json: bool) -> None:
    pin = pending.new.pin
    target = pin.commit[:10] or "its files now"
    heading = f"{pending.new.name}: {_format_origin(pending.old)} to {target}"
    if pin.brings:
        heading += f"; it brings {pin.brings}"
    text = f"{heading}\n{pending.diff}"
    if json:
        output.say(text)  # on stderr, since stdout is for the JSON
    else:
        output.show(text)


def _format_origin(plugin: catalog.InstalledPlugin | storage.PluginPin) -> str:
    if plugin.commit:
        return f"{plugin.source}@{plugin.commit[:10]}"
    return plugin.source


def _print_result(json: bool, value: object, lines: Sequence[str], notes: Sequence[str]) -> None:
    output.result(json, value, "\n".join(lines))
    for note in notes:
        output.say(note)
