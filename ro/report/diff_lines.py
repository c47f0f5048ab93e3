"""Reads the lines of one file's diff, and marks the words that differ between them."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ro import git
from ro.git.object_store import ObjectStore
from ro.report import redaction
from ro.review import diff_chunks

MAX_WIDTH = 2000

_WORD = re.compile(r"\w+|\W")
# Two blobs need `git diff`, which obeys the user's settings, so each of those is overruled.
_DIFF_OPTIONS = (
    "--text",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--diff-algorithm=myers",
    "-U3",
    "-O/dev/null",
)


class DiffLine(NamedTuple):
    kind: str  # same, added or removed; or, about the lines, gap or note
    text: str = ""
    old: int | None = None  # its number on that side
    new: int | None = None
    highlight: slice | None = None  # the part that differs from its counterpart
    cut: int = 0  # characters past the limit


class _LineCursor:
    """Reads a text's lines by their rising numbers, without splitting it all."""

    def __init__(self, text: str) -> None:
        self._lines = enumerate(io.StringIO(text, newline="\n"), 1)

    def read(self, wanted: int) -> str:
        line = next(line for number, line in self._lines if number == wanted)
        return line.removesuffix("\n")


def read_lines(store: ObjectStore, old_blob: str, new_blob: str) -> Iterator[DiffLine]:
    """Yield the diff of two blobs.

    Git says which lines changed. Their text comes from the masked files, since a hunk can begin
    inside a key.
    """
    old_text, new_text = _read_sides(store, old_blob, new_blob)
    old_lines = _LineCursor(old_text)
    new_lines = _LineCursor(new_text)
    old = new = -1  # until the first hunk
    for line in git.stream(store.folder, "diff", *_DIFF_OPTIONS, old_blob, new_blob, env=store.env):
        hunk = diff_chunks.HUNK_HEADER.match(line)
        if hunk:
            old, new = map(int, hunk.groups())
            if max(old, new) > 1:
                yield DiffLine("gap")
        elif old < 0:
            continue
        elif line.startswith(b"\\"):
            yield DiffLine("note", "No newline at the end of the file")
        elif line.startswith(b"-"):
            yield _make_line("removed", old_lines.read(old), old, None)
            old += 1
        elif line.startswith(b"+"):
            yield _make_line("added", new_lines.read(new), None, new)
            new += 1
        else:
            yield _make_line("same", new_lines.read(new), old, new)
            old += 1
            new += 1


def highlight_changes(lines: list[DiffLine]) -> list[DiffLine]:
    """Where some lines replace as many others, mark what differs in each pair."""
    groups = [list(group) for _, group in itertools.groupby(lines, lambda line: line.kind)]
    for removed, added in itertools.pairwise(groups):
        if removed[0].kind == "removed" and added[0].kind == "added" and len(removed) == len(added):
            for at in range(len(removed)):
                removed[at], added[at] = _highlight_pair(removed[at], added[at])
    return list(itertools.chain.from_iterable(groups))


def _read_sides(store: ObjectStore, old_blob: str, new_blob: str) -> tuple[str, str]:
    """Return both texts, redacted. They keep their CRLF line ends only if those are the change."""
    old = _read_redacted(store, old_blob)
    new = _read_redacted(store, new_blob)
    if old and new and ("\r\n" in old) != ("\r\n" in new):
        return old, new
    return old.replace("\r\n", "\n"), new.replace("\r\n", "\n")


def _read_redacted(store: ObjectStore, blob: str) -> str:
    return redaction.redact(store.run("cat-file", "blob", blob).decode(errors="replace"))


def _make_line(kind: str, text: str, old: int | None, new: int | None) -> DiffLine:
    return DiffLine(kind, text[:MAX_WIDTH], old, new, cut=max(0, len(text) - MAX_WIDTH))


def _highlight_pair(old: DiffLine, new: DiffLine) -> tuple[DiffLine, DiffLine]:
    """Mark what lies between the words with which both lines begin and end, if they share any."""
    old_words = _WORD.findall(old.text)
    new_words = _WORD.findall(new.text)
    head = _common_prefix(old_words, new_words)
    old_rest = old_words[len(head) :]
    new_rest = new_words[len(head) :]
    tail = _common_prefix(old_rest[::-1], new_rest[::-1])
    if not "".join(head + tail).strip():
        return old, new
    head_length = len("".join(head))
    tail_length = len("".join(tail))

    def highlight(line: DiffLine) -> DiffLine:
        return line._replace(highlight=slice(head_length, len(line.text) - tail_length))

    return highlight(old), highlight(new)


def _common_prefix(first: list[str], second: list[str]) -> list[str]:
    common = []
    for word, other in zip(first, second, strict=False):
        if word != other:
            break
        common.append(word)
    return common
