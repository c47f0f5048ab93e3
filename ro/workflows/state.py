"""What the steps of a workflow change: the work, the work kept beside it, and the log."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ro.git.trees import TreeEntry
from ro.review.result import FindingView, ReviewResult
from ro.runs.changed_tests import ChangedTest
from ro.runs.requests import UnprovedWork
from ro.workflows.result import Attack, CaughtEdit, RaceResult, TeamPart
from ro.workflows.tree_store import TreeStore

RESULT_PATCH = "result"
LEFT_OUT_PATCH = "left-out"


class Leftovers(NamedTuple):
    """What a builder made that cannot travel with the rest of its work."""

    tree: str  # the work with the files that are too large for it, but fit a patch
    files: list[str]  # those that no patch may hold
    folder: str  # where they are kept


class AgentWork(NamedTuple):
    """What one agent made of a tree."""

    tree: str
    provider: str
    answer: str
    restored: tuple[str, ...] = ()  # frozen tests that it changed, and that were put back
    leftovers: Leftovers | None = None
    withheld: Sequence[str] = ()  # files that were put back, since it wrote a placeholder in them
    steering: int = 0  # how many of the user's later instructions it was given
    has_new_environment: bool = False  # it found the old one broken, and the user has resumed


class NewTests(NamedTuple):
    """Test files that a tester or an attacker has added."""

    files: Mapping[str, TreeEntry]
    registration: Mapping[str, TreeEntry] = {}  # its edits to the build, which make them run

    @property
    def edits(self) -> dict[str, TreeEntry]:
        return {**self.files, **self.registration}


class WorkState:
    """The work so far. Steps read the attributes, and change them only through the methods."""

    def __init__(self, trees: TreeStore, start_tree: str) -> None:
        self._trees = trees
        self.tree = start_tree
        # Has the tests and the runner's set-up that builders answer to.
        self.tests_tree = start_tree
        self.plan = ""
        self.is_plan_approved = False  # by the user
        self.spec = ""
        self.has_only_stubs = False
        self.authors: dict[str, set[str]] = {}  # the files that each provider built
        self.last_words = ""  # of the last builder
        self.restored: tuple[str, ...] = ()  # the frozen tests that the last builder changed
        self.steering = 0  # how many of the user's later instructions a builder has had
        self.frozen: dict[str, TreeEntry] = {}  # the test files that no builder may change
        self.required: set[str] = set()  # the tests in them

    @property
    def first_author(self) -> str | None:
        return next(iter(self.authors), None)

    def take_over(self, unproved: UnprovedWork) -> None:
        """Answer to the tests that an earlier workflow's work had to meet."""
        entries = self._trees.list_entries(self.tree)
        self.frozen = {path: entries[path] for path in unproved.frozen if path in entries}
        self.tests_tree = self._trees.edit(unproved.base_tree, self.frozen)
        if len(self.frozen) == len(unproved.frozen):  # else the user has removed some
            self.required = set(unproved.required)

    def set_plan(self, plan: str, is_approved: bool) -> None:
        self.plan = plan
        self.is_plan_approved = is_approved

    def set_spec(self, spec: str, tree_with_stubs: str) -> None:
        self.spec = spec
        self.tree = tree_with_stubs
        self.has_only_stubs = True

    def adopt_runner(self) -> None:
        """Hold builders to the test runner that the work so far has set up."""
        self.tests_tree = self.tree

    def advance(self, built: AgentWork) -> None:
        """Make a builder's tree the work so far."""
        changed = self._trees.changed_paths(self.tree, built.tree)
        if changed:
            self.authors.setdefault(built.provider, set()).update(changed)
            self.has_only_stubs = False
        self.tree = built.tree
        self.restored = built.restored
        self.last_words = built.answer
        self.steering = max(self.steering, built.steering)

    def freeze_tests(self, new: NewTests, tests: Iterable[str]) -> None:
        """Add test files that no builder may change, and whose tests must pass."""
        self._edit_tests(new.edits)
        self.frozen.update(new.files)
        self.required.update(tests)

    def withdraw_tests(self, edits: Mapping[str, TreeEntry | None], tests: Iterable[str]) -> None:
        """Take frozen tests out of the work by these edits."""
        self._edit_tests(edits)
        for path, entry in edits.items():
            if not entry:
                self.frozen.pop(path, None)
            elif path in self.frozen:
                self.frozen[path] = entry
        self.required.difference_update(tests)

    def _edit_tests(self, edits: Mapping[str, TreeEntry | None]) -> None:
        self.tree = self._trees.edit(self.tree, edits)
        self.tests_tree = self._trees.edit(self.tests_tree, edits)


