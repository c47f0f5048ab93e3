"""Adding an entry to a memory file, in the file's own style."""

import re
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

from ro import files, masking
from ro.errors import RoError
from ro.memory import entries, scaffold, sources
from ro.memory.entries import MemoryEntry
from ro.memory.outline import BULLET, MarkdownSection, parse_outline, section_title

BOM = "\ufeff"
TEMPLATE_SECTIONS = ("durable decisions", "current state")
_GENERAL_SECTIONS = ("decisions", "accepted", "general", "notes", "other")
_NEWLINE = r"\r\n|\r|\n"
# The start of a numbered or dated heading: "ADR-007: ", "12. ", "2026-03-01 - ".
_LABEL = re.compile(r"(?P<prefix>\D{0,9}?)(?P<number>\d{4}-\d\d-\d\d|\d{1,6})(?P<suffix>\W{1,4})")


class AddedEntry(NamedTuple):
    file: str
    line: int
    added: bool  # False if the file had it already


class _LineEdit(NamedTuple):
    """New lines to put in place of `lines[start:end]`."""

    start: int
    end: int
    lines: list[str]


def add_entry(root: Path, name: str, text: str, section: str = "") -> AddedEntry:
    """Add `text` to `memory/<name>.md`, unless it is there already.

    Every other byte stays, apart from a placeholder that the entry replaces.
    """
    text = _clean_entry(text)
    section = " ".join(section.strip("# ").split())
    addition = f"{section}\n{text}"
    if masking.mask(addition) != addition:
        raise RoError(
            "That seems to hold a secret, and memory is committed and sent to models. "
            "Say where it is kept."
        )
    with sources.lock_project(root):
        path = sources.resolve_for_writing(root, _memory_file_name(name))
        file_name = str(path.relative_to(root))
        before = _read_for_editing(path, file_name, addition)
        lines = re.split(_NEWLINE, before.removeprefix(BOM))
        existing = entries.parse_entries(file_name, "\n".join(lines))
        key = entries.duplicate_key(text)
        for entry in existing:
            if entries.duplicate_key(entry.text) == key:
                return AddedEntry(file_name, entry.line, added=False)
        if not section and _has_section_per_entry(existing):
            edit = _plan_new_section(lines, existing, text)
        else:
            edit = _plan_list_item(lines, text, section)
        files.write(path, _apply_edit(before, edit).encode(errors="surrogateescape"))
    first_line = text.partition("\n")[0]
    offset = next(n for n, line in enumerate(edit.lines) if line.endswith(first_line))
    return AddedEntry(file_name, edit.start + offset + 1, added=True)


def split_lines(text: str) -> tuple[str, list[str]]:
    """Return a file's byte order mark, if it has one, and its lines with their ends."""
    bom = BOM if text.startswith(BOM) else ""
    return bom, re.findall(rf"[^\r\n]*(?:{_NEWLINE})|[^\r\n]+", text.removeprefix(BOM))


def _clean_entry(text: str) -> str:
    """Strip spare white space and a list marker, and refuse what cannot be an entry."""
    text = "\n".join(line.rstrip() for line in text.removeprefix(BOM).strip().splitlines())
    if text.startswith(("- ", "* ")):
        text = text[2:].lstrip()
    if entries.is_placeholder(text):
        raise RoError(
            'There is nothing to record. Example: ro memory add "Money is stored in cents."'
        )
    # Control characters other than tab and newline, and surrogates.
    if re.search("[\x00-\x08\x0b-\x1f\ud800-\udfff]", text):
        raise RoError("The entry holds control characters or is not UTF-8. Give it as plain text.")
    if entries.count_bytes(text) > entries.MAX_ENTRY_BYTES:
        raise RoError(
            f"An added entry is limited to {entries.MAX_ENTRY_BYTES // 2**10} KB. "
            "Shorten it or edit the file."
        )
    return text


def _memory_file_name(name: str) -> str:
    stem = re.sub(r"(?i)^memory/|\.md$", "", name)
    if not re.fullmatch(r"\w[\w .-]{0,80}", stem) or sources.is_shared_copy(f"{stem}.md"):
        raise RoError(
            f"`{name[:80]}` cannot be a memory file. "
            "Give a plain name, such as decisions or context."
        )
    return f"memory/{stem}.md"


def _read_for_editing(path: Path, file_name: str, addition: str) -> str:
    """Return the file's text, with any invalid bytes preserved, or that of a new file."""
    if not path.exists():
        if file_name.lower() in scaffold.MEMORY_FILES:
            return scaffold.read_template(file_name.lower()).decode()
        return f"# {path.stem.capitalize()}\n"
    if path.stat().st_size > sources.MAX_BYTES:
        raise RoError(
            f"{file_name} is past the {sources.MAX_BYTES // 2**20} MB that memory may have. "
            "Prune it first."
        )
    text = path.read_bytes().decode(errors="surrogateescape")
    # ASCII can be added to a file in Latin-1 and the like, but not to one in UTF-16.
    if "\0" in text or (not addition.isascii() and re.search("[\udc80-\udcff]", text)):
        raise RoError(
            f"{file_name} is not UTF-8, and adding to it would mix two encodings. "
            "Save it as UTF-8 first."
        )
    return text


def _list_section_headings(existing: list[MemoryEntry]) -> list[str]:
    """Return the heading line of each entry that is a whole section."""
    return [entry.text.partition("\n")[0] for entry in existing if entry.text.startswith("##")]


def _has_section_per_entry(existing: list[MemoryEntry]) -> bool:
    """Whether the file gives each decision a heading of its own, as a log of ADRs does."""
    titles = [heading.partition(" ")[2] for heading in _list_section_headings(existing)]
    if 2 * len(titles) < len(existing):
        return False
    if any(title.lower() in TEMPLATE_SECTIONS for title in titles):
        return False
    return len(titles) > 1 or any(map(_LABEL.match, titles))


