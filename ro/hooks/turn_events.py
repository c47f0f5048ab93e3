"""The events that begin and end a turn, and the gate's rulings in the form that the hosts read."""

import os
from pathlib import Path

from ro import files
from ro.process import signals
from ro.providers.protocol import Json
from ro.review.gate import turns
from ro.workspace import project

# Claude Code wakes a chat with a prompt of its own when a background command ends.
NOT_FROM_THE_USER = "<task-notification"


def reply(event: Json, chat: str, folder: str, caller: str) -> Json:
    name = event["hook_event_name"]
    if name not in ("UserPromptSubmit", "PreToolUse", "Stop") or event.get("agent_id"):
        return {}
    signals.install()
    os.environ["RO_CHAT"] = chat
    root = project.find_root(Path(folder))
    with files.locked(f"gate-{files.key_for(Path(chat))}"):
        if turns.is_echo(chat, files.key_for(Path(ascii(event))), caller):
            return {}
        if name != "UserPromptSubmit":
            return _ruled(event, chat, root)
        if not (prompt := str(event.get("prompt") or "")).lstrip().startswith(NOT_FROM_THE_USER):
            turns.begin(chat, root, prompt)
    return {}


def _ruled(event: Json, chat: str, root: Path) -> Json:
    from ro.review.gate import judging
    from ro.review.planning import plan_sources

    if event["hook_event_name"] == "Stop":
        ruling = judging.at_stop(chat, root, plan_sources.proposed(event) if chat.startswith("codex:") else None)
        block: Json = {"decision": "block", "reason": ruling.to_agent}
    else:
        ruling = judging.at_plan(chat, plan_sources.presented(event["tool_input"], chat))
        denial = {"permissionDecision": "deny", "permissionDecisionReason": ruling.to_agent}
        block = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
    return (block if ruling.to_agent else {}) | ({"systemMessage": ruling.to_user} if ruling.to_user else {})
