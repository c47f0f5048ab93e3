"""A Markdown file as nested sections of blocks, each with its exact lines.

A line scanner rather than a Markdown library: this runs before every task, and must not re-flow anything.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

BULLET = re.compile(r"( {0,3})([-*+•]|[0-9]{1,9}[.)])(?:[ \t\xa0]+|$)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t\xa0]|$)")


class Block(NamedTuple):
    """A heading, a paragraph, or a list item with all that is nested in it."""

    kind: str  # "heading", "item", "text" or "comment"
    start: int  # index of its first line
    end: int  # and of the line after its last
    level: int = 0


class Section(NamedTuple):
    heading: Block
    blocks: list[Block]
    children: list["Section"]

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def outline(lines: list[str]) -> Section:
    """The whole file, as a section with an empty heading."""
    path = [Section(Block("heading", 0, 0), [], [])]
    for block in _blocks(lines):
        if block.kind == "heading":
            while path[-1].heading.level >= block.level:
                path.pop()
            path[-1].children.append(Section(block, [], []))
            path.append(path[-1].children[-1])
        else:
            path[-1].blocks.append(block)
    return path[0]


def title(lines: list[str], section: Section) -> str:
    return lines[section.heading.start].strip("# \t\xa0") if section.heading.level else ""


def _blocks(lines: list[str]) -> Iterator[Block]:
    at = _front_matter_end(lines)
    if at:
        yield Block("text", 0, at)
    last_comment_end = max((n for n, line in enumerate(lines) if "-->" in line), default=-1)
    while at < len(lines):
        line = lines[at].strip()
        if not line:
            at += 1
            continue
        if heading := _HEADING.match(lines[at]):
            block = Block("heading", at, at + 1, len(heading[1]))
        elif line.startswith("<!--") and at <= last_comment_end:
            end = next(n for n in range(at, len(lines)) if "-->" in lines[n])
            block = Block(
                "comment" if lines[end].split("-->", 1)[1].strip() == "" else "text", at, end + 1
            )
        elif bullet := BULLET.match(lines[at]):
            block = Block("item", at, _item_end(lines, at, len(bullet[1])))
        elif _fence(line):
            block = Block("text", at, _fence_end(lines, at))
        elif level := _underline(lines, at + 1):
            block = Block("heading", at, at + 2, level)
        else:
            block = Block(
                "text",
                at,
                next((n for n in range(at + 1, len(lines)) if _breaks(lines[n])), len(lines)),
            )
        yield block
        at = block.end


def _item_end(lines: list[str], start: int, indent: int) -> int:
    end = at = start + 1
    while at < len(lines):
        line = lines[at]
        if not line.strip():
            at += 1
        elif line.startswith(("\t", " " * (indent + 2))) or (at == end and not _breaks(line)):
            end = at = at + 1
        elif _fence(line.strip()):  # an example belongs to the item above it, indented or not
            end = at = _fence_end(lines, at)
        else:
            break
    return end


def _breaks(line: str) -> bool:
    bare = line.strip()
    return (
        not bare
        or bool(_fence(bare) or BULLET.match(line) or _HEADING.match(line))
        or bare.startswith("<!--")
    )


def _fence(line: str) -> str:
    if not line.startswith(("```", "~~~")):
        return ""
    rest = line.lstrip(line[0])
    return "" if "`" in rest else line[: len(line) - len(rest)]


def _fence_end(lines: list[str], start: int) -> int:
    fence = _fence(lines[start].strip())
    for at in range(start + 1, len(lines)):
        line = lines[at].strip()
        if line.startswith(fence) and not line.strip(fence[0]):
            return at + 1
    return max(at for at in range(start, len(lines)) if lines[at].strip()) + 1


def _underline(lines: list[str], at: int) -> int:
    line = lines[at].strip() if at < len(lines) else ""
    return 0 if len(line) < 3 else 1 if not line.strip("=") else 2 if not line.strip("-") else 0


def _front_matter_end(lines: list[str]) -> int:
    if len(lines) < 3 or lines[0].strip() != "---" or ":" not in lines[1]:
        return 0
    return next((at + 1 for at in range(2, min(len(lines), 50)) if lines[at].strip() == "---"), 0)
