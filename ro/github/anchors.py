"""Finds the lines at which GitHub takes an inline comment: those of one hunk of its own diff."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ro.github.client import GitHubClient
from ro.review.result import FindingView

_HUNK = re.compile(r"^@@ -[0-9,]+ \+([0-9]+)(?:,([0-9]+))? @@", re.MULTILINE)


class LineSpan(NamedTuple):
    first: int
    last: int


Hunks = Mapping[str, Sequence[LineSpan]]  # by path, with the lines as they are after the change


def read_hunks(client: GitHubClient, paths: Collection[str]) -> Hunks:
    """Return the hunks of these files. GitHub gives none for a file whose diff is too large."""
    wanted = set(paths)
    hunks = {}
    files = client.get_pages(f"{client.pull.api_path}/files")
    while wanted and (file := next(files, None)):
        if file["filename"] in wanted:
            wanted.remove(file["filename"])
            hunks[file["filename"]] = parse_patch(file.get("patch") or "")
    return hunks


def parse_patch(patch: str) -> list[LineSpan]:
    spans = []
    for first, count in _HUNK.findall(patch):
        if count != "0":
            spans.append(LineSpan(int(first), int(first) + int(count or 1) - 1))
    return spans


def place(finding: FindingView, hunks: Hunks) -> LineSpan | None:
    """Return those of a finding's lines that are in the first hunk which has any."""
    if finding.found_in != "code":
        return None
    for hunk in hunks.get(finding.file, ()):
        span = LineSpan(max(hunk.first, finding.line_start), min(hunk.last, finding.line_end))
        if span.first <= span.last:
            return span
    return None