class SideWork:
    """Work that is not part of the result. The user gets it as patches, so that none is lost."""

    def __init__(self) -> None:
        self._pending: dict[str, str] = {}  # trees that may yet become the work, by their steps
        self._alternatives: dict[str, str] = {}  # trees that are kept in any case, by patch name
        self.left_out: dict[str, TreeEntry | None] = {}  # files of the work that cannot be applied

    def set_pending(self, step: str, tree: str) -> None:
        self._pending[step] = tree

    def drop_pending(self, tree: str) -> None:
        """Forget a tree that has become the work."""
        self._pending = {step: other for step, other in self._pending.items() if other != tree}

    def clear_pending(self) -> None:
        self._pending.clear()

    def keep_pending(self) -> None:
        """Keep what is pending now as alternatives, even after its step has ended."""
        self._alternatives.update(self._pending)

    def add_alternative(self, name: str, tree: str) -> None:
        self._alternatives[name] = tree

    def leave_out(self, files: Mapping[str, TreeEntry | None]) -> None:
        self.left_out.update(files)

    def list_trees(self) -> dict[str, str]:
        """Return the alternatives and the pending trees, by the names of their patches."""
        trees = dict(self._alternatives)
        for step, tree in self._pending.items():
            if tree not in self._alternatives.values():
                trees[to_file_name(step)] = tree
        return trees


class WorkflowLog:
    """What has happened so far, which becomes the result. Steps only add to it."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self.notes: list[str] = []
        self.problems: list[str] = []  # each makes the run a failure
        self.unchecked: list[str] = []  # each makes it incomplete
        self.caught: list[CaughtEdit] = []
        self.checkers: set[str] = set()  # the providers that reviewed, tested or attacked
        self.reviews: list[ReviewResult] = []
        self.reviewed_tree = ""  # the work as the latest review saw it
        self.races: list[RaceResult] = []
        self.parts: list[TeamPart] = []
        self.attacks: dict[str, Attack] = {}  # by id
        self.attack_rounds = 0  # begun so far, by all stress steps
        self.final_tests = ""  # the summary of the tests of the finished work
        self.changed_tests: Sequence[ChangedTest] = ()  # of the finished work
        self.excused_tests: Sequence[str] = ()  # likewise
        self.flaky_tests: set[str] = set()
        self.is_environment_sound = False  # a builder said otherwise, and was found wrong
        self.is_applied = False

    @property
    def findings(self) -> list[FindingView]:
        """Every finding, as the latest review of it left it."""
        latest = {}
        for review in sorted(self.reviews, key=lambda review: review.round):
            latest.update({finding.id: finding for finding in review.findings})
        return list(latest.values())

    @property
    def blocking_findings(self) -> list[FindingView]:
        return [finding for finding in self.findings if finding.blocking]

    def note(self, text: str) -> None:
        """Say something now, and again in the report. A repeat is dropped."""
        if text not in self.notes:
            self.notes.append(text)
            self._say(text)

    def mark_failed(self, problem: str) -> None:
        self.problems.append(problem)

    def mark_incomplete(self, reason: str) -> None:
        self.unchecked.append(reason)

    def mark_applied(self) -> None:
        self.is_applied = True

    def add_caught_edit(self, edit: CaughtEdit, message: str) -> None:
        self.note(f"Caught in `{edit.step}`: {message}")
        self.caught.append(edit)

    def add_checkers(self, providers: Iterable[str]) -> None:
        self.checkers.update(providers)

    def add_review(self, review: ReviewResult, tree: str) -> None:
        self.reviews.append(review)
        self.reviewed_tree = tree

    def add_race(self, race: RaceResult) -> None:
        self.races.append(race)

    def add_parts(self, parts: Iterable[TeamPart]) -> None:
        self.parts.extend(parts)

    def begin_attack_round(self) -> int:
        """Return the new round's number."""
        self.attack_rounds += 1
        return self.attack_rounds

    def put_attack(self, attack: Attack) -> None:
        """Add an attack, or replace the earlier state of it."""
        self.attacks[attack.id] = attack

    def set_final_tests(
        self, summary: str, changed: Sequence[ChangedTest], excused: Sequence[str]
    ) -> None:
        self.final_tests = summary
        self.changed_tests = changed
        self.excused_tests = excused

    def add_flaky_tests(self, tests: Iterable[str]) -> None:
        self.flaky_tests.update(tests)

    def mark_environment_sound(self) -> None:
        self.is_environment_sound = True


def to_file_name(step: str) -> str:
    """Return a step's name as that of a patch or a folder."""
    return re.sub(r"\W+", "-", step)
