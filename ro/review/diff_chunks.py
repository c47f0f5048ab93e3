"""Cuts a diff into chunks, each small enough for one call."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ro import git
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference

MAX_CHUNK_BYTES = 200_000
SMALL_BYTES = 60_000  # a change that stays within this goes with its surrounding code
WIDE_CONTEXT = 30
NARROW_CONTEXT = 3

HUNK_HEADER = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")


class DiffChunk(NamedTuple):
    """A part of a diff. Its text waits in the object store, and not in memory."""

    files: tuple[str, ...]
    blob: str

    def read_text(self, store: ObjectStore) -> str:
        return store.run("cat-file", "blob", self.blob).decode(errors="replace")


class _Piece(NamedTuple):
    """All or a part of one file's diff."""

    paths: tuple[str, ...]  # the old one too, for a rename
    text: bytes


class ChunkedDiff:
    """The diff of some changed files, in which git has looked for renames."""

    def __init__(self, store: ObjectStore, changed: list[TreeDifference]) -> None:
        self._store = store
        self.old_tree = trees.edit(store, None, {change.path: change.old for change in changed})
        self._new_tree = trees.edit(store, None, {change.path: change.new for change in changed})
        # The paths of each section of the patch, in its order.
        self._sections = []
        fields = iter(git.split_nul(b"".join(self._diff("--name-status", "-z"))))
        for status in fields:
            count = 2 if status.startswith("R") else 1
            self._sections.append(tuple(itertools.islice(fields, count)))
        self.renames = {paths[0]: paths[1] for paths in self._sections if len(paths) == 2}

    def chunks(self, max_bytes: int) -> Iterator[DiffChunk]:
        """Yield the diff in chunks of at most this size. Small files share one."""
        files: list[str] = []
        text = bytearray()
        for piece in self._cut(self._patch_lines(max_bytes), max_bytes):
            if text and len(text) + len(piece.text) > max_bytes:
                yield DiffChunk(tuple(files), self._store.write("blob", bytes(text)))
                files.clear()
                text.clear()
            files += piece.paths
            text += piece.text
        if text:
            yield DiffChunk(tuple(files), self._store.write("blob", bytes(text)))

    def _diff(self, *options: str) -> Iterator[bytes]:
        options = ("--find-renames", "--text", *options)
        return trees.stream_diff(self._store, self.old_tree, self._new_tree, options, ())

    def _patch_lines(self, max_bytes: int) -> Iterable[bytes]:
        """Return the patch with wide context if that is small, or else with narrow context."""
        lines = []
        room = min(SMALL_BYTES, max_bytes)
        for line in self._diff("--patch", f"-U{WIDE_CONTEXT}"):
            room -= len(line)
            if room < 0:
                return self._diff("--patch", f"-U{NARROW_CONTEXT}")
            lines.append(line)
        return lines

    def _cut(self, lines: Iterable[bytes], max_bytes: int) -> Iterator[_Piece]:
        """Yield each file's diff, cut where it grows too long. A later piece says where it is."""
        sections = iter(self._sections)
        paths: tuple[str, ...] = ()
        header = b""
        text = bytearray()
        old_line = new_line = 0
        starts_line = True  # git's very long lines come in several parts
        for line in lines:
            if starts_line:
                # The header of a file whose type has changed comes twice.
                if line.startswith(b"diff --git ") and line != header:
                    if text:
                        yield _Piece(paths, bytes(text))
                    paths = next(sections)
                    header = line
                    text.clear()
                if line.startswith(b"index "):
                    continue
                hunk = HUNK_HEADER.match(line)
                if hunk:
                    old_line, new_line = map(int, hunk.groups())
            for fragment in _split_line(line, max_bytes // 8):
                if len(text) + len(fragment) > max_bytes:
                    yield _Piece(paths, bytes(text))
                    text = bytearray(header)
                    text += b"+++ b/%s\n" % os.fsencode(paths[-1])
                    text += b"@@ -%d +%d @@ (continued)\n" % (old_line, new_line)
                text += fragment
            if starts_line and line.startswith((b" ", b"-")):
                old_line += 1
            if starts_line and line.startswith((b" ", b"+")):
                new_line += 1
            starts_line = line.endswith(b"\n")
        if text:
            yield _Piece(paths, bytes(text))


def _split_line(line: bytes, size: int) -> Iterator[bytes]:
    """Yield a long line in fragments that keep each UTF-8 character whole."""
    start = 0
    while len(line) - start > size:
        limit = start + size
        character_starts = (at for at in range(limit, limit - 4, -1) if line[at] & 0xC0 != 0x80)
        end = next(character_starts, limit)
        yield line[start:end]
        start = end
    yield line[start:]
