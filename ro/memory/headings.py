"""Listing the headings of the memory that a prompt leaves out, so that the model can ask for it."""

from collections import Counter
from collections.abc import Iterable, Set
from itertools import chain

from ro.memory.entries import MemoryEntry, count_bytes, find_heading

Heading = tuple[str, str]  # a file, and a title in it


def list_left_out(
    taken: Set[MemoryEntry],
    matches: Iterable[MemoryEntry],
    newest: Iterable[tuple[str, str, int]],
    room: int,
) -> str:
    """List, in `room` bytes, the headings of the matches that were not taken, then the newest.

    `newest` gives each heading with the number of its entries.
    """
    taken_counts = Counter((entry.file, find_heading(entry)) for entry in taken)
    of_matches = ((entry.file, find_heading(entry)) for entry in matches if entry not in taken)
    of_others = (
        (file, title) for file, title, count in newest if count > taken_counts[file, title]
    )
    listed: dict[Heading, None] = {}
    files = set()
    for file, title in chain(of_matches, of_others):
        if not title or (file, title) in listed:
            continue
        room -= count_bytes(_format_title(title))
        if file not in files:
            room -= count_bytes(_format_file(file))
        if room < 0:
            break
        listed[file, title] = None
        files.add(file)
    return render_list(listed)


def render_list(headings: Iterable[Heading]) -> str:
    lines_by_file: dict[str, list[str]] = {}
    for file, title in headings:
        lines_by_file.setdefault(file, [_format_file(file)]).append(_format_title(title))
    return "".join(chain.from_iterable(lines_by_file.values()))


def _format_file(file: str) -> str:
    return f"Headings left out of {file}:\n"


def _format_title(title: str) -> str:
    return f"- {title}\n"
