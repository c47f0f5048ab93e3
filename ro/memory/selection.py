"""Choosing the entries of a memory that is past its budget."""

from collections.abc import Iterable

from ro.memory import ranking
from ro.memory.entries import Entry, size
from ro.memory.index import Index

SMALL_ENTRY_BYTES = 40
BEST_MATCHES = 5
CONTEXT_SHARE = 0.25


def choose(index: Index, task: str, budget: int) -> tuple[set[Entry], set[Entry]]:
    """What fits, and those of them that match the task.

    The project's present state bears on every task, so it follows the very best matches. Room that the other matches
    leave goes to the newest entries.
    """
    room, most = _Room(budget), budget // SMALL_ENTRY_BYTES
    matches = ranking.ranked(index, task, most)
    room.take(matches[:BEST_MATCHES])
    for file in index.counts():
        if file.lower().endswith("memory/context.md"):
            room.take(index.first_of(file, most), leaving=room.left - int(budget * CONTEXT_SHARE))
    room.take(matches)
    if room.left >= SMALL_ENTRY_BYTES:
        room.take(index.newest_first(most))
    return room.taken, room.taken.intersection(matches)


class _Room:
    def __init__(self, budget: int) -> None:
        self.left = budget
        self.taken: set[Entry] = set()
        self._files: set[str] = set()
        self._headings: set[tuple[str, str]] = set()

    def take(self, entries: Iterable[Entry], leaving: int = 0) -> None:
        for entry in entries:
            if len(entry.text) > self.left or entry in self.taken:
                continue
            cost = size(entry.text) + 2
            if entry.file not in self._files:
                cost += size(entry.file) + 20  # the prompt names each file
            if (entry.file, entry.headings) not in self._headings:
                cost += size(entry.headings) + entry.headings.count("\n") + 2
            if cost <= self.left - max(leaving, 0):
                self.left -= cost
                self.taken.add(entry)
                self._files.add(entry.file)
                self._headings.add((entry.file, entry.headings))
