"""`ro hook`: what the hosts call, with one event as JSON on stdin.

A tool's event comes on every edit, so its path imports next to nothing: no typing, pathlib, store
or git.
"""

import json
import os
import sys

from ro import escaping, hosts
from ro.gate import activity, switch
from ro.hosts.base import EventKind, HookEvent, Host
from ro.switching import fences

MAX_ERROR = 600


def main(args: list[str]) -> int:
    """Answer one event. `args` name the copy of the plugin that called.

    The exit code is always 0, since to the hosts 2 means "block".
    """
    is_inside_a_run = os.environ.get("RO_DEPTH", "0") not in ("", "0")
    if is_inside_a_run or os.isatty(0):
        return 0
    host = hosts.DEFAULT_HOST
    try:
        event = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
        host = hosts.host_of_event(event)
        reply = _handle_event(host, event, plugin_copy=" ".join(args))
    except BaseException as error:  # a cancel too: nothing may hold the chat
        reply = host.format_reply(EventKind.OTHER, _describe_failure(error))
    if reply:
        print(json.dumps(reply))
    return 0


def _handle_event(host: Host, event: HookEvent, plugin_copy: str) -> dict[str, object]:
    """Hold a chat that was left, or pass the event to the gate. Return the reply to the host."""
    fence = fences.read(host.event_session(event))
    reply: dict[str, object] = {}
    if fence and fences.holds_here(fence):
        from ro.hooks import switch_events

        reply, is_held = switch_events.rule_on_fence(host, event, fence, plugin_copy)
        if is_held:
            return reply
    if host.event_kind(event) == EventKind.MESSAGE and host.event_transcript(event):
        from ro.hooks import switch_events

        reply |= host.format_reply(EventKind.MESSAGE, switch_events.hint_at_limit(host, event))
    return reply | _pass_to_gate(host, event, plugin_copy)


def _pass_to_gate(host: Host, event: HookEvent, plugin_copy: str) -> dict[str, object]:
    """Note a tool's use here, or pass the event on."""
    folder = next(filter(switch.is_on, host.event_folders(event)), None)
    session = host.event_session(event)
    if not folder or not session:
        return {}
    chat = f"{host.name}:{session}"  # as in `Caller`, which is too heavy to import here
    kind = host.event_kind(event)
    if kind == EventKind.EDIT:
        edited = [os.path.join(folder, path) for path in host.edited_files(event)]
        activity.record_tool_use(chat, edited)
    elif kind == EventKind.COMMAND:
        # It is noted beforehand, since a command that fails has no later event.
        activity.record_tool_use(chat, [])
    elif kind != EventKind.OTHER:
        from ro.hooks import turn_events

        return turn_events.handle_event(host, event, folder, plugin_copy)
    return {}


def _describe_failure(error: BaseException) -> str:
    cause = str(error)[:MAX_ERROR] or type(error).__name__
    printable = escaping.escape_controls(cause, invisible_too=True).replace("\n", " ")
    return f"ro gate: not reviewed. {printable}"
