"""Handles the events that begin and end a turn, and the one that presents a plan.

The user waits for these, so each imports only what it needs.
"""

import zlib
from pathlib import Path

from ro import escaping, files
from ro.errors import RoError
from ro.gate import turns
from ro.hosts.base import EventKind, HookEvent, Host
from ro.process import signals
from ro.runs.caller import Caller


def handle_event(host: Host, event: HookEvent, folder: str, plugin_copy: str) -> dict[str, object]:
    """Handle a chat's events one at a time, and each once. Return the reply to the host."""
    signals.install()
    caller = Caller(host.name, host.event_session(event))
    assert caller.chat
    kind = host.event_kind(event)
    with files.locked(f"gate-{_checksum(caller.chat)}"):
        if not turns.claim_event(caller.chat, _checksum(event), plugin_copy):
            return {}
        if kind == EventKind.PLAN:
            return _on_plan(host, event, caller)
        if kind == EventKind.STOP:
            return _on_stop(host, event, caller, folder)
        return _on_message(host, event, caller, folder)


def _on_message(host: Host, event: HookEvent, caller: Caller, folder: str) -> dict[str, object]:
    assert caller.chat
    from concurrent.futures import ThreadPoolExecutor

    from ro.gate import turn_start, turn_undo

    root = _find_root(folder)
    message = host.user_message(event)
    title = f"a turn in {host.title}"
    # A review needs the files as git would stage them, and undo their exact bytes: two snapshots.
    with ThreadPoolExecutor(1) as pool:
        for_undo = pool.submit(turn_undo.begin, caller, root, title, host.event_transcript(event))
        if message is not None:
            turn_start.begin_turn(caller.chat, root, message)
    try:
        for_undo.result()
    except RoError as error:
        return host.format_reply(EventKind.MESSAGE, _describe_undo_fault(error))
    return {}


def _on_stop(host: Host, event: HookEvent, caller: Caller, folder: str) -> dict[str, object]:
    assert caller.chat
    proposed_plan = host.proposed_plan(event)
    turn = turns.get(caller.chat)
    from ro.gate import turn_undo

    if not proposed_plan and turns.close_if_idle(caller.chat):
        if turn:
            turn_undo.end(caller, turn.root)
        return {}
    from ro.gate import decide

    closing_message = str(event.get("last_assistant_message") or "")
    decision = decide.decide_stop(caller, _find_root(folder), proposed_plan, closing_message)
    to_user = decision.to_user
    if turn and not decision.to_agent:
        try:
            turn_undo.end(caller, turn.root)
        except RoError as error:
            to_user = f"{to_user}\n{_describe_undo_fault(error)}".strip()
    return host.format_reply(EventKind.STOP, to_user, decision.to_agent)


def _on_plan(host: Host, event: HookEvent, caller: Caller) -> dict[str, object]:
    from ro.gate import decide

    text = host.presented_plan(event)
    decision = decide.decide_plan(caller, text, host.presented_plan_file(event))
    return host.format_reply(EventKind.PLAN, decision.to_user, decision.to_agent)


def _describe_undo_fault(error: RoError) -> str:
    cause = escaping.escape_controls(str(error), invisible_too=True)
    return f"ro: `ro undo` will not cover this turn. {cause}"


def _find_root(folder: str) -> Path:
    from ro import project

    return project.find_root(Path(folder))


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"
