"""A Markdown file as nested sections of blocks, each with its exact lines.

This is a line scanner and not a Markdown library, because it runs before every task and must not
re-flow anything.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

BULLET = re.compile(r"( {0,3})([-*+•]|[0-9]{1,9}[.)])(?:[ \t\xa0]+|$)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t\xa0]|$)")
_MAX_FRONT_MATTER_LINES = 50


class MarkdownBlock(NamedTuple):
    """A heading, a paragraph, a comment, or a list item with all that is nested in it."""

    kind: Literal["heading", "item", "text", "comment"]
    start: int  # index of its first line
    end: int  # index of the line after its last
    level: int = 0  # of a heading


class MarkdownSection(NamedTuple):
    """A heading, the blocks directly under it, and its subsections."""

    heading: MarkdownBlock
    blocks: list[MarkdownBlock]
    children: list["MarkdownSection"]

    def walk(self) -> Iterator["MarkdownSection"]:
        """Yield this section and all below it, in the file's order."""
        yield self
        for child in self.children:
            yield from child.walk()


def parse_outline(lines: list[str]) -> MarkdownSection:
    """Return the whole file as a section with an empty heading of level 0."""
    stack = [MarkdownSection(MarkdownBlock("heading", 0, 0), [], [])]
    for block in _scan_blocks(lines):
        if block.kind != "heading":
            stack[-1].blocks.append(block)
            continue
        while stack[-1].heading.level >= block.level:
            stack.pop()
        section = MarkdownSection(block, [], [])
        stack[-1].children.append(section)
        stack.append(section)
    return stack[0]


def section_title(lines: list[str], section: MarkdownSection) -> str:
    """Return the heading's text without its `#` marks, or "" for the file as a whole."""
    if not section.heading.level:
        return ""
    return lines[section.heading.start].strip("# \t\xa0")


def _scan_blocks(lines: list[str]) -> Iterator[MarkdownBlock]:
    at = _find_front_matter_end(lines)
    if at:
        yield MarkdownBlock("text", 0, at)
    last_comment_end = max((n for n, line in enumerate(lines) if "-->" in line), default=-1)
    while at < len(lines):
        if not lines[at].strip():
            at += 1
            continue
        block = _read_block(lines, at, last_comment_end)
        yield block
        at = block.end


def _read_block(lines: list[str], start: int, last_comment_end: int) -> MarkdownBlock:
    heading = _HEADING.match(lines[start])
    if heading:
        return MarkdownBlock("heading", start, start + 1, len(heading[1]))
    line = lines[start].strip()
    if line.startswith("<!--") and start <= last_comment_end:
        return _read_comment(lines, start)
    bullet = BULLET.match(lines[start])
    if bullet:
        return MarkdownBlock("item", start, _find_item_end(lines, start, len(bullet[1])))
    if _opening_fence(line):
        return MarkdownBlock("text", start, _find_fence_end(lines, start))
    level = _underline_level(lines, start + 1)
    if level:
        return MarkdownBlock("heading", start, start + 2, level)
    end = start + 1
    while end < len(lines) and not _ends_paragraph(lines[end]):
        end += 1
    return MarkdownBlock("text", start, end)


def _read_comment(lines: list[str], start: int) -> MarkdownBlock:
    """Read an HTML comment. With words after it on its last line, it counts as text."""
    last = next(n for n in range(start, len(lines)) if "-->" in lines[n])
    if lines[last].partition("-->")[2].strip():
        return MarkdownBlock("text", start, last + 1)
    return MarkdownBlock("comment", start, last + 1)


def _find_item_end(lines: list[str], start: int, indent: int) -> int:
    nested = ("\t", " " * (indent + 2))
    end = at = start + 1
    while at < len(lines):
        line = lines[at]
        if not line.strip():
            at += 1
        elif line.startswith(nested) or (at == end and not _ends_paragraph(line)):
            end = at = at + 1
        elif _opening_fence(line.strip()):
            # An example belongs to the item above it, indented or not.
            end = at = _find_fence_end(lines, at)
        else:
            break
    return end


def _ends_paragraph(line: str) -> bool:
    bare = line.strip()
    if not bare or bare.startswith("<!--"):
        return True
    return bool(_opening_fence(bare) or BULLET.match(line) or _HEADING.match(line))


def _opening_fence(line: str) -> str:
    """Return the backticks or tildes with which this line opens a code block, or ""."""
    if not line.startswith(("```", "~~~")):
        return ""
    rest = line.lstrip(line[0])
    if "`" in rest:
        return ""
    return line[: len(line) - len(rest)]


def _find_fence_end(lines: list[str], start: int) -> int:
    fence = _opening_fence(lines[start].strip())
    for at in range(start + 1, len(lines)):
        line = lines[at].strip()
        if line.startswith(fence) and not line.strip(fence[0]):
            return at + 1
    # It is never closed, so it runs to the last line that is not blank.
    return max(at for at in range(start, len(lines)) if lines[at].strip()) + 1


def _underline_level(lines: list[str], at: int) -> int:
    """Return 1 if the line is `===`, 2 if it is `---`, and 0 if it underlines no heading."""
    if at >= len(lines):
        return 0
    line = lines[at].strip()
    if len(line) < 3:
        return 0
    if not line.strip("="):
        return 1
    if not line.strip("-"):
        return 2
    return 0


def _find_front_matter_end(lines: list[str]) -> int:
    """Count the lines of a leading `---` block, whose closing rule would read as an underline."""
    if len(lines) < 3 or lines[0].strip() != "---" or ":" not in lines[1]:
        return 0
    for at in range(2, min(len(lines), _MAX_FRONT_MATTER_LINES)):
        if lines[at].strip() == "---":
            return at + 1
    return 0
