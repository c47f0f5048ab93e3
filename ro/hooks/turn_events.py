"""The events that begin and end a turn, and the gate's rulings in the form that the hosts read.

The user waits for these, so each event imports only what it needs.
"""

import os
import zlib
from pathlib import Path
from typing import Any

from ro import files
from ro.gate import turns
from ro.process import signals

Json = dict[str, Any]

# Claude Code wakes a chat with a prompt of its own when a background command ends.
NOT_FROM_THE_USER = "<task-notification"


def reply(event: Json, chat: str, folder: str, caller: str) -> Json:
    handlers = {"UserPromptSubmit": _on_message, "PreToolUse": _on_plan, "Stop": _on_stop}
    if not (handle := handlers.get(event["hook_event_name"])) or event.get("agent_id"):
        return {}
    signals.install()
    os.environ["RO_CHAT"] = chat
    with files.locked(f"gate-{_checksum(chat)}"):
        return {} if turns.is_echo(chat, _checksum(event), caller) else handle(event, chat, folder)


def _on_message(event: Json, chat: str, folder: str) -> Json:
    if not (prompt := str(event.get("prompt") or "")).lstrip().startswith(NOT_FROM_THE_USER):
        from ro.gate import turn_start

        turn_start.begin(chat, _root(folder), prompt)
    return {}


def _on_stop(event: Json, chat: str, folder: str) -> Json:
    proposed = None
    if chat.startswith("codex:"):
        from ro.review.planning import plan_sources

        proposed = plan_sources.proposed(event)
    if not proposed and turns.close_if_idle(chat):
        return {}
    from ro.gate import decide

    ruling = decide.at_stop(chat, _root(folder), proposed)
    return _answer(*ruling, block={"decision": "block", "reason": ruling.to_agent})


def _on_plan(event: Json, chat: str, folder: str) -> Json:
    from ro.gate import decide
    from ro.review.planning import plan_sources

    ruling = decide.at_plan(chat, plan_sources.presented(event["tool_input"], chat))
    denial = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": ruling.to_agent,
    }
    return _answer(*ruling, block={"hookSpecificOutput": denial})


def _answer(to_user: str, to_agent: str, block: Json) -> Json:
    return (block if to_agent else {}) | ({"systemMessage": to_user} if to_user else {})


def _root(folder: str) -> Path:
    from ro import project

    return project.find_root(Path(folder))


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"
