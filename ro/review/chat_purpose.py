"""Reads what a change is for from the chat that made it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ro import hosts
from ro.hosts import briefing_marks, transcripts
from ro.hosts.transcripts import ChatEntry, StoryKind
from ro.review import purpose
from ro.review.purpose import Statement
from ro.runs.caller import Caller

MAX_TURNS = 6
_OUR_COMMANDS = ("/ro:", "$ro:")


def read_statements(root: Path, caller: Caller, paths: Collection[str]) -> list[Statement]:
    """Return what the user has asked since the chat began to work on these files, and its claim."""
    turns = _split_into_turns(_read_entries(caller))
    working = [index for index, turn in enumerate(turns) if _edits(root, turn, paths)]
    if not working:
        working = [index for index, turn in enumerate(turns) if _names(turn, paths)]
    if not working:
        return []
    # Later messages count too, since they may take something back.
    indexes = [*working[-MAX_TURNS:], *range(working[-1] + 1, len(turns))[-MAX_TURNS:]]
    requests = [turns[index][0].text for index in indexes]
    statements = [
        Statement(purpose.CHAT, text) for text in requests if not text.startswith(_OUR_COMMANDS)
    ]
    last = turns[working[-1]][-1]
    if last.kind is StoryKind.SAID:
        statements.append(Statement(purpose.CLAIM, last.text))
    return statements


def _read_entries(caller: Caller) -> list[ChatEntry]:
    host = hosts.find_host(caller.host)
    reader = host.load_transcripts() if host else None
    chat = reader.find_chat(caller.session) if reader else None
    if not (reader and chat):
        return []
    return briefing_marks.drop_own(reader.read_transcript(chat.path).entries)


def _split_into_turns(entries: Sequence[ChatEntry]) -> list[list[ChatEntry]]:
    """Return the chat's turns, each of which begins with the user's words."""
    turns: list[list[ChatEntry]] = []
    for entry in entries:
        if entry.kind is StoryKind.REQUEST:
            if entry.text != transcripts.IMAGE:
                turns.append([entry])
        elif turns:
            turns[-1].append(entry)
    return turns


def _edits(root: Path, turn: list[ChatEntry], paths: Collection[str]) -> bool:
    return any(path in paths for path in transcripts.list_edited(turn, root))


def _names(turn: list[ChatEntry], paths: Collection[str]) -> bool:
    """Whether a command or a subagent names one of the files. That is all that their edits show."""
    if turn[0].text.startswith(_OUR_COMMANDS):
        return False
    texts = [each.text for each in turn if each.kind in (StoryKind.COMMAND, StoryKind.SUBAGENT)]
    words = re.findall(r"[\w./-]*\w", "\n".join(texts))
    return any(word.removeprefix("./") in paths for word in words)
