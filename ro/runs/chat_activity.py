"""Reads from a chat's transcript when its agent was at work. The time between is the user's."""

from bisect import bisect_right
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ro import hosts
from ro.hosts import transcripts
from ro.hosts.transcripts import ChatEntry, StoryKind
from ro.runs.chat_spans import ChatSpan

SLACK_SECONDS = 2  # between a chat's edit and the row that tells of it
_NOT_WORK = (StoryKind.REQUEST, StoryKind.SUMMARY)


class WorkPeriod(NamedTuple):
    began: float
    ended: float


class SpanActivity(NamedTuple):
    periods: list[WorkPeriod]  # in order
    edited: frozenset[str] = frozenset()  # by its edit tools

    def covers(self, at: float) -> bool:
        begun = bisect_right(self.periods, at, key=lambda period: period.began)
        return bool(begun) and at <= self.periods[begun - 1].ended + SLACK_SECONDS


def read(span: ChatSpan) -> SpanActivity | None:
    """Return what the agent did in this span, or None if its transcript cannot tell."""
    entries = sorted((each for each in _read_entries(span) if each.at), key=lambda each: each.at)
    if not entries:
        return None
    periods = [
        WorkPeriod(earlier.at, entry.at)
        for earlier, entry in pairwise(entries[:1] + entries)
        if entry.kind not in _NOT_WORK
    ]
    within = [entry for entry in entries if entry.at >= span.start.at]
    return SpanActivity(periods, frozenset(transcripts.list_edited(within, span.start.root)))


def guess(span: ChatSpan) -> SpanActivity:
    """Take the agent to have been at work until its transcript last grew."""
    return SpanActivity([WorkPeriod(0, span.last_active())])


def _read_entries(span: ChatSpan) -> list[ChatEntry]:
    host = hosts.find_host(span.caller.host or "")
    reader = host.load_transcripts() if host else None
    if not (reader and span.transcript):
        return []
    with suppress(OSError):
        chat = reader.find_chat(span.caller.session or "")  # a rewind may have begun a new file
        return reader.read_transcript(chat.path if chat else Path(span.transcript)).entries
    return []
