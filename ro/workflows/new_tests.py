"""Takes the tests that a tester or an attacker wrote, and finds out what each of them does."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ro import ecosystems
from ro.ecosystems.base import CaseResult, ChosenTests
from ro.git import merge, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.testing import file_kinds
from ro.testing.purposes import SuitePurpose
from ro.testing.results import WHOLE_COMMAND, SuiteResults
from ro.workflows.code_spans import quote_names
from ro.workflows.context import WorkflowContext
from ro.workflows.result import CaughtEdit
from ro.workflows.state import AgentWork, NewTests

NOT_RUN = "the test command found no test in it"
DOES_NOT_FINISH = "the test run does not finish"
# The place in a file's name where a number leaves it a name that runners find.
_BEFORE_TEST_SUFFIX = r"(?=([._-](test|spec))?\.)|$"
_CLASS_FILE = r"(\w*)(Tests?)(\.\w+)"  # such as CalcTest.java, whose class has the same name


class Trial(NamedTuple):
    """What some new test files did when they were run."""

    new: NewTests
    passed: Sequence[str] = ()
    failed: Sequence[CaseResult] = ()
    fault: str = ""  # why none of them counts
    output: str = ""


def pick(context: WorkflowContext, tree: str) -> NewTests:
    """Return the test files that a tree adds to the work, and their registration."""
    command = context.tests.command
    differences = context.trees.list_differences(context.work.tree, tree)
    files = {
        path: new
        for path, old, new in differences
        if new and new.is_file and not old and _is_plain_test(path, command)
    }
    stems = [os.path.splitext(os.path.basename(path))[0] for path in files]
    registration = {
        each.path: each.new for each in differences if each.new and _registers(context, each, stems)
    }
    return NewTests(files, registration)


def take(context: WorkflowContext, step: str, written: AgentWork) -> NewTests:
    """Return the tests that an agent added, and report whatever else it changed."""
    taken = pick(context, written.tree)
    changed = context.trees.changed_paths(context.work.tree, written.tree)
    dropped = [path for path in changed if path not in taken.edits]
    if dropped:
        context.log.add_caught_edit(
            CaughtEdit(step, written.provider, dropped, written.tree),
            f"{written.provider} may only add tests. Dropped: {quote_names(dropped)}.",
        )
    return taken


def run_on_work(
    context: WorkflowContext,
    new: NewTests,
    label: str,
    purpose: SuitePurpose,
    repeat: str = "",
    max_seconds: float = math.inf,
) -> SuiteResults:
    """Run new tests on the work so far, and as few others as the runner allows."""
    tree = context.trees.edit(context.work.tree, new.edits)
    chosen = ChosenTests(files=sorted(new.files))
    return context.tests.run_on(tree, label, chosen, repeat, max_seconds, purpose)


def read_trial(new: NewTests, before: SuiteResults, after: SuiteResults) -> Trial:
    """Return what new files added to the results that there were `before` them."""
    trial = Trial(new, output=after.output)
    whole = after.failed.get(WHOLE_COMMAND)
    added = [case for name, case in after.failed.items() if name not in before.failed]
    broken = next((case for case in added if case.status == "broken"), None)
    if after.code is None:
        return trial._replace(fault=DOES_NOT_FINISH)
    if broken:
        return trial._replace(fault=f"the tests do not load ({broken.name}: {broken.message})")
    if before.itemized and not after.itemized:
        return trial._replace(fault="the test runner stops with no report")
    if not after.itemized:
        return trial._replace(failed=[whole]) if whole else trial._replace(passed=[WHOLE_COMMAND])
    known = before.names | {WHOLE_COMMAND}
    passed = [name for name in after.passed if name not in known]
    failed = [case for case in added if case.name not in known]
    if not (passed or failed):
        return trial._replace(fault=NOT_RUN)
    return trial._replace(passed=passed, failed=failed)


def rename_collisions(
    store: ObjectStore, new: NewTests, taken: Mapping[str, TreeEntry]
) -> NewTests:
    """Rename the files whose names other tests have. Those that the build names stay."""
    if new.registration:
        return new
    placed: dict[str, TreeEntry] = {}
    for path, entry in new.files.items():
        occupied = {**taken, **placed}
        while path in occupied and occupied[path] != entry:
            path, entry = _rename(store, path, entry)
        placed[path] = entry
    return NewTests(placed)


def _rename(store: ObjectStore, path: str, entry: TreeEntry) -> tuple[str, TreeEntry]:
    folder, name = os.path.split(path)
    class_file = re.fullmatch(_CLASS_FILE, name)
    if not class_file:
        return os.path.join(folder, re.sub(_BEFORE_TEST_SUFFIX, "_2", name, count=1)), entry
    subject, kind, suffix = class_file.groups()
    old_class = rf"\b{subject}{kind}\b"
    new_class = f"{subject}2{kind}"
    content = re.sub(old_class.encode(), new_class.encode(), trees.read_file(store, entry))
    return os.path.join(folder, new_class + suffix), entry._replace(
        oid=store.write("blob", content)
    )


def combine(
    context: WorkflowContext, several: Sequence[NewTests], is_usable: Callable[[NewTests], bool]
) -> tuple[NewTests, list[NewTests]]:
    """Return as many of several agents' tests as work together, and those that are left out.

    Each may be sound alone and still clash with another, as by the name of a function.
    """
    together = _join(context, several)
    if together is not None and (not several or is_usable(together)):
        return together, []
    accepted = NewTests({})
    left_out = []
    for new in several:
        joined = _join(context, [accepted, new])
        if joined is not None and is_usable(joined):
            accepted = joined
        else:
            left_out.append(new)
    return accepted, left_out


def _join(context: WorkflowContext, several: Sequence[NewTests]) -> NewTests | None:
    """Return the tests as one, or None if their edits conflict."""
    base = context.work.tree
    tree = base
    for new in several:
        theirs = context.trees.edit(base, new.edits)
        tree, conflicts = merge.merge_trees(context.run.root, base, tree, theirs)
        if conflicts:
            return None
    edits = context.trees.edits_between(base, tree)
    files = {path: entry for new in several for path, entry in new.files.items()}
    registration = {path: entry for path, entry in edits.items() if entry and path not in files}
    return NewTests(files, registration)


def _is_plain_test(path: str, command: str) -> bool:
    return file_kinds.is_test_file(path) and not file_kinds.steers_runner(path, command)


def _registers(context: WorkflowContext, change: TreeDifference, stems: list[str]) -> bool:
    """Whether an edit names a new test in a file of the build, and touches no code under test."""
    path = change.path
    command = context.tests.command
    if not change.old or path in context.work.frozen:
        return False
    old = context.trees.read_file(change.old)
    new = context.trees.read_file(change.new)
    if not any(new.count(stem) > old.count(stem) for stem in map(os.fsencode, stems)):
        return False
    if not _only_adds(old, new):
        return False
    if ecosystems.has_name_in(ecosystems.BUILD_FILES, path):
        return True
    if file_kinds.steers_runner(path, command):
        return True
    if file_kinds.is_test_file(path):
        return _only_names(old, new, stems)
    graft = ecosystems.look_up(ecosystems.INLINE_TESTS, path)
    return bool(graft and graft(old, new).split() == old.split())


def _only_adds(old: bytes, new: bytes) -> bool:
    """Whether every word of a file is still there, in the same order."""
    words = iter(re.findall(rb"\w+", new))
    return all(word in words for word in re.findall(rb"\w+", old))


def _only_names(old: bytes, new: bytes, stems: list[str]) -> bool:
    """Whether each new line names a new test, outside any comment."""
    added = set(new.splitlines()) - set(old.splitlines())
    code = [re.split(rb"//|#(?!include)", line)[0] for line in added]
    return all(any(os.fsencode(stem) in line for stem in stems) for line in code if line.strip())
