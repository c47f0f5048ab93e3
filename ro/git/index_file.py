"""A reader for git's index file, as gitformat-index(5) specifies it.

No command prints the size on disk that the index records in a format that git promises. Only the
plain form is read: version 2 or 3, neither split nor sparse. Git can rewrite any other into that.
"""

import hashlib
import os
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ro.git import trees
from ro.git.trees import TreeEntry

_HEADER = struct.Struct(">4sII")  # signature, version, number of entries
_EXTENSION_HEADER = struct.Struct(">4sI")  # signature, size

# Offsets in an entry. After the object id come the flags, any extended flags, and the path.
_MODE = 24
_FILE_TYPE = 26  # the byte of the mode that tells a file from a link, a submodule or a folder
_SIZE = 36
_OID = 40
_FILE_OR_LINK = frozenset({trees.FILE >> 8, trees.LINK >> 8})

_ASSUME_UNCHANGED = 0x8000
_HAS_EXTENDED_FLAGS = 0x4000
_CONFLICT_STAGE = 0x3000
_SKIP_WORKTREE = 0x4000  # among the extended flags


class UnsupportedIndex(Exception):
    """The file is damaged, or is not in the plain form."""


class IndexBlock(NamedTuple):
    """Entries that follow each other, with a digest of their bytes."""

    digest: bytes
    offsets: list[int]


class IndexFile:
    """The entries of an index, each known by its offset and decoded only on request."""

    def __init__(self, data: bytes, algorithm: str) -> None:
        self.offsets: list[int] = []
        # The entries that git does not compare with the disk: assume-unchanged and skip-worktree
        # files, conflicts and submodules.
        self.unchecked: list[int] = []
        self._data = data
        self._oid_bytes = hashlib.new(algorithm).digest_size
        self._flags_at = _OID + self._oid_bytes
        self._end = 0
        if not data:
            return
        try:
            self._find_entries()
            self._check_extensions()
        except (IndexError, ValueError, struct.error) as error:
            raise UnsupportedIndex from error

    def read_entries(self, offsets: Sequence[int]) -> dict[str, TreeEntry]:
        """Return these entries by path. A side of a conflict gets no id: no tree holds it as is."""
        found = {}
        for offset in offsets:
            path = os.fsdecode(self._data[self._locate_path(offset)])
            oid = self._data[offset + _OID : offset + self._flags_at].hex()
            if self._read_flags(offset) & _CONFLICT_STAGE:
                oid = ""
            found[path] = TreeEntry(self._read_mode(offset), oid)
        return found

    def read_sizes(self, offsets: Sequence[int]) -> tuple[int, ...]:
        """Return the sizes that these files had on disk when git last looked at them."""
        data = self._data
        packed = b"".join([data[offset + _SIZE : offset + _OID] for offset in offsets])
        return struct.unpack(f">{len(offsets)}I", packed)

    def format_oids(self, offsets: Sequence[int]) -> bytes:
        """Return the object ids of these entries, one on a line."""
        data = self._data
        oid_end = self._flags_at
        packed = b"".join([data[offset + _OID : offset + oid_end] for offset in offsets])
        return packed.hex("\n", self._oid_bytes).encode()

    def find_files_named(self, name: str) -> list[str]:
        """Return the paths of the files with this name, in any folder."""
        candidates = []
        needle = os.fsencode(name) + b"\0"
        at = self._data.find(needle, _HEADER.size, self._end)
        while at >= 0:
            candidates.append(self.offsets[bisect_right(self.offsets, at) - 1])
            at = self._data.find(needle, at + 1, self._end)
        return [path for path in self.read_entries(candidates) if os.path.basename(path) == name]

    def split_into_blocks(self) -> Iterator[IndexBlock]:
        """Yield the entries in blocks of about 256.

        A block starts where an object id starts with a zero byte. Staging a file therefore changes
        only the blocks next to it, however far it shifts the rest.
        """
        if not self.offsets:
            return
        data = self._data
        starts = [offset for offset in self.offsets[1:] if not data[offset + _OID]]
        for start, end in pairwise([self.offsets[0], *starts, self._end]):
            digest = hashlib.sha1(data[start:end], usedforsecurity=False).digest()
            first = bisect_left(self.offsets, start)
            after_last = bisect_left(self.offsets, end)
            yield IndexBlock(digest, self.offsets[first:after_last])

    def _find_entries(self) -> None:
        data = self._data
        signature, version, count = _HEADER.unpack_from(data)
        if signature != b"DIRC" or version not in (2, 3):
            raise UnsupportedIndex
        # This loop runs for every tracked file. An ordinary entry has nothing in the first byte of
        # its flags, so the second is the length of its path.
        flags_at = self._flags_at
        length_at = flags_at + 1
        entry_sizes = [_add_padding(flags_at + 2 + length) for length in range(256)]
        offsets = self.offsets
        offset = _HEADER.size
        for _ in range(count):
            offsets.append(offset)
            if not data[offset + flags_at] and data[offset + _FILE_TYPE] in _FILE_OR_LINK:
                offset += entry_sizes[data[offset + length_at]]
                continue
            if self._read_mode(offset) == trees.FOLDER:  # in a sparse index
                raise UnsupportedIndex
            if self._is_unchecked(offset):
                self.unchecked.append(offset)
            offset += _add_padding(self._locate_path(offset).stop - offset)
        self._end = offset

    def _check_extensions(self) -> None:
        """Refuse one that changes what the entries mean, as that of a split index does."""
        offset = self._end
        checksum_at = len(self._data) - self._oid_bytes
        while offset < checksum_at:
            signature, size = _EXTENSION_HEADER.unpack_from(self._data, offset)
            # `sdir` only allows entries for folders, and we found none.
            is_optional = signature[:1].isupper() or signature == b"sdir"
            if not is_optional:
                raise UnsupportedIndex
            offset += _EXTENSION_HEADER.size + size
        if offset != checksum_at:
            raise UnsupportedIndex

    def _is_unchecked(self, offset: int) -> bool:
        flags = self._read_flags(offset)
        if flags & (_ASSUME_UNCHANGED | _CONFLICT_STAGE):
            return True
        if flags & _HAS_EXTENDED_FLAGS and self._read_flags(offset + 2) & _SKIP_WORKTREE:
            return True
        return self._read_mode(offset) == trees.SUBMODULE

    def _locate_path(self, offset: int) -> slice:
        start = offset + self._flags_at + 2
        if self._read_flags(offset) & _HAS_EXTENDED_FLAGS:
            start += 2
        return slice(start, self._data.index(b"\0", start))

    def _read_mode(self, offset: int) -> int:
        return int.from_bytes(self._data[offset + _MODE : offset + _MODE + 4])

    def _read_flags(self, offset: int) -> int:
        start = offset + self._flags_at
        return int.from_bytes(self._data[start : start + 2])


def _add_padding(size: int) -> int:
    """An entry ends in one to eight zero bytes, which bring its size to a multiple of eight."""
    return size + 8 - size % 8
