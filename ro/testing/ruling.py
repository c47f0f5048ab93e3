"""Asks the other family whether a task calls for the changes that were made to its tests."""

import hashlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ro import codec, templates
from ro.content import library
from ro.git import object_store
from ro.providers.protocol import Call
from ro.review import read_only
from ro.runs import json_answers
from ro.runs.changed_tests import ALLOWED, REFUSED, ChangedTest
from ro.runs.context import Run
from ro.testing.guard import OriginalTests

MAX_LISTED_TESTS = 200
SCHEMA = json_answers.object_schema(
    reason={"type": "string"},
    all_called_for={"type": "boolean"},
    not_called_for={"type": "array", "items": {"type": "string"}},
)


class RulingCase(NamedTuple):
    """All that a ruling rests on."""

    task: str
    start_tree: str
    tree: str
    originals: OriginalTests | None  # None if tests are gone though no test file has changed
    changes: Sequence[ChangedTest]
    steering: int = 0  # how many additions to the task the work has been given
    untestable: Collection[str] = ()  # the changes that fail in a copy with the new tests too

    @property
    def step(self) -> str:
        """The name of its step. A repair that leaves the tests alone needs no new ruling."""
        edits = self.originals.digest if self.originals else ""
        digest = hashlib.sha256(codec.dumps([self.steering, edits, self.changes]).encode())
        return f"ruling on changed tests #{digest.hexdigest()[:10]}"


class RulingAnswer(NamedTuple):
    reason: str
    all_called_for: bool
    not_called_for: list[str]


def rule(run: Run, providers: Sequence[str], case: RulingCase) -> list[ChangedTest]:
    """Return the changes with their rulings. Raise RoError if no provider gives any."""
    with run.lock_step(case.step):
        answer = run.step(case.step, RulingAnswer, lambda: _ask(run, providers, case))
    names = {change.test for change in case.changes}
    refused = set(answer.not_called_for)
    # A refusal that names no test, or an unknown one, cannot be narrowed down.
    if not refused <= names or not (refused or answer.all_called_for):
        refused = names
    return [
        change._replace(ruling=REFUSED if change.test in refused else ALLOWED, reason=answer.reason)
        for change in case.changes
    ]


def _ask(run: Run, providers: Sequence[str], case: RulingCase) -> RulingAnswer:
    store = object_store.open_store(run.root)
    code_only = case.originals.tree if case.originals else case.tree
    prompt = templates.render(
        "prompts/changed_tests.md",
        role=library.read_body("agents", "judge"),
        task=case.task,
        changes=case.changes,
        untestable=case.untestable,
        most=MAX_LISTED_TESTS,
        tests_patch=read_only.patch_for_prompt(store, code_only, case.tree),
        code_patch=read_only.patch_for_prompt(store, case.start_tree, code_only),
    )
    with read_only.open_masked_view(run.config, case.tree) as folder:
        call = Call(prompt, folder, isolated=True, schema=SCHEMA, effort="high")
        return json_answers.ask_for_record(run, providers, call, RulingAnswer)
