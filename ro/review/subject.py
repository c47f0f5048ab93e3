"""What a round of review is about."""

from pathlib import Path
from typing import NamedTuple

from ro.git import object_store, trees
from ro.review.findings import Finding
from ro.snapshots import capture

PLAN_FILE = "PLAN-UNDER-REVIEW.md"


class Subject(NamedTuple):
    """The change from one tree of the project to another."""

    old: str
    new: str
    key: str = ""  # rounds under one key share findings; "" is the work in hand, as for a plain `ro review`
    title: str = "the change"
    paths: tuple[str, ...] = ()  # only these files and folders
    skipped: tuple[str, ...] = ()  # what the snapshot behind `new` could not take
    focus: str = ""
    adversarial: bool = False
    author: str | None = None  # the family that wrote it; looked up in the run records if None
    plan: str = ""  # an approved plan to check the code against
    is_plan: bool = False  # the change is one document, a plan
    fresh: bool = False
    no_base: str = ""  # why the branch's commits, which belong to the change, could not be found
    carried: tuple[int, ...] = ()  # the works whose findings it answers for, whatever files it has

    def covers(self, path: str) -> bool:
        return not self.paths or any(place in self.paths for place in (path, *trees.parents(path)))

    @property
    def unread(self) -> list[str]:
        """What was skipped among its paths, or around one of them."""
        around = {folder for path in self.paths for folder in trees.parents(path)}
        return [path for path in self.skipped if self.covers(path) or path in around]

    def concerns(self, finding: Finding) -> bool:
        """A review of some paths can find a fault elsewhere, and then owns it."""
        return self.covers(finding.claim.file) or finding.paths == tuple(self.paths)


def of_plan(root: Path, key: str, text: str) -> Subject:
    """A plan, as a new file among the project's own, which its reviewer may then read."""
    store, project = object_store.open_store(root), capture.working_tree(root).tree
    document = trees.TreeEntry(trees.FILE, store.write("blob", text.encode(errors="replace")))
    old, new = (trees.edit(store, project, {PLAN_FILE: entry}) for entry in (None, document))
    return Subject(old, new, key, "the plan", is_plan=True)
