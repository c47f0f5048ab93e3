"""Reads git's log of where HEAD has been."""

from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.git import object_store

MAX_ENTRIES = 2000
# How the actions that make a commit begin.
COMMIT_ACTIONS = ("commit", "revert", "cherry-pick", "am:")


class ReflogEntry(NamedTuple):
    """One move of HEAD."""

    commit: str
    at: int
    action: str


def read_lines(root: Path, limit: int = MAX_ENTRIES) -> list[str]:
    """Return the log's lines for `parse_line`, the latest first."""
    if not object_store.is_repository(root):
        return []
    options = ("--walk-reflogs", "-z", "--date=unix", "--format=%H %gd %gs", f"--max-count={limit}")
    return git.split_nul(git.run(root, "log", *options, "HEAD", "--", ok=(0, 128)))


def parse_line(line: str) -> ReflogEntry:
    commit, selector, action = line.split(" ", 2)
    seconds = selector.rpartition("{")[2].removesuffix("}")  # of HEAD@{1700000000}
    return ReflogEntry(commit, int(seconds), action)
