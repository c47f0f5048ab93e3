"""Splitting a memory file into entries, each of which goes to the model whole or not at all."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ro import fts
from ro.memory.outline import BULLET, MarkdownBlock, MarkdownSection, parse_outline, section_title

# By default. A longer section is split into its parts, and a longer block into its lines.
MAX_ENTRY_BYTES = 12 * 2**10
MAX_TABLE_BYTES = 2 * 2**10  # a longer table is split into its rows
MAX_HEADINGS_CHARS = 1000  # since every entry under them carries them
MAX_TITLE_CHARS = 120  # in the list of what a prompt leaves out
MIN_STATEMENT_WORDS = 3  # a shorter heading over nothing is an empty section
MAX_ITEMS_IN_PROSE = 8  # with more, the prose only introduces a list of entries
MAX_RECORD_BLOCKS = 2 * MAX_ITEMS_IN_PROSE

# The last word of a short heading that stands over many entries.
_COLLECTION_WORDS = """
decisions notes constraints patterns goals state conventions context memory rules progress relevant
log lessons preferences
"""
# The subheadings or labels inside one architecture decision record (ADR).
_RECORD_PARTS = (
    "status",
    "context",
    "decision",
    "consequences",
    "rationale",
    "decision outcome",
    "alternatives",
)
_NUMBERED_TITLE = r"\W{0,2}(?:[a-z]{1,8}[-_ #]{0,2})?[0-9]"
_PLACEHOLDERS = {
    "",
    "none",
    "none yet",
    "none so far",
    "nothing yet",
    "nothing recorded yet",
    "empty",
    "todo",
    "tbd",
    "n/a",
    "no decisions yet",
    "no decisions recorded yet",
    "no entries yet",
    "no notes yet",
    "placeholder",
    # What Codex-OS left in the files that it created.
    "project bootstrapped automatically by `ro",
    "project bootstrapped automatically by `ro-claude",
    "detected project type: frontend",
    "detected project type: backend",
    "detected project type: writing",
    "detected project type: general",
    "keep updates concise and durable",
}


class MemoryEntry(NamedTuple):
    """One note or decision: a list item, a paragraph, a table's row or a whole section."""

    file: str
    line: int
    headings: str  # the lines that it stands under, outermost first
    text: str


def parse_entries(file: str, text: str, max_bytes: int = MAX_ENTRY_BYTES) -> list[MemoryEntry]:
    """Return the entries of a file, without comments, placeholders and empty sections."""
    lines = text.split("\n")
    return list(_EntryParser(file, lines, max_bytes).split_section(parse_outline(lines), ""))


def is_whole_file(entry: MemoryEntry, lines: list[str]) -> bool:
    """Whether the entry is all of its file, as a short 0007-use-postgres.md is."""
    parser = _EntryParser(entry.file, lines, MAX_ENTRY_BYTES)
    return entry.line == 1 and entry.text == parser.section_text(parse_outline(lines))


def render_entries(entries: Iterable[MemoryEntry]) -> str:
    """Turn entries of one file back into Markdown, each under its headings."""
    parts: list[str] = []
    previous_headings = [""]
    previous_was_item = False
    for entry in entries:
        headings = entry.headings.split("\n")
        for piece in [*_drop_repeated_headings(headings, previous_headings), entry.text]:
            if not piece:
                continue
            is_item = piece.startswith(("|", " ", "\t")) or bool(BULLET.match(piece))
            if parts:
                parts.append("\n" if is_item and previous_was_item else "\n\n")
            parts.append(piece)
            previous_was_item = is_item
        previous_headings = headings
    return "".join(parts)


