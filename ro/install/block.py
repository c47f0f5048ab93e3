"""Our marked block inside a file of the user's. Every byte outside it stays as it is.

The opening marker carries a digest of the text, so an edit shows even in a file that came from
another machine. `+eol` says that the line end before the marker is ours, because the file had no
final one.
"""

import hashlib
import re
from typing import NamedTuple

_BEGIN = b"<!-- ro:begin %s%s (written by `ro install`; put your own text outside this block) -->"
_END = b"<!-- ro:end -->"
_ADDED_EOL = b" +eol"
_MARKER = re.compile(
    rb"^(?:\xef\xbb\xbf)?(<!-- ro:(begin|end)\b[^\n]*?-->)[ \t]*(?:\r?\n)?", re.MULTILINE
)


class BlockEdited(Exception):
    """The block is not as we wrote it."""


class _SplitFile(NamedTuple):
    before: bytes
    text: bytes  # between the markers, with LF line ends
    after: bytes
    added_eol: bool


def digest(data: bytes) -> str:
    """Return the short hash by which we recognise what we wrote."""
    return hashlib.sha256(data).hexdigest()[:12]


def has_marker(data: bytes) -> bool:
    return bool(_MARKER.search(data))


def put_block(data: bytes, text: bytes) -> bytes:
    """Return `data` with `text` as its block: in the old one's place, or else at the end."""
    eol = b"\r\n" if re.match(rb"[^\n]*\r\n", data) else b"\n"
    if has_marker(data):
        old = _split(data)
        if old.text == text:
            return data
        return old.before + _render(text, old.added_eol, eol) + old.after
    if not data or data.endswith(b"\n"):
        return data + _render(text, False, eol)
    # After a CR of the user's, a bare LF would make `remove_block` take that CR for ours.
    separator = b"\r\n" if data.endswith(b"\r") else eol
    return data + separator + _render(text, True, eol)


def remove_block(data: bytes) -> bytes:
    """Return `data` without the block."""
    if not has_marker(data):
        return data
    old = _split(data)
    if old.added_eol and not old.after:
        return old.before.removesuffix(b"\n").removesuffix(b"\r")
    return old.before + old.after


def _render(text: bytes, added_eol: bool, eol: bytes) -> bytes:
    block = b"%s\n%s%s\n" % (_opening_marker(text, added_eol), text, _END)
    return block.replace(b"\n", eol)


def _opening_marker(text: bytes, added_eol: bool) -> bytes:
    return _BEGIN % (digest(text).encode(), _ADDED_EOL if added_eol else b"")


def _split(data: bytes) -> _SplitFile:
    markers = list(_MARKER.finditer(data))
    if [marker[2] for marker in markers] != [b"begin", b"end"]:
        raise BlockEdited
    begin, end = markers
    text = data[begin.end() : end.start()].replace(b"\r\n", b"\n")
    added_eol = _ADDED_EOL in begin[1]
    if begin[1] != _opening_marker(text, added_eol) or end[1] != _END:
        raise BlockEdited
    return _SplitFile(data[: begin.start(1)], text, data[end.end() :], added_eol)
