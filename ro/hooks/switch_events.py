"""Holds a chat that was left, and tells a user who is stuck at a limit of `ro switch`."""

import time
from pathlib import Path
from typing import NamedTuple

from ro import encoding, escaping, templates
from ro.hosts.base import EventKind, HookEvent, Host
from ro.switching import fences
from ro.switching.fences import Fence

TOLD_SECONDS = 15 * 60  # after that, more may have happened, and the person is told again


class FenceRuling(NamedTuple):
    reply: dict[str, object]
    is_held: bool  # if not, the event goes on to the gate


def rule_on_fence(host: Host, event: HookEvent, fence: Fence, plugin_copy: str) -> FenceRuling:
    kind = host.event_kind(event)
    session = host.event_session(event)
    moved = f"ro: this chat was moved to {fence.to} at {templates.format_time(fence.at)}"
    if kind == EventKind.MESSAGE and host.is_automatic(event):
        return _halt(host, kind, f"{moved}, so it does not go on by itself in this window.")
    if fence.is_back and kind != EventKind.MESSAGE:
        return FenceRuling({}, is_held=False)
    if kind in (EventKind.STOP, EventKind.OTHER):
        return FenceRuling({}, is_held=True)
    if kind != EventKind.MESSAGE:
        return _halt(host, kind, f"{moved}, and another agent works on these files. Stop now.")

    from ro import project
    from ro.switching import chats, returns, switch_tasks

    root = project.find_root(Path(host.event_folders(event)[-1]))
    running = switch_tasks.describe_running(root)
    if running:
        return _halt(host, kind, f"{moved}. {running}")
    if fence.is_back:
        fences.lift(session)
        missed = "" if host.shares_open_chats else returns.retell(host, session, root, fence.at)
        if not missed:
            return FenceRuling({}, is_held=False)
        notice = (
            f"{moved}, and came back in another window. Close that one if it is still open. "
            f"The agent here is told what happened in {fence.to}."
        )
        return FenceRuling(host.format_context(missed) | host.format_reply(kind, notice), False)
    if time.time() - fence.told_at > TOLD_SECONDS:
        fences.write(session, Fence(fence.at, fence.to, False, time.time(), plugin_copy))
        chat_id = f"{host.name}:{session}"
        meanwhile = returns.describe_meanwhile(chat_id, root)
        other = f"That holds the chat in {fence.to}."
        if not chats.find_partner(chat_id):
            other = f"Close the chat in {fence.to} first, since ro cannot find it to hold it."
        how = f"To go on here, send your message again. {other}"
        return _halt(host, kind, "\n".join([f"{moved}.", *meanwhile, how]))
    if fence.told_by != plugin_copy:  # a second copy of the plugin, with the same event
        return FenceRuling({}, is_held=True)
    told = returns.take_over(host, session, root)
    return FenceRuling(host.format_context(told) if told else {}, is_held=False)


def hint_at_limit(host: Host, event: HookEvent) -> str:
    """Return the hint for a message that follows a refusal. The message itself is still sent."""
    reader = host.load_transcripts()
    limit = reader.read_limit(Path(host.event_transcript(event))) if reader else None
    if not limit or (limit.resets_at and limit.resets_at <= time.time()):
        return ""
    return (
        f"ro: {host.title} is at its usage limit. "
        "To go on with this chat in the other CLI, run `ro switch` in a terminal."
    )


def _halt(host: Host, kind: str, reason: str) -> FenceRuling:
    printable = escaping.escape_controls(encoding.as_text(reason), invisible_too=True)
    return FenceRuling(host.format_halt(kind, printable), is_held=True)
