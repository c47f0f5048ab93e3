"""What a round of review is about."""

from pathlib import Path
from typing import NamedTuple

from ro.git import revisions, trees
from ro.git.trees import TreeDifference
from ro.review import git_cache
from ro.review.findings import Finding
from ro.review.purpose import Statement
from ro.snapshots import capture

PLAN_FILE = "PLAN-UNDER-REVIEW.md"
PULL_REQUEST_KEY_PREFIX = "pr:"


class Subject(NamedTuple):
    """The change from one tree of the project to another."""

    old: str
    new: str
    key: str = ""  # rounds under one key share findings; "" is that of a plain `ro review`
    title: str = "the change"
    paths: tuple[str, ...] = ()  # only these files and folders
    skipped: tuple[str, ...] = ()  # what the snapshot behind `new` could not take
    focus: str = ""
    adversarial: bool = False
    author: str | None = None  # the provider that wrote it; looked up in the run records if None
    plan: str = ""  # a plan or a task to check the code against
    is_plan_approved: bool = True  # by a person
    is_plan: bool = False  # the change is one document, a plan
    fresh: bool = False
    no_base: str = ""  # why the branch's commits, which belong to the change, could not be found
    carried: tuple[int, ...] = ()  # threads whose findings it answers for, whatever files it has
    purpose: tuple[Statement, ...] = ()  # a round adds that of the commits, tasks and chat
    commits: str = ""  # those that belong to the change, for `git log`: "FORK..TIP"
    turn_start: str = ""  # for the gate's review of a turn, the base's tree when that began
    is_part: bool = False  # more of the same work may be still to come, as beside what is staged
    unheard: tuple[str, ...] = ()  # the kinds of statement that are news; a round works this out
    plan_file: str = PLAN_FILE  # the name under which the user knows a plan that is under review
    plan_offset: int = 0  # the blank lines that that file has before the plan

    def covers(self, path: str) -> bool:
        """Whether a file is within its `paths`."""
        return not self.paths or any(place in self.paths for place in (path, *trees.parents(path)))

    @property
    def unread(self) -> list[str]:
        """What was skipped within its paths, or is a folder around one of them."""
        around = trees.all_parents(self.paths)
        return [path for path in self.skipped if self.covers(path) or path in around]

    @property
    def is_pull_request(self) -> bool:
        return self.key.startswith(PULL_REQUEST_KEY_PREFIX)

    def concerns(self, finding: Finding) -> bool:
        """Whether a finding is within its paths, or came from a review of these same paths."""
        return self.covers(finding.claim.file) or finding.paths == tuple(self.paths)


def list_all_changes(root: Path, subject: Subject) -> list[TreeDifference]:
    """Return every file that differs between the subject's trees, even outside its `paths`."""
    store = git_cache.open_store(root)
    if not store.is_partial:
        return trees.list_differences(store, subject.old, subject.new)
    # This way also fetches the blobs that a partial clone lacks.
    lines = revisions.stream_diff(root, subject.old, subject.new, "--raw", "-z", "--no-renames")
    return trees.parse_raw(b"".join(lines))


def plan_as_subject(root: Path, key: str, text: str) -> Subject:
    """Present a plan as a new file among the project's own, which its reviewer may then read."""
    store = git_cache.open_store(root)
    project = capture.working_tree(root).tree
    document = trees.TreeEntry(trees.FILE, store.write("blob", text.encode(errors="replace")))
    old = trees.edit(store, project, {PLAN_FILE: None})
    new = trees.edit(store, project, {PLAN_FILE: document})
    return Subject(old, new, key, "the plan", is_plan=True)
