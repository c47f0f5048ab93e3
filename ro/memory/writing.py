"""Adding an entry to a memory file, in the file's own style."""

import re
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

from ro import files, secrets
from ro.errors import RoError
from ro.memory import entries, scaffold, sources
from ro.memory.entries import Entry
from ro.memory.outline import BULLET, Section, outline, title

BOM = "\ufeff"
DEFAULT_SECTIONS = ("durable decisions", "current state")
_GENERAL_SECTIONS = ("decisions", "accepted", "general", "notes", "other")
_LABEL = re.compile(
    r"(\D{0,9}?)(\d{4}-\d\d-\d\d|\d{1,6})(\W{1,4})"
)  # "ADR-007: ", "12. ", "2026-03-01 - "


class Added(NamedTuple):
    file: str
    line: int
    added: bool  # False if the file had it already


class _Edit(NamedTuple):
    start: int
    end: int
    lines: list[str]


def add(root: Path, name: str, text: str, section: str = "") -> Added:
    """Add `text` to `memory/<name>.md`. Every other byte stays, apart from a placeholder that it replaces."""
    text, section = _checked(text), " ".join(section.strip("# ").split())
    if secrets.mask(both := f"{section}\n{text}") != both:
        raise RoError(
            "That seems to hold a secret, and memory is committed and sent to models. Say where it is kept."
        )
    with sources.locked(root):
        path = sources.writable(root, _file_name(name))
        shown = str(path.relative_to(root))
        before = _read(path, shown, adding=both)
        lines = re.split(r"\r\n|\r|\n", before.removeprefix(BOM))
        present = entries.parse(shown, "\n".join(lines))
        wanted = entries.gist(text)
        for entry in present:
            if entries.gist(entry.text) == wanted:
                return Added(shown, entry.line, False)
        edit = _as_record(lines, present, text) if not section else None
        edit = edit or _as_item(lines, text, section)
        files.write(path, _applied(before, edit).encode(errors="surrogateescape"))
    first = next(n for n, line in enumerate(edit.lines) if line.endswith(text.partition("\n")[0]))
    return Added(shown, edit.start + first + 1, True)


def _checked(text: str) -> str:
    text = "\n".join(line.rstrip() for line in text.removeprefix(BOM).strip().splitlines())
    text = text[2:].lstrip() if text.startswith(("- ", "* ")) else text
    if entries.is_placeholder(text):
        raise RoError(
            'There is nothing to record. Example: ro memory add "Money is stored in cents."'
        )
    if not all(
        char in "\n\t" or (char >= " " and not "\ud800" <= char <= "\udfff") for char in text
    ):
        raise RoError("The entry holds control characters or is not UTF-8. Give it as plain text.")
    if entries.size(text) > entries.MAX_ENTRY_BYTES:
        raise RoError(
            f"An added entry is limited to {entries.MAX_ENTRY_BYTES >> 10} KB. Shorten it or edit the file."
        )
    return text


def _file_name(name: str) -> str:
    stem = re.sub(r"(?i)^memory/|\.md$", "", name)
    if not re.fullmatch(r"\w[\w .-]{0,80}", stem) or sources.is_shared_copy(f"{stem}.md"):
        raise RoError(
            f"`{name[:80]}` cannot be a memory file. Give a plain name, such as decisions or context."
        )
    return f"memory/{stem}.md"


def _read(path: Path, shown: str, adding: str) -> str:
    if not path.exists():
        name = shown.lower()
        return (
            scaffold.template(name).decode()
            if name in scaffold.MEMORY
            else f"# {path.stem.capitalize()}\n"
        )
    if path.stat().st_size > sources.MAX_BYTES:
        raise RoError(
            f"{shown} is past the {sources.MAX_BYTES >> 20} MB that memory may have. Prune it first."
        )
    text = path.read_bytes().decode(errors="surrogateescape")
    if "\0" in text or (not adding.isascii() and re.search("[\udc80-\udcff]", text)):
        raise RoError(
            f"{shown} is not UTF-8, and adding to it would mix two encodings. Save it as UTF-8 first."
        )
    return text


