from pathlib import Path
from typing import Annotated

import typer

from ro import paths, project, templates, worktrees
from ro.cli import output
from ro.cli.options import Json, new_app
from ro.errors import RoError
from ro.gate import messages, switch, turns
from ro.install import hook_checks
from ro.predecessors import codex_review_json
from ro.review import ledger
from ro.runs import chat, lifecycle, records

RECENT_SKIPS = 5
app = new_app()

Everywhere = Annotated[
    bool, typer.Option("--global", help="For every project that has no choice of its own.")
]


@app.callback(invoke_without_command=True)
def gate(context: typer.Context, json: Json = False) -> None:
    """Have the other model review what a chat changed, each time that its turn ends.

    Example: ro gate on
    """
    if not context.invoked_subcommand:
        status(json=json)


@app.command()
def on(everywhere: Everywhere = False, json: Json = False) -> None:
    """Turn the gate on, from the next message of each chat.

    Example: ro gate on --global
    """
    _turn(True, everywhere, json)


@app.command()
def off(everywhere: Everywhere = False, json: Json = False) -> None:
    """Turn the gate off.

    Example: ro gate off
    """
    _turn(False, everywhere, json)


@app.command()
def skip(json: Json = False) -> None:
    """Waive the review of the turn that is under way: this chat's, or from a terminal each in the project.

    Example: ro gate skip
    """
    _require_a_user()
    waived = _waive(project.find_root(), chat.current(), ledger.actor())
    text = 'No turn is under way here. To waive the next one, say "skip review" in its message.'
    text = "\n".join(f"The turn of {name} will not be reviewed." for name in waived) or text
    output.result(json, {"skipped": waived}, text)


@app.command()
def status(everywhere: Everywhere = False, json: Json = False) -> None:
    """Show whether the gate is on, whether each host will call it, and the latest skips.

    Example: ro gate status
    """
    root = project.find_root()
    (is_on, place), by_default = switch.lookup(str(root)), switch.lookup(switch.EVERYWHERE)[0]
    origin = (
        "by default"
        if not place
        else "globally"
        if place == switch.EVERYWHERE
        else f"for {paths.short(Path(place))}"
    )
    lines = [f"The gate is {'on' if by_default else 'off'} globally."] * (
        everywhere and place != switch.EVERYWHERE
    )
    lines.append(f"The gate is {'on' if is_on else 'off'} {origin}.")
    checks = hook_checks.check_hooks(root) if is_on or (everywhere and by_default) else []
    lines += [
        f"{check.name.removesuffix(' gate')}: {check.detail} {check.fix}".rstrip()
        for check in checks
    ]
    notes, skips = _notes(root) if is_on else [], turns.skips(root, RECENT_SKIPS)
    for made in skips:
        lines.append(
            f"Skipped {templates.format_day_and_time(made.at)} by {messages.who(made.by)}."
        )
    value = {
        "enabled": is_on,
        "global": by_default,
        "project_root": str(root),
        "set_for": place,
        "notes": notes,
    }
    listed = {
        "hosts": [check._asdict() for check in checks],
        "skips": [made._asdict() for made in skips],
    }
    output.result(json, value | listed, "\n".join([*lines, *notes]))


def _turn(is_on: bool, everywhere: bool, json: bool) -> None:
    _require_a_user()
    root = project.find_root()
    if is_on and not everywhere and paths.contains_home(root):
        raise RoError(f"{root} is no project. Change to a project's folder, or add --global.")
    switch.turn(switch.EVERYWHERE if everywhere else str(root), is_on)
    for folder in worktrees.list_worktrees(str(root)):
        if not switch.lookup(folder)[0]:
            _waive(Path(folder), None, ledger.actor())
    status(everywhere, json)


def _waive(root: Path, only: str | None, by: str) -> list[str]:
    found = [
        turn for turn in turns.under_way() if (turn.chat == only if only else turn.root == root)
    ]
    for turn in found:
        turns.skip(turn, by)
        for review in records.select("id = ? AND ended IS NULL", (turn.run,)):
            lifecycle.cancel(review)
    return [turn.chat for turn in found]


def _notes(root: Path) -> list[str]:
    try:
        written = codex_review_json.text(root)
        notes = codex_review_json.configure(root, written)[1]
    except RoError as error:
        return [f"Nothing can be reviewed: {error}"]
    return [f"{codex_review_json.NAME} applies."] * bool(written) + notes


def _require_a_user() -> None:
    if chat.depth():
        raise RoError("An agent that ro started cannot change or skip the gate.")
    chat.require_room_to_run()  # Codex's sandbox closes the store too
