"""Finds the fixed findings whose fix is not in a tree, as after `ro undo` or `ro cancel`."""

import time
from functools import cache
from pathlib import Path

from ro import store
from ro.errors import RoError
from ro.git import trees
from ro.review import git_cache, ledger, purpose
from ro.review.findings import LIVE, Decision, Finding
from ro.review.result import RoundRecord


def find(root: Path, thread: int, tree: str) -> list[Finding]:
    """Return those of a thread, as open again. The ledger stays as it is."""
    fixed = list(filter(_is_fixed_in_code, ledger.list_findings(thread)))
    history = ledger.list_rounds(thread) if fixed else []

    @cache
    def list_paths(old: str, new: str) -> set[str]:
        return {each.path for each in trees.list_differences(git_cache.open_store(root), old, new)}

    def lacks_fix(faulty: str, mended: str) -> bool:
        if tree in (faulty, mended) or not mended:
            return tree == faulty != mended
        try:
            fix = list_paths(faulty, mended)
            return bool(fix) and fix.isdisjoint(list_paths(faulty, tree))
        except RoError:  # an old tree has been cleared away
            return False

    returned = []
    decision = Decision("open", "The code is again as it was reported.", "ro", time.time())
    for finding in fixed:
        mended = _find_mended_tree(finding, history)
        if any(lacks_fix(faulty, mended) for faulty in _list_faulty_trees(finding, history)):
            returned.append(finding._replace(regression=True).with_decision(decision))
    return returned


def reopen(root: Path, thread: int, tree: str) -> None:
    with store.transaction():
        ledger.save_findings(root, thread, find(root, thread, tree))


def _is_fixed_in_code(finding: Finding) -> bool:
    """One that quotes a description may have been fixed there."""
    return finding.status == "fixed" and finding.claim.found_in not in purpose.REWORDABLE


def _list_faulty_trees(finding: Finding, history: list[RoundRecord]) -> set[str]:
    known = [entry for entry in history if finding.id in entry.standings]
    faulty = {entry.tree for entry in known if entry.standings[finding.id].status in LIVE}
    return faulty | {finding.tree}


def _find_mended_tree(finding: Finding, history: list[RoundRecord]) -> str:
    """Return the tree on which it was found to be fixed, or "" if that is not known."""
    if finding.test:
        return finding.test.tree
    decided = max((decision.at for decision in finding.decisions), default=0)
    return next((entry.tree for entry in reversed(history) if entry.created <= decided), "")