def find_heading(entry: MemoryEntry) -> str:
    """Return the title that tells what an entry is about: its own, or else those above it.

    The file's own title says nothing of one entry among many.
    """
    first_line = entry.text.partition("\n")[0]
    if re.match(r"#{1,6}\s", first_line):
        lines = [first_line]
    else:
        lines = [line for line in entry.headings.split("\n") if line.startswith("#")]
        lines = lines[1:] or lines
    title = " > ".join(line.strip("# \t") for line in lines[-2:])
    if len(title) > MAX_TITLE_CHARS:
        return f"{title[:MAX_TITLE_CHARS].rpartition(' ')[0] or title[:MAX_TITLE_CHARS]}..."
    return title


def count_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def duplicate_key(text: str) -> str:
    """Return what two entries share if they say the same.

    That is all but the heading, list marker, letter case, spacing and final stop.
    """
    if text.startswith("#"):
        text = text.partition("\n\n")[2] or text.lstrip("#")
    marker = BULLET.match(text)
    if marker:
        text = text[marker.end() :]
    return " ".join(text.casefold().split()).rstrip(".。")


def is_placeholder(text: str) -> bool:
    return text.strip(" \t\n\xa0-*+•_.…()[]<>`=").lower() in _PLACEHOLDERS


def _drop_repeated_headings(headings: list[str], previous: list[str]) -> list[str]:
    for depth, (heading, earlier) in enumerate(zip(headings, previous, strict=False)):
        if heading != earlier:
            return headings[depth:]
    return headings[len(previous) :]


def _is_collection_word(word: str) -> bool:
    return word in fts.parse_word_list(_COLLECTION_WORDS)


def _find_nested_starts(item_lines: list[str]) -> list[int]:
    """Return the indexes of the least indented lines below a list item's first, or else [0]."""
    indents = [len(line) - len(line.lstrip()) for line in item_lines[1:] if line.strip()]
    indent = min(indents, default=0)
    starts = [n for n in range(1, len(item_lines)) if item_lines[n][indent : indent + 1].strip()]
    return starts or [0]