def _plan_new_section(lines: list[str], existing: list[MemoryEntry], text: str) -> _LineEdit:
    """Add `text` at the end of the file, under a heading made from its first words."""
    headings = _list_section_headings(existing)
    first_clause = re.split(r"[.;:] |[。\n]", text)[0][:200].rstrip(".")
    summary = textwrap.shorten(first_clause, 70, placeholder="") or text[:30]
    title = " ".join(f"{_next_label(headings)}{summary}".split())
    hashes = headings[-1].partition(" ")[0]
    end = max(number for number, line in enumerate(lines, 1) if line.strip())
    return _LineEdit(end, end, ["", f"{hashes} {title}", "", *text.split("\n")])


def _next_label(headings: list[str]) -> str:
    """Continue the headings' numbers ("ADR-008: ") or dates. Return "" if they have neither."""
    matches = [_LABEL.match(heading.partition(" ")[2]) for heading in headings]
    labels = [match for match in matches if match]
    if not labels:
        return ""
    highest = max(labels, key=lambda label: int(label["number"].replace("-", "")))
    number = highest["number"]
    if "-" in number:
        return f"{highest['prefix']}{time.strftime('%Y-%m-%d')}{highest['suffix']}"
    return f"{highest['prefix']}{int(number) + 1:0{len(number)}}{highest['suffix']}"


def _plan_list_item(lines: list[str], text: str, title: str) -> _LineEdit:
    """Add `text` as a list item under the heading `title`, which is made if it is missing."""
    sections = list(parse_outline(lines).walk())
    title = title or _choose_default_section(lines, sections)
    if not title:
        return _append_to_section(lines, text, sections[-1], sections)
    for section in sections:
        if section_title(lines, section).lower() == title.lower():
            return _append_to_section(lines, text, section, sections)
    levels = [section.heading.level for section in sections if section.heading.level > 1]
    heading = f"{'#' * min(levels, default=2)} {title}"
    item = _format_item(text, _choose_marker(lines, [], sections))
    return _insert_paragraph(find_section_end(sections[-1]), [heading, "", *item])


def _append_to_section(
    lines: list[str], text: str, section: MarkdownSection, sections: list[MarkdownSection]
) -> _LineEdit:
    new_lines = _format_item(text, _choose_marker(lines, [section], sections))
    items = [block for block in section.blocks if block.kind == "item"]
    if not items:
        end = find_section_end(section)
        if end < len(lines) and lines[end].strip():
            new_lines.append("")
        return _insert_paragraph(end, new_lines)
    last = items[-1]
    if len(items) == 1 and last.end == last.start + 1 and entries.is_placeholder(lines[last.start]):
        return _LineEdit(last.start, last.end, new_lines)
    has_blank_lines_between = len(items) > 1 and items[-2].end < last.start
    if has_blank_lines_between:
        new_lines.insert(0, "")
    return _LineEdit(last.end, last.end, new_lines)


def find_section_end(section: MarkdownSection) -> int:
    if section.blocks:
        return section.blocks[-1].end
    return section.heading.end


def _insert_paragraph(at: int, new_lines: list[str]) -> _LineEdit:
    """Insert lines after a blank one, unless they begin the file."""
    if at > 0:
        new_lines = ["", *new_lines]
    return _LineEdit(at, at, new_lines)


def _choose_default_section(lines: list[str], sections: list[MarkdownSection]) -> str:
    """Return the heading to add under, or "" for the end of the file.

    The last section will not always do: under "Rejected", an entry would mislead.
    """
    titles = [section_title(lines, section).lower() for section in sections]
    for title in titles:
        if title in TEMPLATE_SECTIONS:
            return title
    leaves = [section_title(lines, section).lower() for section in sections if not section.children]
    for title in leaves:
        if title in _GENERAL_SECTIONS:
            return title
    is_log = any(char.isdigit() for char in titles[-1])
    if len(leaves) == 1 or is_log:
        return ""
    return "Notes"


def _choose_marker(
    lines: list[str], own: list[MarkdownSection], sections: list[MarkdownSection]
) -> str:
    """Return the next marker of the list in `own`, or else the file's last bullet."""
    markers = _list_markers(lines, own)
    if len(markers) > 1 and markers[-2] == markers[-1]:
        return markers[-1]  # some people number every item "1."
    if markers:
        return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), markers[-1])
    for marker in reversed(_list_markers(lines, sections)):
        if marker.strip() in "-*+•":
            return marker
    return "- "


def _list_markers(lines: list[str], sections: list[MarkdownSection]) -> list[str]:
    """Return the list markers in these sections, each with its indent and the space after it."""
    markers = []
    for section in sections:
        for block in section.blocks:
            bullet = BULLET.match(lines[block.start])
            if bullet:
                marker = bullet[0]
                markers.append(marker if marker[-1].isspace() else f"{marker} ")
    return markers


def _format_item(text: str, marker: str) -> list[str]:
    first, *rest = text.split("\n")
    indent = " " * len(marker.expandtabs(4))
    return [marker + first, *(textwrap.indent(line, indent) for line in rest)]


def _apply_edit(before: str, edit: _LineEdit) -> str:
    """Apply the edit with the file's commonest line ending, and keep its byte order mark."""
    bom, lines = split_lines(before)
    endings = re.findall(_NEWLINE, before)
    newline = max(("\n", "\r\n", "\r"), key=endings.count)
    head = "".join(lines[: edit.start])
    if head and not head.endswith(("\r", "\n")):
        head += newline
    added = "".join(line + newline for line in edit.lines)
    return bom + head + added + "".join(lines[edit.end :])
