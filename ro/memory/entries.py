"""Cutting a memory file into entries, which go to the model whole or not at all."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ro import search
from ro.memory.outline import BULLET, Block, Section, outline, title

MAX_ENTRY_BYTES = (
    12 * 2**10
)  # by default; a longer section is cut into its parts, a longer block into its lines
MAX_TABLE_BYTES = 2 * 2**10  # a longer table is cut into its rows
MAX_HEADINGS_CHARS = 1000  # since every entry under them carries them
MIN_STATEMENT_WORDS = 3  # a shorter heading over nothing is an empty section
MAX_ITEMS_IN_PROSE = 8  # with more, the prose only introduces a list of entries

# The last word of a short heading that stands over many entries.
_COLLECTIONS = """decisions notes constraints patterns goals state conventions context memory rules progress relevant
    log lessons preferences"""
_PARTS = (
    "status",
    "context",
    "decision",
    "consequences",
    "rationale",
    "decision outcome",
    "alternatives",
)
_NUMBERED = r"\W{0,2}(?:[a-z]{1,8}[-_ #]{0,2})?[0-9]"
_PLACEHOLDERS = {
    *(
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
    ),
    *(
        "no decisions yet",
        "no decisions recorded yet",
        "no entries yet",
        "no notes yet",
        "placeholder",
    ),
    # What Codex-OS left in the files that it created.
    *(f"project bootstrapped automatically by `{name}" for name in ("ro", "ro-claude")),
    *(f"detected project type: {kind}" for kind in ("frontend", "backend", "writing", "general")),
    "keep updates concise and durable",
}


class Entry(NamedTuple):
    file: str
    line: int
    headings: str  # the lines that it stands under, outermost first
    text: str


def parse(file: str, text: str, largest: int = MAX_ENTRY_BYTES) -> list[Entry]:
    """The entries of a file, less comments, placeholders and empty sections."""
    lines = text.split("\n")
    return list(_Cutter(file, lines, largest).entries(outline(lines), ""))


def render(entries: Iterable[Entry]) -> str:
    """Entries of one file as Markdown again, each under its headings."""
    parts: list[str] = []
    above, was_item = [""], False
    for entry in entries:
        headings = entry.headings.split("\n")
        same = next(
            (n for n, pair in enumerate(zip(above, headings, strict=False)) if pair[0] != pair[1]),
            len(above),
        )
        for piece in filter(None, [*headings[same:], entry.text]):
            is_item = piece.startswith(("|", " ", "\t")) or bool(BULLET.match(piece))
            parts += ["\n" if is_item and was_item else "\n\n", piece]
            was_item = is_item
        above = headings
    return "".join(parts[1:])


def tidied(file: str, text: str) -> str:
    return render(parse(file, text))


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def gist(text: str) -> str:
    """What two entries share if they say the same: all but heading, marker, letter case, spacing and final stop."""
    text = text.partition("\n\n")[2] or text.lstrip("#") if text.startswith("#") else text
    marker = BULLET.match(text)
    return " ".join(text[marker.end() if marker else 0 :].casefold().split()).rstrip(".。")


def is_placeholder(text: str) -> bool:
    return text.strip(" \t\n\xa0-*+•_.…()[]<>`=").lower() in _PLACEHOLDERS


class _Cutter:
    def __init__(self, file: str, lines: list[str], largest: int) -> None:
        self.file, self.lines, self.largest = file, lines, largest

    def entries(self, section: Section, above: str) -> Iterator[Entry]:
        is_one = self._is_statement(section) or self._is_record(section)
        if is_one and size(text := self._whole(section)) <= self.largest:
            if text:
                yield Entry(self.file, section.heading.start + 1, above, text)
            return
        above = f"{above}\n{self._heading(section)}".strip("\n")[:MAX_HEADINGS_CHARS]
        for block in self._content(section):
            yield from self._rows(block, above)
        for child in section.children:
            yield from self.entries(child, above)

    def _is_statement(self, section: Section) -> bool:
        """Whether a heading with nothing under it says something by itself, as "Never use MySQL" does."""
        if section.children or not section.heading.level:
            return False
        if any(self._text(block).strip("-*_ ") for block in section.blocks):  # more than a rule
            return False
        words = search.words(title(self.lines, section))
        return len(words) >= MIN_STATEMENT_WORDS and words[-1] not in _COLLECTIONS.split()

    def _is_record(self, section: Section) -> bool:
        """Whether the section is one decision, as in an ADR, rather than a heading over several."""
        if not section.heading.level:
            is_numbered = self.file.rpartition("/")[2][:1].isdigit()  # 0007-use-postgres.md
            return is_numbered and all(
                len(part.blocks) <= 2 * MAX_ITEMS_IN_PROSE for part in section.walk()
            )
        parts = [title(self.lines, child).lower().rstrip(":") for child in section.children]
        if sum(part in _PARTS for part in parts) >= 2:
            return True
        blocks = self._content(section)
        words = title(self.lines, section).lower().split()
        numbered = re.match(_NUMBERED, " ".join(words))
        if parts:
            return (
                bool(numbered) and len(parts) <= 8 and all(len(part.split()) <= 3 for part in parts)
            )
        labels = (
            self.lines[block.start].partition(":")[0].strip("-*+_ ").lower() for block in blocks
        )
        fields = [label for label in labels if label in _PARTS]
        if len(fields) >= 2:
            return len(set(fields)) == len(fields)
        if 0 < len(words) <= 3 and words[-1] in _COLLECTIONS.split() and not numbered:
            return False
        items = sum(block.kind == "item" for block in blocks)
        is_short = items <= MAX_ITEMS_IN_PROSE and len(blocks) <= 2 * MAX_ITEMS_IN_PROSE
        return is_short and (bool(numbered) or items < len(blocks))

    def _whole(self, section: Section) -> str:
        if self._is_statement(section):
            return self._heading(section)
        parts, end = [], 0
        for block in self._content(section):
            parts += ["\n" if block.start == end else "\n\n", self._text(block)]
            end = block.end
        parts += [f"\n\n{text}" for child in section.children if (text := self._whole(child))]
        return (
            f"{self._heading(section)}\n\n{''.join(parts).lstrip(chr(10))}".strip("\n")
            if parts
            else ""
        )

    def _rows(self, block: Block, above: str) -> Iterator[Entry]:
        text = self._text(block)
        is_table = text.startswith("|") and block.end - block.start > 2
        if size(text) <= (min(MAX_TABLE_BYTES, self.largest) if is_table else self.largest):
            yield Entry(self.file, block.start + 1, above, text)
            return
        lines = self.lines[block.start : block.end]
        if block.kind == "item":
            indent = min(
                (len(line) - len(line.lstrip()) for line in lines[1:] if line.strip()), default=0
            )
            starts = [
                n for n, line in enumerate(lines) if n and line[indent : indent + 1].strip()
            ] or [0]
        else:
            starts = list(range(2 * is_table, len(lines)))
        head = lines[: starts[0]]  # of a table, or the item over a list
        if size("".join(head)) > MAX_HEADINGS_CHARS:
            head, starts = [], [0, *starts]
        above = "\n".join([above, *head]).strip("\n")
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
            if row := "\n".join(lines[start:end]).rstrip():
                yield Entry(self.file, block.start + start + 1, above, row)

    def _content(self, section: Section) -> list[Block]:
        return [
            block
            for block in section.blocks
            if block.kind != "comment" and not is_placeholder(self._text(block))
        ]

    def _heading(self, section: Section) -> str:
        line, level = self.lines[section.heading.start].strip(), section.heading.level
        return "" if not level else line if line.startswith("#") else f"{'#' * level} {line}"

    def _text(self, block: Block) -> str:
        return "\n".join(self.lines[block.start : block.end]).rstrip()
