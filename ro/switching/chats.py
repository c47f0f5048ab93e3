"""Finds a project's chats, in every host."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ro import hosts, masking, project
from ro.errors import RoError
from ro.hosts.base import Host
from ro.hosts.briefing_marks import drop_own
from ro.hosts.transcripts import ChatFile, StoryKind, TranscriptReader
from ro.providers.protocol import QuotaWindow
from ro.runs import quota
from ro.switching import fences, links

RECENT_SECONDS = 30 * 60  # before the latest chat's last activity
MAX_RECENT = 9
TITLE_BYTES = 2**20  # the first request is within these
MAX_TITLE = 60


class ListedChat(NamedTuple):
    file: ChatFile
    title: str  # masked


def host_of(chat: ChatFile) -> Host:
    host = hosts.find_host(chat.host)
    assert host
    return host


def reader_of(chat: ChatFile) -> TranscriptReader:
    reader = host_of(chat).load_transcripts()
    assert reader
    return reader


def find(chat_id: str) -> ChatFile | None:
    """Return the chat with this whole id, such as `codex:SESSION`, in any project."""
    name, _, session = chat_id.partition(":")
    host = hosts.find_host(name)
    reader = host.load_transcripts() if host and session else None
    return reader.find_chat(session) if reader else None


def find_partner(chat_id: str, host: Host | None = None) -> ChatFile | None:
    """Return the latest chat that this one was switched to or from, if that still exists."""
    partners = filter(None, map(find, links.list_partners(chat_id)))
    return next((each for each in partners if not host or each.host == host.name), None)


def find_by_prefix(root: Path, prefix: str) -> ChatFile:
    found = [
        chat
        for chat in list_all(root)
        if prefix and any(name.startswith(prefix) for name in (chat.session, chat.id))
    ]
    if not found:
        raise RoError(f"No chat of this project has the id `{prefix[:60]}`.")
    if len(found) > 1:
        ids = ", ".join(chat.session for chat in found[:MAX_RECENT])
        raise RoError(f"`{prefix}` fits several chats: {ids}. Give more of it.")
    return found[0]


def list_all(root: Path) -> Iterator[ChatFile]:
    """Yield the project's conversations, the latest first. A project inside it has its own."""
    readers = filter(None, (host.load_transcripts() for host in hosts.HOSTS))
    lists = [reader.list_chats(root) for reader in readers]
    for chat in heapq.merge(*lists, key=lambda chat: chat.modified, reverse=True):
        if chat.folder == root or project.find_root(chat.folder) == root:
            yield chat


def list_recent(root: Path, without_host: str = "") -> list[ListedChat]:
    """Return the user's latest chat, and those that were active shortly before it.

    A chat that was left counts only if there is no other, since its host still writes to it.
    """
    recent: list[ListedChat] = []
    left: list[ChatFile] = []
    for chat in list_all(root):
        is_old = recent and recent[0].file.modified - chat.modified > RECENT_SECONDS
        if is_old or len(recent) == MAX_RECENT:
            break
        is_adopted = links.is_adopted(chat.id)
        if chat.host == without_host or (links.is_from_a_run(chat.session) and not is_adopted):
            continue
        if fences.is_left(chat.session):
            left.append(chat)
            continue
        listed = describe(chat)
        if listed.title or is_adopted:
            recent.append(listed)
    return recent or [describe(chat) for chat in left[:1]]


def describe(chat: ChatFile) -> ListedChat:
    """Name a chat by its first request. One in which no agent has been asked has no title."""
    entries = drop_own(reader_of(chat).read_transcript(chat.path, TITLE_BYTES).entries)
    requests = [entry.text for entry in entries if entry.kind is StoryKind.REQUEST]
    worded = [text for text in requests if len(text.split()) > 1 or not text.startswith("/")]
    is_empty = len(entries) == len(requests) and not worded
    if is_empty and chat.path.stat().st_size <= TITLE_BYTES:
        return ListedChat(chat, "")
    first = next(iter(worded or requests), "(no request)")
    masked = masking.mask(first[: MAX_TITLE + masking.MAX_KEY_CHARS])
    title = " ".join(masked.split())
    if len(title) > MAX_TITLE:
        title = f"{title[: MAX_TITLE - 1].rstrip()}…"
    return ListedChat(chat, title)


def find_limit(host: Host, transcript: Path) -> QuotaWindow | None:
    """Return the limit at which a chat stands, unless that has reset."""
    reader = host.load_transcripts()
    limit = reader.read_limit(transcript) if reader else None
    return limit if limit and not quota.has_reset(limit) else None