def _as_record(lines: list[str], present: list[Entry], text: str) -> _Edit | None:
    """A new section, where the file has one for each decision."""
    headings = [
        entry.text.partition("\n")[0].partition(" ")
        for entry in present
        if entry.text.startswith("##")
    ]
    labels = [label for _, _, words in headings if (label := _LABEL.match(words))]
    is_template = any(words.lower() in DEFAULT_SECTIONS for _, _, words in headings)
    if 2 * len(headings) < len(present) or not (labels or len(headings) > 1) or is_template:
        return None
    words = (
        textwrap.shorten(re.split(r"[.;:] |[。\n]", text)[0][:200].rstrip("."), 70, placeholder="")
        or text[:30]
    )
    if labels:
        prefix, number, sign = max(
            labels, key=lambda label: int(label[2].replace("-", ""))
        ).groups()
        number = (
            time.strftime("%Y-%m-%d") if "-" in number else str(int(number) + 1).zfill(len(number))
        )
        words = f"{prefix}{number}{sign}{words}"
    end = max(n for n, line in enumerate(lines, 1) if line.strip())
    return _Edit(
        end, end, ["", f"{headings[-1][0]} {' '.join(words.split())}", "", *text.split("\n")]
    )


def _as_item(lines: list[str], text: str, name: str) -> _Edit:
    sections = list(outline(lines).walk())
    name = name or _default_section(lines, sections)
    section = next(
        (found for found in sections if name and title(lines, found).lower() == name.lower()), None
    )
    is_new = bool(name) and not section
    section = section or sections[-1]
    item = _item(lines, text, [] if is_new else [section], sections)
    end = (section.blocks or [section.heading])[-1].end
    if is_new:
        level = min(
            (found.heading.level for found in sections if found.heading.level > 1), default=2
        )
        return _Edit(end, end, [*[""] * bool(end), f"{'#' * level} {name}", "", *item])
    items = [block for block in section.blocks if block.kind == "item"]
    if not items:
        spaced = end < len(lines) and lines[end].strip()
        return _Edit(end, end, [*[""] * bool(end), *item, *[""] * bool(spaced)])
    last = items[-1]
    if len(items) == 1 and last.end == last.start + 1 and entries.is_placeholder(lines[last.start]):
        return _Edit(last.start, last.end, item)
    is_loose = len(items) > 1 and items[-2].end < last.start
    return _Edit(last.end, last.end, [*[""] * is_loose, *item])


def _default_section(lines: list[str], sections: list[Section]) -> str:
    """The heading to add under, or "" for the end of the file. Under one such as "Rejected", an entry would mislead."""
    titles = [title(lines, section).lower() for section in sections]
    innermost = [
        name for name, section in zip(titles, sections, strict=True) if not section.children
    ]
    usual = [name for name in titles if name in DEFAULT_SECTIONS]
    if known := usual or [name for name in innermost if name in _GENERAL_SECTIONS]:
        return known[0]
    is_a_log = any(map(str.isdigit, titles[-1]))
    return "" if len(innermost) == 1 or is_a_log else "Notes"


def _item(lines: list[str], text: str, own: list[Section], every: list[Section]) -> list[str]:
    """`text` behind the marker that its list uses, or else the file."""

    def markers(sections: list[Section]) -> list[str]:
        starts = (
            BULLET.match(lines[block.start]) for section in sections for block in section.blocks
        )
        return [
            start[0].rstrip() + (start[0][len(start[0].rstrip()) :] or " ")
            for start in starts
            if start
        ]

    used = markers(own)[-2:]
    marker = (used or [marker for marker in markers(every) if marker.strip() in "-*+•"] or ["- "])[
        -1
    ]
    if used != [marker, marker]:  # some number every item 1.
        marker = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), marker)
    first, *rest = text.split("\n")
    return [marker + first, *(line and " " * len(marker.expandtabs(4)) + line for line in rest)]


def _applied(before: str, edit: _Edit) -> str:
    body = before.removeprefix(BOM)
    line_end = max(("\n", "\r\n", "\r"), key=re.findall(r"\r\n|\r|\n", body).count)
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", body)
    head = "".join(lines[: edit.start])
    head += line_end * (head[-1:] not in "\r\n")
    added = "".join(line + line_end for line in edit.lines)
    return BOM * (body != before) + head + added + "".join(lines[edit.end :])
