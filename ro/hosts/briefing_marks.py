"""The marks around a briefing that ro gives a chat, by which its words are told from the user's."""

from collections.abc import Sequence

from ro.hosts.interfaces import ACKNOWLEDGEMENT
from ro.hosts.transcripts import ChatEntry, StoryKind

OPENING = "<ro-handover>"
CLOSING = "</ro-handover>"
TASK_HEADING = "# Task\n\n"  # before the user's words, if the briefing went with a task


def drop_own(entries: Sequence[ChatEntry]) -> list[ChatEntry]:
    """Leave out the briefings that ro gave this chat, and keep the words that came with them."""
    kept = []
    for entry in entries:
        if entry.kind is StoryKind.REQUEST and OPENING in entry.text:
            after = entry.text.rpartition(CLOSING)[2]
            entry = entry._replace(text=after.rpartition(TASK_HEADING)[2].strip())
        if entry.text and entry.text != ACKNOWLEDGEMENT:
            kept.append(entry)
    return kept
