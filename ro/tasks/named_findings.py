"""Finds the review findings that a task names, as in `ro "fix F2"`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ro import templates
from ro.errors import RoError

if TYPE_CHECKING:
    from ro.review.findings import Finding

MAX_FINDINGS = 20

# An id, or a range of them, that is no part of a word, a path, a number or a call.
_MENTION = (
    r"(?a)(?<![\w.+=$#@-])(?<!\D/)([Ff])([1-9]\d{0,5})(?:(?:-|\.\.)[Ff]([1-9]\d{0,5}))?"
    r"(?![\w(=+@-]|\.\w|/(?!F\d))"
)
# An id is a name: it takes no article, and describes no other noun.
_OTHER_BEFORE = """the a an our its press presses pressing hit hitting cell macro micro weighted
improve raise boost maximize maximise optimize optimise compute calculate measure"""
_OTHER_AFTER = "score scores measure metric key keys button"
_FINDING_WORDS = ("finding", "findings", "bug", "issue", "problem", "defect")


def look_up(root: Path, words: str) -> tuple[list["Finding"], list[str]]:
    """Return the findings that the words name, and notes that tell the user which they are."""
    finding_ids = list(dict.fromkeys(find_ids(words)))
    if not finding_ids:
        return [], []
    from ro.review import ledger

    found = []
    unknown = []
    for finding_id in finding_ids:
        try:
            found.append(ledger.get_finding(root, finding_id))
        except RoError:
            unknown.append(finding_id)
    given = found[:MAX_FINDINGS]
    notes = [f"The agent gets {each.id} ({each.status}): {each.claim.title}" for each in given]
    if len(found) > MAX_FINDINGS:
        left_out = templates.format_names([each.id for each in found[MAX_FINDINGS:]], 5)
        notes.append(f"A task gets {MAX_FINDINGS} findings at most. Left out: {left_out}.")
    if unknown and re.search("(?i)fix|finding", words):
        names = templates.format_names(unknown, 5)
        notes.append(f"This project has no finding {names}, so the agent gets only your words.")
    return given, notes


def find_ids(words: str) -> Iterator[str]:
    """Yield what reads as a finding's id, unlike the F1 of "the F1 score" or "press F1"."""
    if not any(f"f{digit}" in words.lower() for digit in range(1, 10)):
        return  # the pattern takes time to compile
    names_findings = re.search(r"(?i)\bfindings\b", words)
    for mention in re.finditer(_MENTION, words):
        letter, first, last = mention.groups()
        before = _last_word(words[max(0, mention.start() - 20) : mention.start()])
        after = _first_word(words[mention.end() : mention.end() + 20])
        if before not in _FINDING_WORDS and after not in _FINDING_WORDS:
            if after in _OTHER_AFTER.split():
                continue
            if before in _OTHER_BEFORE.split() and not names_findings:
                continue
            if letter == "f" and before != "fix":  # a usual name in code
                continue
        start = int(first)
        end = min(max(start, int(last or first)), start + 5 * MAX_FINDINGS)
        yield from (f"F{number}" for number in range(start, end + 1))


def _last_word(text: str) -> str:
    return text.lower().rstrip(" `").rpartition(" ")[2]


def _first_word(text: str) -> str:
    return text.lower().lstrip(" `").partition(" ")[0].rstrip(".,;:!?)")
