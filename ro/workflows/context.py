"""What every step of a workflow is given."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ro.config.settings import VERIFY
from ro.providers.protocol import paragraphs
from ro.runs.context import Run
from ro.runs.requests import TaskRequest, WorkflowRequest
from ro.snapshots import capture
from ro.tasks import attachments, prompt
from ro.tasks.prompt import TaskPrompt
from ro.testing import caches
from ro.testing.copy_pool import CopyPool
from ro.testing.runner import SuiteRunner
from ro.workflows import roles
from ro.workflows.journal import StepJournal
from ro.workflows.options import FlowOptions
from ro.workflows.state import SideWork, WorkflowLog, WorkState
from ro.workflows.tree_store import TreeStore


class HaltWorkflow(Exception):
    """The remaining steps have nothing to work on, so the workflow fails and goes to its report.

    The argument is the problem. There is none if the report will find it in the failing tests.
    """


class WorkflowStart(NamedTuple):
    """Where a workflow began. This stays the same when it is resumed."""

    run_id: str
    tree: str


class WorkflowContext(NamedTuple):
    """The fixed parts of a running workflow, and the three records that its steps change."""

    run: Run
    request: WorkflowRequest
    options: FlowOptions  # those of the whole flow
    start: WorkflowStart
    base_tree: str  # what the work is judged against: the start, or what came before unproved work
    journal: StepJournal
    trees: TreeStore
    copies: CopyPool  # for agents
    tests: SuiteRunner
    load_background: Callable[[], TaskPrompt]  # the memory and the skills that fit the task
    images: tuple[Path, ...]  # the user's, for the agents that get the task
    work: WorkState
    side_work: SideWork
    log: WorkflowLog

    @property
    def task(self) -> str:
        """All that the user has asked for, at the start and when resuming."""
        added = [f"Added later: {each.text}" for each in self.request.steering]
        return paragraphs(self.request.task, *added)

    def providers_for(self, role: str, author: str | None = None) -> list[str]:
        """Return who should take a role. For one that checks, `author` wrote what is checked."""
        return roles.providers_for_role(self.run.config, self.options, role, author)

    def providers_for_repair(self) -> list[str]:
        """Return who should mend the work: whoever built it."""
        if self.work.first_author:
            return [self.work.first_author]
        return self.providers_for("builder")


def open_context(run: Run, request: WorkflowRequest, cleanup: ExitStack) -> WorkflowContext:
    """Take or recall the opening snapshot. Copies are removed when `cleanup` closes."""
    trees = TreeStore(run.root, run.id)
    journal = StepJournal(run)
    start = journal.record("start", "", WorkflowStart, partial(_take_snapshot, run, trees))
    work = WorkState(trees, start.tree)
    work.set_plan(request.plan_text, is_approved=bool(request.plan))
    base_tree = start.tree
    if request.unproved:
        base_tree = request.unproved.base_tree
        trees.pin(base_tree)
        work.take_over(request.unproved)
    test_command = request.test_command
    if test_command:  # `ro resume --verify` replaces it
        test_command = run.config.command(VERIFY) or test_command
    # The tests have copies of their own, since an agent can change the dependencies in its copy.
    test_copies = CopyPool(run, caches.TESTS, start.tree, cleanup)
    return WorkflowContext(
        run=run,
        request=request,
        options=FlowOptions(request.options),
        start=start,
        base_tree=base_tree,
        journal=journal,
        trees=trees,
        copies=CopyPool(run, caches.AGENTS, start.tree, cleanup),
        tests=SuiteRunner(run, test_command, base_tree, test_copies),
        load_background=cache(partial(_build_background, run, request)),
        images=cleanup.enter_context(attachments.keep_images(run, request.images)),
        work=work,
        side_work=SideWork(),
        log=WorkflowLog(run.say),
    )


def _take_snapshot(run: Run, trees: TreeStore) -> WorkflowStart:
    snapshot = capture.take_snapshot(run.root)
    trees.pin(snapshot.tree)
    if snapshot.skipped:
        run.say(f"Not in the copies: {', '.join(snapshot.skipped)}")
    return WorkflowStart(run.id, snapshot.tree)


def _build_background(run: Run, request: WorkflowRequest) -> TaskPrompt:
    built = prompt.build_prompt(run.config, TaskRequest(request.task or " ".join(request.paths)))
    for note in built.notes:
        run.say(note)
    return built._replace(parts=[part for part in built.parts if part.is_background])
