"""What `ro gate` does: turns the gate on and off, waives reviews, and reads its status."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import paths, worktrees
from ro.api import runs
from ro.errors import RoError
from ro.gate import switch, turns
from ro.gate.turns import SkippedTurn, Turn
from ro.predecessors import codex_review_json
from ro.review import ledger
from ro.runs import records
from ro.runs.caller import Caller

RECENT_SKIPS = 5


class GateStatus(NamedTuple):
    is_on: bool
    is_on_globally: bool
    set_for: str | None  # the folder whose switch decides
    notes: Sequence[str]  # on the project's rules
    skips: Sequence[SkippedTurn]  # the latest


def read_status(root: Path) -> GateStatus:
    is_on, set_for = switch.lookup(str(root))
    return GateStatus(
        is_on=is_on,
        is_on_globally=switch.is_on(switch.EVERYWHERE),
        set_for=set_for,
        notes=_describe_rules(root) if is_on else [],
        skips=turns.list_skips(root, RECENT_SKIPS),
    )


def set_enabled(root: Path, caller: Caller, is_on: bool, everywhere: bool) -> None:
    """Turn the gate on or off. Where it is then off, the turns under way are waived."""
    _require_user(caller)
    if is_on and not everywhere and paths.contains_home(root):
        raise RoError(f"{root} is no project. Change to a project's folder, or add --global.")
    switch.set_switch(switch.EVERYWHERE if everywhere else str(root), is_on)
    for worktree in worktrees.list_worktrees(str(root)):
        if not switch.is_on(worktree):
            _waive_turns(_open_turns_in(Path(worktree)), caller)


def skip_turns(root: Path, caller: Caller) -> list[str]:
    """Waive this chat's turn or, from a terminal, each in the project. Return their chats."""
    _require_user(caller)
    if caller.chat:
        waived = [turn for turn in turns.list_open() if turn.chat == caller.chat]
    else:
        waived = _open_turns_in(root)
    _waive_turns(waived, caller)
    return [turn.chat for turn in waived]


def _open_turns_in(root: Path) -> list[Turn]:
    return [turn for turn in turns.list_open() if turn.root == root]


def _waive_turns(waived: list[Turn], caller: Caller) -> None:
    """Record the skips, and cancel the reviews that are going."""
    for turn in waived:
        turns.record_skip(turn, ledger.actor_name(caller))
        for review in records.select("id = ?", (turn.run_id,)):
            runs.cancel(review)


def _describe_rules(root: Path) -> list[str]:
    try:
        text = codex_review_json.read_text(root)
        _, notes = codex_review_json.build_config(root, text)
    except RoError as error:
        return [f"Nothing can be reviewed: {error}"]
    if not text:
        return []
    return [f"{codex_review_json.FILE_NAME} applies.", *notes]


def _require_user(caller: Caller) -> None:
    if caller.depth:
        raise RoError("An agent that ro started cannot change or skip the gate.")
    caller.refuse_if_nested_or_sandboxed()  # a host's sandbox can close the store too
