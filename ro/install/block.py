"""Our marked block inside a file of the user's. Every byte outside it stays as it is.

The opening marker carries a digest of the text, so an edit shows even in a file that came from another
machine. `+eol` says that the line end before the marker is ours, because the file had no final one.
"""

import hashlib
import re

_BEGIN = b"<!-- ro:begin %s%s (written by `ro install`; put your own text outside this block) -->"
_END = b"<!-- ro:end -->"
_MARKER = re.compile(
    rb"^(?:\xef\xbb\xbf)?(<!-- ro:(begin|end)\b[^\n]*?-->)[ \t]*(?:\r?\n)?", re.MULTILINE
)


class Edited(Exception):
    """The block is not as we wrote it."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def has_marker(data: bytes) -> bool:
    return bool(_MARKER.search(data))


def put(data: bytes, text: bytes) -> bytes:
    """`data` with `text` as its block: in the old one's place, else at the end."""
    if has_marker(data):
        before, old_text, after, added_eol = _split(data)
        if old_text == text:
            return data
    else:
        before, after, added_eol = data, b"", bool(data) and not data.endswith(b"\n")
    eol = b"\r\n" if re.match(rb"[^\n]*\r\n", data) else b"\n"
    if added_eol and not has_marker(data):
        before += (
            b"\r\n" if data.endswith(b"\r") else eol
        )  # so that `take` cannot mistake their CR for ours
    block = b"%s\n%s%s\n" % (_opening(text, added_eol), text, _END)
    return before + block.replace(b"\n", eol) + after


def take(data: bytes) -> bytes:
    """`data` without the block."""
    if not has_marker(data):
        return data
    before, _, after, added_eol = _split(data)
    if added_eol and not after:
        return before.removesuffix(b"\n").removesuffix(b"\r")
    return before + after


def _opening(text: bytes, added_eol: bool) -> bytes:
    return _BEGIN % (digest(text).encode(), b" +eol" if added_eol else b"")


def _split(data: bytes) -> tuple[bytes, bytes, bytes, bool]:
    markers = list(_MARKER.finditer(data))
    if [marker[2] for marker in markers] != [b"begin", b"end"]:
        raise Edited
    begin, end = markers
    text, added_eol = data[begin.end() : end.start()].replace(b"\r\n", b"\n"), b" +eol" in begin[1]
    if (begin[1], end[1]) != (_opening(text, added_eol), _END):
        raise Edited
    return data[: begin.start(1)], text, data[end.end() :], added_eol
