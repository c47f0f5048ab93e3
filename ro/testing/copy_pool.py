"""Copies of the project, which are used again to keep their dependencies and build output."""

import threading
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack, contextmanager

from ro import ecosystems
from ro.ecosystems.base import Workspace
from ro.git import object_store, trees
from ro.providers.protocol import CommandSandbox
from ro.runs.context import Run
from ro.snapshots import copies
from ro.snapshots.copies import ProjectCopy
from ro.testing import caches, execution, installation
from ro.testing.execution import SuiteJob
from ro.testing.installation import InstallFailure, InstallNeeds
from ro.testing.results import SuiteResults
from ro.testing.warm_sandbox import WarmSandbox


class ReadyCopy:
    """A copy with its workspace, and what installing the dependencies of its tree came to."""

    def __init__(
        self, run: Run, copy: ProjectCopy, workspace: Workspace, needs: InstallNeeds
    ) -> None:
        self.copy = copy
        self.workspace = workspace
        self.needs = needs
        self.env = {**copy.env, **caches.build_variables(workspace)}
        self.failure: InstallFailure | None = None
        self.built: Set[str] = set()  # by the `setup` command, from the code of this tree
        self._run = run
        self._shell: WarmSandbox | None = None

    def run_tests(self, job: SuiteJob, confined_by: CommandSandbox) -> SuiteResults:
        self._shell = self._shell or WarmSandbox(self._run, self.copy.path)
        return execution.run_tests(
            self._run, job, self.workspace, self._shell, self.env, confined_by
        )

    def close(self) -> None:
        """End whatever the test runs have kept running."""
        if self._shell:
            self._shell.close()


class CopyPool:
    """Lends copies to threads. They are removed when `cleanup` closes.

    `installed_tree` is the one whose dependencies the project has, and so every new copy.
    """

    def __init__(self, run: Run, purpose: str, installed_tree: str, cleanup: ExitStack) -> None:
        self._run = run
        self._purpose = purpose
        self._installed_tree = installed_tree
        self._store = object_store.open_store(run.root)
        self._lock = threading.Lock()
        self._idle: list[ReadyCopy] = []
        self._removers: dict[ReadyCopy, ExitStack] = {}
        self._cleanup = cleanup

    @contextmanager
    def borrow(self, tree: str) -> Iterator[ReadyCopy]:
        """Lend a copy that holds this tree. After an exception it is not lent again."""
        needs = self.find_needs(tree)
        ready = self._take_idle(needs)
        if ready:
            self._move_to(ready, tree)
        else:
            remover = self._cleanup.enter_context(ExitStack())
            opened = copies.open_copy(self._run.root, tree, purpose=self._purpose)
            copy = remover.enter_context(opened)
            workspace = caches.open_workspace(self._run.config, self._purpose, copy.path)
            ready = ReadyCopy(self._run, copy, workspace, needs)
            remover.callback(ready.close)
            self._removers[ready] = remover
            self._install(ready)
        yield ready
        with self._lock:
            self._idle.append(ready)

    @contextmanager
    def open_blind(self, tree: str, is_visible: Callable[[str], bool]) -> Iterator[ReadyCopy]:
        """Make a copy that nobody has used, with only the visible files and no history."""
        with copies.open_copy(self._run.root, tree, is_visible, "blind") as copy:
            # The other agents' caches hold what they built from the files that are hidden here.
            own_caches = copy.path.parent / ".caches"
            own_caches.mkdir()
            workspace = caches.open_workspace(self._run.config, self._purpose, copy.path)
            workspace = workspace._replace(caches=own_caches, output=own_caches / "output")
            ready = ReadyCopy(self._run, copy, workspace, self.find_needs(tree))
            self._install(ready)
            yield ready

    def find_needs(self, tree: str) -> InstallNeeds:
        return installation.find_needs(self._run.config, self._store, self._installed_tree, tree)

    def _take_idle(self, needs: InstallNeeds) -> ReadyCopy | None:
        """Return an idle copy that has these dependencies, and no others that a tree could use."""
        with self._lock:
            # The first path is the likeliest to have warm caches.
            self._idle.sort(key=lambda ready: ready.copy.path)
            fitting = [ready for ready in self._idle if ready.needs == needs and not ready.failure]
            if not self._idle:
                return None
            ready = (fitting or self._idle)[0]
            self._idle.remove(ready)
        if fitting:
            return ready
        self._removers.pop(ready).close()  # the next copy gets its path
        return None

    def _move_to(self, ready: ReadyCopy, tree: str) -> None:
        copy = ready.copy
        changed = [each.path for each in trees.list_differences(self._store, copy.tree, tree)]
        is_stale = bool(changed and ready.built)
        if is_stale:
            copy.disown(ready.built)

        def is_warm_output(path: str) -> bool:
            return self._purpose == caches.TESTS and any(
                each.refresh_output(copy.path, path, changed) for each in ecosystems.ECOSYSTEMS
            )

        copy.reset(tree, is_warm_output)
        if is_stale:
            self._install(ready)

    def _install(self, ready: ReadyCopy) -> None:
        outcome = installation.install(
            self._run, ready.copy, ready.workspace, ready.env, ready.needs
        )
        ready.failure = outcome.failure
        ready.built = outcome.built