class _EntryParser:
    """Decides where the entries of one file begin and end."""

    def __init__(self, file: str, lines: list[str], max_bytes: int) -> None:
        self.file = file
        self.lines = lines
        self.max_bytes = max_bytes

    def split_section(self, section: MarkdownSection, headings: str) -> Iterator[MemoryEntry]:
        """Yield the section as one entry if it is one and fits, and otherwise its parts."""
        if self._is_statement(section) or self._is_record(section):
            text = self.section_text(section)
            if count_bytes(text) <= self.max_bytes:
                if text:
                    yield MemoryEntry(self.file, section.heading.start + 1, headings, text)
                return
        headings = f"{headings}\n{self._heading_line(section)}".strip("\n")[:MAX_HEADINGS_CHARS]
        for block in self._content_blocks(section):
            yield from self._split_block(block, headings)
        for child in section.children:
            yield from self.split_section(child, headings)

    def _is_statement(self, section: MarkdownSection) -> bool:
        """Whether a heading with nothing under it is itself a note, as "Never use MySQL" is."""
        if section.children or not section.heading.level:
            return False
        # A horizontal rule does not count as content.
        if any(self._block_text(block).strip("-*_ ") for block in section.blocks):
            return False
        words = fts.split_words(section_title(self.lines, section))
        return len(words) >= MIN_STATEMENT_WORDS and not _is_collection_word(words[-1])

    def _is_record(self, section: MarkdownSection) -> bool:
        """Whether the section is one decision, as in an ADR, rather than a heading over several."""
        if not section.heading.level:
            return self._is_record_file(section)
        words = section_title(self.lines, section).lower().split()
        is_numbered = bool(re.match(_NUMBERED_TITLE, " ".join(words)))
        if section.children:
            return self._has_record_subsections(section, is_numbered)
        blocks = self._content_blocks(section)
        fields = [label for label in map(self._block_label, blocks) if label in _RECORD_PARTS]
        if len(fields) >= 2:
            # A second "Status:" belongs to a second decision.
            return len(set(fields)) == len(fields)
        if 0 < len(words) <= 3 and _is_collection_word(words[-1]) and not is_numbered:
            return False
        item_count = sum(block.kind == "item" for block in blocks)
        is_short = item_count <= MAX_ITEMS_IN_PROSE and len(blocks) <= MAX_RECORD_BLOCKS
        has_prose = item_count < len(blocks)
        return is_short and (is_numbered or has_prose)

    def _is_record_file(self, document: MarkdownSection) -> bool:
        """Whether the whole file is one short decision, such as 0007-use-postgres.md."""
        file_name = self.file.rpartition("/")[2]
        if not file_name[:1].isdigit():
            return False
        return all(len(section.blocks) <= MAX_RECORD_BLOCKS for section in document.walk())

    def _has_record_subsections(self, section: MarkdownSection, is_numbered: bool) -> bool:
        """Whether the subheadings are an ADR's, or a few short ones under a numbered title."""
        titles = [
            section_title(self.lines, child).lower().rstrip(":") for child in section.children
        ]
        if sum(title in _RECORD_PARTS for title in titles) >= 2:
            return True
        return is_numbered and len(titles) <= 8 and all(len(title.split()) <= 3 for title in titles)

    def section_text(self, section: MarkdownSection) -> str:
        """Return the section with its heading and subsections, or "" if it has no content."""
        if self._is_statement(section):
            return self._heading_line(section)
        parts = []
        previous_end = 0
        for block in self._content_blocks(section):
            parts.append("\n" if block.start == previous_end else "\n\n")
            parts.append(self._block_text(block))
            previous_end = block.end
        for child in section.children:
            text = self.section_text(child)
            if text:
                parts.append(f"\n\n{text}")
        if not parts:
            return ""
        body = "".join(parts).lstrip("\n")
        return f"{self._heading_line(section)}\n\n{body}".strip("\n")

    def _split_block(self, block: MarkdownBlock, headings: str) -> Iterator[MemoryEntry]:
        """Yield the block as one entry if it fits, else its nested items, rows or lines."""
        text = self._block_text(block)
        is_table = text.startswith("|") and block.end - block.start > 2
        max_bytes = min(MAX_TABLE_BYTES, self.max_bytes) if is_table else self.max_bytes
        if count_bytes(text) <= max_bytes:
            yield MemoryEntry(self.file, block.start + 1, headings, text)
            return
        lines = self.lines[block.start : block.end]
        if block.kind == "item":
            starts = _find_nested_starts(lines)
        elif is_table:
            starts = list(range(2, len(lines)))
        else:
            starts = list(range(len(lines)))
        # A table's header, or the item over a list, serves as a heading unless it is too long.
        head = lines[: starts[0]]
        if count_bytes("".join(head)) > MAX_HEADINGS_CHARS:
            head = []
            starts.insert(0, 0)
        headings = "\n".join([headings, *head]).strip("\n")
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
            row = "\n".join(lines[start:end]).rstrip()
            if row:
                yield MemoryEntry(self.file, block.start + start + 1, headings, row)

    def _content_blocks(self, section: MarkdownSection) -> list[MarkdownBlock]:
        return [
            block
            for block in section.blocks
            if block.kind != "comment" and not is_placeholder(self._block_text(block))
        ]

    def _heading_line(self, section: MarkdownSection) -> str:
        """Return the heading in the `#` form, even if the file underlines it."""
        if not section.heading.level:
            return ""
        line = self.lines[section.heading.start].strip()
        if line.startswith("#"):
            return line
        return f"{'#' * section.heading.level} {line}"

    def _block_label(self, block: MarkdownBlock) -> str:
        """Return "status" for a block that begins "- **Status**: accepted"."""
        return self.lines[block.start].partition(":")[0].strip("-*+_ ").lower()

    def _block_text(self, block: MarkdownBlock) -> str:
        return "\n".join(self.lines[block.start : block.end]).rstrip()
