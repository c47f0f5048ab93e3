"""A diff in parts, each small enough for one call. A part waits in the shadow, not in memory."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ro import git
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference

PART_BYTES = 200_000
SMALL_BYTES = 60_000  # a change that stays within this goes with its surrounding code
WIDE_CONTEXT, NARROW_CONTEXT = 30, 3

_HUNK = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")
_OPTIONS = ("--find-renames", "--text")


class Part(NamedTuple):
    files: tuple[str, ...]
    blob: str

    def text(self, store: ObjectStore) -> str:
        return store.run("cat-file", "blob", self.blob).decode(errors="replace")


class Patch:
    def __init__(self, store: ObjectStore, changed: list[TreeDifference]) -> None:
        self._store = store
        self.old = trees.edit(store, None, {change.path: change.old for change in changed})
        self._new = trees.edit(store, None, {change.path: change.new for change in changed})
        listed = b"".join(
            trees.stream_diff(store, self.old, self._new, (*_OPTIONS, "--name-status", "-z"), ())
        )
        fields = iter(git.split_nul(listed))
        # The paths of each section of the patch, in its order: the old one too for a rename.
        self._sections = [
            tuple(itertools.islice(fields, 2 if status[0] == "R" else 1)) for status in fields
        ]
        self.renames = {paths[0]: paths[1] for paths in self._sections if len(paths) == 2}

    def parts(self, room: int) -> Iterator[Part]:
        small = min(SMALL_BYTES, room)
        is_small = all(
            size <= small
            for size in itertools.accumulate(len(line) for line in self._lines(WIDE_CONTEXT))
        )
        files: list[str] = []
        held = bytearray()
        for paths, piece in self._pieces(WIDE_CONTEXT if is_small else NARROW_CONTEXT, room):
            if held and len(held) + len(piece) > room:
                yield Part(tuple(files), self._store.write("blob", bytes(held)))
                files, held = [], bytearray()
            files += paths
            held += piece
        if held:
            yield Part(tuple(files), self._store.write("blob", bytes(held)))

    def _lines(self, context: int) -> Iterator[bytes]:
        return trees.stream_diff(
            self._store, self.old, self._new, (*_OPTIONS, "--patch", f"-U{context}"), ()
        )

    def _pieces(self, context: int, room: int) -> Iterator[tuple[tuple[str, ...], bytes]]:
        """Each file's diff, cut where it outgrows the room. A later piece says where it goes on."""
        sections, paths, header = iter(self._sections), tuple[str, ...](), b""
        held, old_line, new_line, starts_line = bytearray(), 0, 0, True
        for line in self._lines(context):
            if (
                starts_line and line.startswith(b"diff --git ") and line != header
            ):  # a change of type comes twice
                if held:
                    yield paths, bytes(held)
                paths, header, held = next(sections), line, bytearray()
            if starts_line and line.startswith(b"index "):
                continue
            if starts_line and (hunk := _HUNK.match(line)):
                old_line, new_line = int(hunk[1]), int(hunk[2])
            for fragment in _fragments(line, room // 8):
                if len(held) + len(fragment) > room:
                    yield paths, bytes(held)
                    going_on = b"+++ b/%s\n@@ -%d +%d @@ (continued)\n" % (
                        os.fsencode(paths[-1]),
                        old_line,
                        new_line,
                    )
                    held = bytearray(header + going_on)
                held += fragment
            if starts_line:
                old_line += line[:1] in b" -"
                new_line += line[:1] in b" +"
            starts_line = line.endswith(b"\n")
        if held:
            yield paths, bytes(held)


def _fragments(line: bytes, size: int) -> Iterator[bytes]:
    """A long line in pieces that keep each character whole."""
    start = 0
    while len(line) - start > size:
        end = next(
            (at for at in range(start + size, start + size - 4, -1) if line[at] & 0xC0 != 0x80),
            start + size,
        )
        yield line[start:end]
        start = end
    yield line[start:]
