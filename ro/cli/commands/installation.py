"""`ro install` and `ro uninstall`."""

from pathlib import Path
from typing import Annotated

import typer

from ro import hosts, paths
from ro.cli import output
from ro.cli.options import DryRun, Json
from ro.disk import MISSING, PathChange
from ro.errors import FAILED, OK
from ro.install import sync
from ro.install.sync import InstallOutcome

DRY_RUN = "Dry run: nothing was changed."
_HOST_NAMES = "|".join(host.name for host in hosts.HOSTS)
Hosts = Annotated[
    list[str] | None, typer.Option("--host", metavar=_HOST_NAMES, help="Only this host.")
]


def parse_host_names(values: list[str] | None) -> list[str]:
    """Split the values of --host, each of which may list several names with commas."""
    return [name.strip().lower() for value in values or () for name in value.split(",")]


def print_outcome(
    outcome: InstallOutcome, summary: str, notes: list[str], dry_run: bool, json: bool
) -> None:
    """Print the changes and the summary as the result, and the notes after it."""
    changes = _net_changes(outcome.plan.changes)
    if dry_run and changes:
        summary = DRY_RUN
    text = f"{output.table(_rows(changes))}\n{summary}".lstrip()
    output.result(json, outcome_json(outcome, notes, dry_run), text)
    for note in notes:
        output.say(note)


def outcome_json(outcome: InstallOutcome, notes: list[str], dry_run: bool) -> dict[str, object]:
    changes = _net_changes(outcome.plan.changes)
    homes = outcome.record.homes
    return {
        "ok": not outcome.stuck and not outcome.refused,
        "dry_run": dry_run,
        "hosts": [{"name": home.host.name, "folder": str(home.folder)} for home in homes],
        "changes": [{"action": _action(change), "path": str(change.path)} for change in changes],
        "notes": notes,
    }


def _rows(changes: list[PathChange]) -> list[tuple[str, str]]:
    """Return a row for each change in the hosts' folders, and one for all in the system folder."""
    system = paths.system_dir()
    outside = [change for change in changes if not str(change.path).startswith(f"{system}/")]
    rows = [(_action(change), paths.short(change.path)) for change in outside]
    inside = len(changes) - len(outside)
    if inside:
        noun = "file" if inside == 1 else "files"
        rows.append(("sync", f"{paths.short(system)} ({inside} {noun})"))
    return rows


def _net_changes(steps: list[PathChange]) -> list[PathChange]:
    """Return one change for each path, though a link may be removed and then made anew."""
    net: dict[Path, PathChange] = {}
    for step in steps:
        first = net.get(step.path, step)
        net[step.path] = PathChange(step.path, first.before, step.after)
    return list(net.values())


def _action(change: PathChange) -> str:
    if change.after == MISSING:
        return "remove"
    if change.after.type == "link":
        return "link"
    if change.before == MISSING:
        return "create"
    return "update"


def install(host: Hosts = None, dry_run: DryRun = False, json: Json = False) -> int:
    """Give Codex and Claude Code ro's rules, agents and skills, and your own. Run it again to
    update.

    Your instruction files stay in force; ours join them as a marked block. Exits 1 if a file or
    an MCP server of yours had to be left out.

    Example: ro install --dry-run
    """
    outcome = sync.install(parse_host_names(host), dry_run)
    notes = outcome.remarks + sync.find_obstacles(outcome.record.homes)
    print_outcome(outcome, _summarize_install(outcome), notes, dry_run, json)
    return FAILED if outcome.refused else OK


def _summarize_install(outcome: sync.InstallOutcome) -> str:
    titles = " and ".join(dict.fromkeys(home.host.title for home in outcome.record.homes))
    if outcome.conflicts or outcome.refused:
        titles += ", except as noted"
    if outcome.plan.changes:
        return f"Installed for {titles}. New chats will load it."
    return f"Up to date: {titles}."


def uninstall(host: Hosts = None, dry_run: DryRun = False, json: Json = False) -> int:
    """Take ro's content out of the hosts. What you wrote there stays, as do your config, plugins
    and history.

    Exits 1 if ro's block, hooks or MCP servers have to stay in a file of yours.

    Example: ro uninstall
    """
    outcome = sync.uninstall(parse_host_names(host), dry_run)
    kept = (
        f"Kept: your config and own rules in {paths.short(paths.config_dir())}, "
        f"plugins and backups in {paths.short(paths.data_dir())}, "
        f"history in {paths.short(paths.state_path())}."
    )
    print_outcome(outcome, _summarize_uninstall(outcome), [*outcome.remarks, kept], dry_run, json)
    return FAILED if outcome.stuck else OK


def _summarize_uninstall(outcome: sync.InstallOutcome) -> str:
    if outcome.stuck:
        stuck = ", ".join(map(paths.short, outcome.stuck))
        return f"Not fully uninstalled: ro's part is still in {stuck}."
    return "Uninstalled." if outcome.plan.changes else "Nothing to remove."
