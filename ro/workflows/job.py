"""What the steps of one workflow share.

Nothing here is saved. `ro resume` runs the steps again from the top, and each recorded result stands in for its
work, so a step must decide from those results alone.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ro.config.settings import HOSTS, PARALLEL, VERIFY
from ro.git.trees import TreeEntry
from ro.providers.protocol import Json
from ro.runs import records
from ro.runs.context import Run
from ro.runs.requests import TaskRequest, WorkflowRequest
from ro.snapshots import capture
from ro.tasks import prompt
from ro.testing.runner import Runner
from ro.workflows.code import Code
from ro.workflows.options import Options
from ro.workflows.pool import Pool

if TYPE_CHECKING:
    from ro.workflows.attacks import Attack
    from ro.workflows.steps.team import Part

T = TypeVar("T")


class Halt(Exception):
    """The steps that remain have nothing to work on. The workflow goes to its report, and has failed."""


class Job:
    def __init__(self, run: Run, request: WorkflowRequest, stack: ExitStack) -> None:
        self.request = request
        self.run, self.config, self.code = run, run.config, Code(run.root, run.id)
        self.task: str = request.task
        self.paths: list[str] = list(request.paths)
        self.options = Options(request.options)
        self.position = 0  # of the step under way, in the flow
        self.recorded: dict[str, Any] = {
            step.name: step.result for step in records.get(run.id).steps()
        }

        self.first_run, self.start = self.step("start", "", lambda: (run.id, self._snapshot()))
        self.tree = self.start  # the work so far
        self.has_only_stubs = False
        self.plan = self.spec = self.last_words = self.tested = ""
        self.authors: dict[
            str, set[str]
        ] = {}  # the files that each provider built, the first builder first
        self.checkers: set[str] = set()  # the providers that reviewed, tested or attacked
        self.frozen: dict[str, TreeEntry] = {}  # the test files that no builder may change
        self.required: set[str] = set()  # and the tests in them
        self.restored: list[str] = []  # what the last builder changed and was not allowed to
        self.loose: dict[str, str] = {}  # the trees of work that is not in `tree` yet
        self.rivals: dict[str, str] = {}  # and the racers', which may never be
        self.left_out: dict[
            str, TreeEntry | None
        ] = {}  # files of the work that only a patch of their own holds

        self.attacks: list[Attack] = []
        self.parts: list[Part] = []
        self.races: list[Json] = []  # these three are as in the run's details
        self.reviews: list[Json] = []
        self.caught: list[Json] = []
        self.problems: list[str] = []  # each makes the run a failure
        self.unchecked: list[str] = []  # each makes it incomplete
        self.notes: list[str] = []
        self.is_applied, self.is_finished = False, True

        self.turns = {name: threading.Semaphore(run.config[PARALLEL]) for name in HOSTS}
        # Apart from the tests' copies, since an agent can change the dependencies in its own.
        self.copies = Pool(run, self.code, stack)
        command = request.test_command and (run.config.command(VERIFY) or request.test_command)
        self.tests = Runner(run, command, self.start, Pool(run, self.code, stack))

    def step(self, name: str, given: str, work: Callable[[], T]) -> T:
        """`run.step`, where a recorded result stands in only for the same step on the same `given` trees."""
        key = self.key(given)
        while name in self.recorded and self.recorded[name]["key"] != key:
            name += " again"
        self.recorded[name] = self.run.untyped_step(name, lambda: {"key": key, "value": work()})
        return cast(T, self.recorded[name]["value"])

    def recall(self, name: str, given: str) -> Any:
        """The latest result under a name that begins like this, or None."""
        steps = [step for known, step in list(self.recorded.items()) if known.startswith(name)]
        return next(
            (step["value"] for step in reversed(steps) if step["key"] == self.key(given)), None
        )

    def key(self, given: str) -> str:
        return f"{self.position} {given}"

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self.run.say(text)

    @property
    def findings(self) -> list[Json]:
        """Each as the latest review left it."""
        rounds = sorted(self.reviews, key=lambda review: review["round"])
        return list(
            {finding["id"]: finding for review in rounds for finding in review["findings"]}.values()
        )

    @cached_property
    def background(self) -> prompt.TaskPrompt:
        """The project's memory and the skills that fit the task."""
        shaped = prompt.build_prompt(self.config, TaskRequest(self.task or " ".join(self.paths)))
        for note in shaped.notes:
            self.run.say(note)
        return shaped._replace(parts=[part for part in shaped.parts if part.is_background])

    def _snapshot(self) -> str:
        snapshot = capture.take_snapshot(self.run.root)
        self.code.keep(snapshot.tree)
        if snapshot.skipped:
            self.run.say(f"Not in the copies: {', '.join(snapshot.skipped)}")
        return snapshot.tree
