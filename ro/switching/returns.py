"""A person types in a chat that was left: what they are told, and how the chat takes over again."""

from pathlib import Path

from ro import masking, templates
from ro.hosts import transcripts
from ro.hosts.base import Host
from ro.hosts.transcripts import StoryKind
from ro.runs import chat_runs, story
from ro.switching import briefing, chats, fences, links
from ro.switching.briefing import UnseenWork

MAX_QUOTE = 200
MAX_NAMES = 8


def describe_meanwhile(chat_id: str, root: Path) -> list[str]:
    """Return a few lines on what the chat that took over has done."""
    work = _read_unseen(chat_id)
    if not work or not work.entries:
        return []
    masking.watch_project(root)
    lines = []
    for label, kind in (("Last asked there", StoryKind.REQUEST), ("Last said", StoryKind.SAID)):
        texts = [entry.text for entry in work.entries if entry.kind is kind]
        if texts:
            lines.append(f"{label}: {' '.join(masking.mask(texts[-1]).split())[:MAX_QUOTE]}")
    edited = transcripts.list_edited(work.entries, root)
    if edited:
        lines.append(f"Edited: {masking.mask(templates.format_names(edited, MAX_NAMES))}")
    return lines


def take_over(host: Host, session: str, root: Path) -> str:
    """Move the fence to the other chat, and return what this one's agent must be told."""
    chat_id = f"{host.name}:{session}"
    masking.watch_project(root)
    fences.lift(session)  # first, so that no fault below can hold the chat for good
    work = _read_unseen(chat_id)
    if not work:
        return ""
    told = briefing.write(work, root, host, is_short=True)
    links.record(work.chat.id, chat_id, told.position)
    fences.leave(work.chat.session, host.title)
    chat_runs.close_chat(root, work.chat.id)
    return told.text


def retell(host: Host, session: str, root: Path, since: float) -> str:
    """Return what the other chat has done since then, for a window that missed the return."""
    masking.watch_project(root)
    work = _read_unseen(f"{host.name}:{session}", is_all=True)
    if not work:
        return ""
    story.learn_secrets(work.entries)
    later = [entry for entry in work.entries if entry.at >= since]
    return briefing.write(work._replace(entries=later), root, host, is_short=True).text


def _read_unseen(chat_id: str, is_all: bool = False) -> UnseenWork | None:
    other = chats.find_partner(chat_id)
    if not other:
        return None
    told_up_to = 0 if is_all else links.position_told(other.id, chat_id)
    return briefing.read_unseen(chats.host_of(other), other, told_up_to)
