"""The lines of one file's diff."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ro import git
from ro.git.object_store import ObjectStore
from ro.report import text

MAX_WIDTH = 2000

_HUNK = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")
_WORD = re.compile(r"\w+|\W")
_KINDS = {b" ": "same", b"+": "added", b"-": "removed"}
# Two blobs need the command that obeys the user's settings, so each of those is overruled.
_OWN_WAY = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--diff-algorithm=myers",
    "-U3",
    "-O/dev/null",
)


class Line(NamedTuple):
    kind: str  # same, added or removed; or, about the lines, gap or note
    text: str = ""
    old: int | None = None
    new: int | None = None
    stress: tuple[int, int] | None = None  # the part that differs from its counterpart
    cut: int = 0  # characters past the limit


def between(store: ObjectStore, old_blob: str, new_blob: str) -> Iterator[Line]:
    """Git says which lines changed, but their text comes from the masked files: a hunk can begin inside a key."""
    old, new = (
        text.private(store.run("cat-file", "blob", blob).decode(errors="replace"))
        for blob in (old_blob, new_blob)
    )
    if not (old and new) or ("\r\n" in old) == ("\r\n" in new):  # else the line ends are the change
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    olds, news = (enumerate(io.StringIO(side, newline="\n"), 1) for side in (old, new))
    at_old = at_new = -1
    for line in git.stream(
        store.folder, "diff", "--text", *_OWN_WAY, old_blob, new_blob, env=store.env
    ):
        if hunk := _HUNK.match(line):
            at_old, at_new = int(hunk[1]), int(hunk[2])
            if max(at_old, at_new) > 1:
                yield Line("gap")
        elif line.startswith(b"\\"):
            yield Line("note", "No newline at the end of the file")
        elif at_old >= 0:
            kind = _KINDS[line[:1]]
            side, wanted = (olds, at_old) if kind == "removed" else (news, at_new)
            content = next(found for number, found in side if number == wanted).removesuffix("\n")
            numbers = (None if kind == "added" else at_old, None if kind == "removed" else at_new)
            yield Line(kind, content[:MAX_WIDTH], *numbers, cut=max(0, len(content) - MAX_WIDTH))
            at_old, at_new = at_old + (kind != "added"), at_new + (kind != "removed")


def stressed(lines: list[Line]) -> list[Line]:
    """Where some lines replace as many others, mark what differs in each pair."""
    runs = [list(run) for _, run in itertools.groupby(lines, lambda line: line.kind)]
    for removed, added in itertools.pairwise(runs):
        if (removed[0].kind, added[0].kind, len(removed)) == ("removed", "added", len(added)):
            for at, pair in enumerate(zip(removed, added, strict=True)):
                removed[at], added[at] = _contrasted(*pair)
    return [line for run in runs for line in run]


def _contrasted(old: Line, new: Line) -> tuple[Line, Line]:
    olds, news = _WORD.findall(old.text), _WORD.findall(new.text)
    head = _shared_start(olds, news)
    tail = _shared_start(olds[len(head) :][::-1], news[len(head) :][::-1])
    start, rest = len("".join(head)), len("".join(tail))
    if not "".join(head + tail).strip():
        return old, new
    return old._replace(stress=(start, len(old.text) - rest)), new._replace(
        stress=(start, len(new.text) - rest)
    )


def _shared_start(one: list[str], other: list[str]) -> list[str]:
    return [
        word
        for word, _ in itertools.takewhile(
            lambda pair: pair[0] == pair[1], zip(one, other, strict=False)
        )
    ]
