"""What `ro install` and `ro uninstall` share: the --host option and the account of what changed."""

from typing import Annotated

import typer

from ro import paths
from ro.cli import output
from ro.install import hosts
from ro.install.disk import MISSING, Change
from ro.install.sync import Outcome

Hosts = Annotated[
    list[str] | None, typer.Option("--host", metavar="codex|claude", help="Only this host.")
]


def named(chosen: list[str] | None) -> list[str]:
    return [name.strip().lower() for names in chosen or () for name in names.split(",")]


def report(outcome: Outcome, summary: str, notes: list[str], dry_run: bool, json: bool) -> None:
    changes, system = _net(outcome.plan.changes), hosts.system()
    outside = [change for change in changes if not str(change.path).startswith(f"{system}/")]
    rows = [(_action(change), paths.short(change.path)) for change in outside]
    if inside := len(changes) - len(rows):
        rows.append(("sync", f"{paths.short(system)} ({inside} file{'s' * (inside > 1)})"))
    value = {
        "ok": not outcome.stuck,
        "dry_run": dry_run,
        "hosts": [{"name": home.host, "folder": str(home.folder)} for home in outcome.record.homes],
        "changes": [{"action": _action(change), "path": str(change.path)} for change in changes],
        "notes": notes,
    }
    closing = "Dry run: nothing was changed." if dry_run and changes else summary
    output.result(json, value, f"{output.table(rows)}\n{closing}".lstrip())
    for note in notes:
        output.say(note)


def _net(steps: list[Change]) -> list[Change]:
    """One change for each path, though a link of Codex-OS's is first removed and then made anew."""
    first = {step.path: step.before for step in reversed(steps)}
    return list({path: Change(path, first[path], after) for path, _, after in steps}.values())


def _action(change: Change) -> str:
    if change.after == MISSING:
        return "remove"
    if change.after.type == "link":
        return "link"
    return "create" if change.before == MISSING else "update"
