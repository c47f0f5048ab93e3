"""Choosing the entries of a memory that is past its budget."""

from collections.abc import Iterable

from ro.memory.entries import Entry, size
from ro.memory.index import Index

SMALL_ENTRY_BYTES = 40


def choose(index: Index, task: str, budget: int) -> tuple[list[Entry], set[Entry]]:
    """What fits, and those of them that match the task. Room that the matches leave goes to the newest entries."""
    room, most = _Room(budget), budget // SMALL_ENTRY_BYTES
    matches = index.ranked(task, most)
    room.take(matches)
    room.take(index.newest_first(most))
    return list(room.taken), room.taken & set(matches)


class _Room:
    def __init__(self, budget: int) -> None:
        self.left = budget
        self.taken: set[Entry] = set()
        self._paid: set[tuple[str, str]] = set()

    def take(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            above = {(entry.file, ""): entry.file, (entry.file, entry.headings): f"{entry.file}{entry.headings}"}
            cost = size(entry.text) + 2 + sum(size(text) + 12 for key, text in above.items() if key not in self._paid)
            if cost <= self.left and entry not in self.taken:
                self.left -= cost
                self.taken.add(entry)
                self._paid.update(above)
