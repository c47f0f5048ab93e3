"""Removing one entry from a memory file. Every other byte stays, but for a blank line beside it."""

import re
from pathlib import Path
from typing import NamedTuple

from ro import files, masking
from ro.errors import RoError
from ro.memory import edit, entries, sources
from ro.memory.entries import MemoryEntry
from ro.memory.outline import parse_outline

MAX_SHOWN = 10
MAX_SHOWN_CHARS = 100


class RemovedEntry(NamedTuple):
    file: str
    line: int
    text: str


class _MemoryDocument(NamedTuple):
    bom: str
    lines: list[str]  # with their ends

    @property
    def bare_lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in self.lines]


def remove_entry(root: Path, wanted: str) -> RemovedEntry:
    """Remove the one entry of `memory/*.md` that is at this FILE:LINE, or has these words."""
    with sources.lock_project(root):
        found = sources.MemoryFiles()
        found.add_project(root, configured=())
        documents = {file.name: _read(Path(file.path)) for file in found.files}
        existing = []
        for name, document in documents.items():
            existing += entries.parse_entries(name, "\n".join(document.bare_lines))
        entry = _find_only_match(existing, wanted.strip())
        document = documents[entry.file]
        start, end = _find_span(document.bare_lines, entry)
        text = "".join([document.bom, *document.lines[:start], *document.lines[end:]])
        path = sources.resolve_for_writing(root, entry.file)
        files.write(path, text.encode(errors="surrogateescape"))
    return RemovedEntry(entry.file, entry.line, _show("\n".join(document.bare_lines[start:end])))


def _read(path: Path) -> _MemoryDocument:
    text = path.read_bytes().decode(errors="surrogateescape")
    if "\0" in text:  # binary or UTF-16, which is never read as memory
        return _MemoryDocument("", [])
    return _MemoryDocument(*edit.split_lines(text))


def _find_only_match(existing: list[MemoryEntry], wanted: str) -> MemoryEntry:
    matches = _find_matches(existing, wanted)
    if not matches:
        raise RoError(
            "No entry in memory/ has those words, or starts at that line. "
            "`ro memory search` gives the FILE:LINE of each."
        )
    if len(matches) > 1:
        lines = [f"{len(matches):,} entries match, so none was removed. Name one as FILE:LINE."]
        for entry in matches[:MAX_SHOWN]:
            opening = _show(entry.text).partition("\n")[0][:MAX_SHOWN_CHARS]
            lines.append(f"{entry.file}:{entry.line}: {opening}")
        raise RoError("\n".join(lines))
    return matches[0]


def _find_matches(existing: list[MemoryEntry], wanted: str) -> list[MemoryEntry]:
    """Return the entry at this place, or else those that say just this, or else that contain it."""
    place = re.fullmatch(r"(?i)(?:memory/)?(.+\.md):([0-9]{1,9}):?", wanted)
    if place:
        at = (f"memory/{place[1]}".lower(), int(place[2]))
        return [entry for entry in existing if (entry.file.lower(), entry.line) == at]
    key = entries.duplicate_key(wanted)
    if not key:
        return []
    same = [entry for entry in existing if entries.duplicate_key(entry.text) == key]
    matches = same or [entry for entry in existing if _contains(entry.text, key)]
    if len(matches) == 1 and not same:
        _refuse_one_part(matches[0], key)
    return matches


def _contains(text: str, key: str) -> bool:
    return key in " ".join(text.casefold().split())


def _refuse_one_part(entry: MemoryEntry, key: str) -> None:
    """Raise if the words name only one of an entry's paragraphs, items or rows."""
    parts = re.split(r"\n\s*\n|\n(?=\s*(?:[-*+•] |\d+[.)] |\|))", entry.text)
    body = [part for part in parts if not part.startswith("#")]
    if len(body) > 1 and not _contains(parts[0], key):
        raise RoError(
            "Those words are only a part of this entry, so nothing was removed. Edit the file, "
            f"or remove all of it as {entry.file}:{entry.line}.\n{_show(entry.text)}"
        )


def _find_span(lines: list[str], entry: MemoryEntry) -> tuple[int, int]:
    """Return the lines of an entry, with the blank ones that would be left over."""
    if entries.is_whole_file(entry, lines):
        return 0, len(lines)
    start = entry.line - 1
    end = _find_section_end(lines, entry) or start + entry.text.count("\n") + 1
    if start == 0 or not lines[start - 1].strip():
        while end < len(lines) and not lines[end].strip():
            end += 1
    if end >= len(lines):
        while start and not lines[start - 1].strip():
            start -= 1
    return start, end


def _find_section_end(lines: list[str], entry: MemoryEntry) -> int | None:
    """Return the end of an entry that is a whole section, whose text is tidier than its lines."""
    for section in parse_outline(lines).walk():
        if section.heading.level and section.heading.start == entry.line - 1:
            *_, last = section.walk()
            return edit.find_section_end(last)
    return None


def _show(text: str) -> str:
    return masking.mask(text.strip().encode(errors="replace").decode())
