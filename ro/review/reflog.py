"""Git's log of where HEAD has been."""

from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.git import object_store

MAX_ENTRIES = 2000
OWN = ("commit", "revert", "cherry-pick", "am:")  # the actions that make a commit


class Entry(NamedTuple):
    commit: str
    at: int
    action: str


def lines(root: Path, most: int = MAX_ENTRIES) -> list[str]:
    """The latest first."""
    if not object_store.is_repository(root):
        return []
    asked = (
        "log",
        "--walk-reflogs",
        "-z",
        "--date=unix",
        "--format=%H %gd %gs",
        f"--max-count={most}",
        "HEAD",
        "--",
    )
    return git.split_nul(git.run(root, *asked, ok=(0, 128)))


def parse(line: str) -> Entry:
    commit, selector, action = line.split(" ", 2)
    return Entry(commit, int(selector.rpartition("{")[2].removesuffix("}")), action)
