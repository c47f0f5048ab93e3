"""`ro hook`: what Claude Code and Codex call, with one event as JSON on stdin.

A tool's event comes on every edit, so its path imports next to nothing: no typing, pathlib, store or git.
"""

import json
import os
import sys

from ro import encoding
from ro.gate import activity, switch

PLAN_TOOL = "ExitPlanMode"
PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def main(args: list[str]) -> int:
    """Always 0, since to the hosts 2 means "block". `args` name the copy of the plugin that called."""
    if os.environ.get("RO_DEPTH", "0") not in ("", "0") or os.isatty(0):
        return 0
    try:
        reply = _reply(json.loads(sys.stdin.buffer.read().decode(errors="replace")), " ".join(args))
    except BaseException as error:  # a cancel too: nothing may hold the chat
        cause = "".join(
            char if char.isprintable() else " " for char in str(error)[:600] or type(error).__name__
        )
        reply = {"systemMessage": f"ro gate: not reviewed. {cause}"}
    if reply:
        print(json.dumps(reply))
    return 0


def _reply(event: dict[str, object], caller: str) -> dict[str, object]:
    name, tool, folder = event.get("hook_event_name"), event.get("tool_name"), _gated_folder(event)
    if not event.get("session_id") or not folder:
        return {}
    chat = f"{'codex' if 'turn_id' in event else 'claude'}:{event['session_id']}"
    if name == "PostToolUse":
        activity.note(
            chat,
            [
                os.path.join(folder, encoding.as_path(path))
                for path in _edited(event.get("tool_input"))
            ],
        )
    elif (
        name == "PreToolUse" and tool != PLAN_TOOL
    ):  # beforehand, since a command that fails has no later event
        activity.note(chat, [])
    else:
        from ro.hooks import turn_events

        return turn_events.reply(event, chat, folder, caller)
    return {}


def _gated_folder(event: dict[str, object]) -> str:
    """Where the chat is, or else where it began, if the gate is on there. A `cd` must not take a turn out of it."""
    began = "" if "turn_id" in event else os.environ.get("CLAUDE_PROJECT_DIR", "")
    now = encoding.as_path(str(event.get("cwd") or "")) or os.getcwd()
    return next((place for place in (now, began) if place and switch.lookup(place)[0]), "")


def _edited(given: object) -> list[str]:
    """The files in an edit tool's input: one from Claude Code, or those of Codex's patch."""
    if not isinstance(given, dict):
        return []
    if path := given.get("file_path") or given.get("notebook_path"):
        return [str(path)]
    lines = str(given.get("command")).split("\n")
    return [line.partition(": ")[2].strip() for line in lines if line.startswith(PATCH_HEADERS)]
