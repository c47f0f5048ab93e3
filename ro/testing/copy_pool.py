"""Copies of the project, which are used again because their dependencies are slow to copy."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ro import ecosystems, masking
from ro.config.settings import SETUP
from ro.errors import FAILED, RoError
from ro.process import child
from ro.runs.context import Run
from ro.snapshots import copies
from ro.snapshots.copies import ProjectCopy
from ro.testing import sandbox
from ro.workflows.tree_store import TreeStore


class CopyPool:
    """Lends copies to threads. They are removed when `cleanup` closes."""

    def __init__(self, run: Run, trees: TreeStore, cleanup: ExitStack) -> None:
        self._run = run
        self._trees = trees
        self._cleanup = cleanup
        self._idle: list[ProjectCopy] = []

    @contextmanager
    def borrow(self, tree: str) -> Iterator[ProjectCopy]:
        """Lend a copy that holds this tree. After an exception it is not lent again."""
        try:
            copy = self._idle.pop()
        except IndexError:
            copy = self._cleanup.enter_context(copies.open_copy(self._run.root, tree))
            self._run_setup(copy)
        else:
            earlier_tree = copy.tree
            copy.reset(tree)
            if self._run.config[SETUP] and self._has_manifest_changed(earlier_tree, tree):
                self._run_setup(copy)
        yield copy
        self._idle.append(copy)

    @contextmanager
    def open_blind(self, tree: str, is_visible: Callable[[str], bool]) -> Iterator[ProjectCopy]:
        """Make a copy that nobody has used, with only the visible files and no history."""
        with copies.open_copy(self._run.root, tree, is_visible) as copy:
            self._run_setup(copy)
            yield copy

    def _has_manifest_changed(self, old: str, new: str) -> bool:
        changed = self._trees.changed_paths(old, new)
        return any(os.path.basename(path) in ecosystems.MANIFESTS for path in changed)

    def _run_setup(self, copy: ProjectCopy) -> None:
        command = self._run.config.command(SETUP)
        if not command:
            return
        self._run.say(f"$ {command}")
        # It may run an install script that a model wrote.
        env = {**sandbox.keyless_environment(self._run.caller), **copy.env}
        finished = child.run(["/bin/sh", "-c", command], copy.path, self._run.seconds_left, env)
        if finished.code != 0:
            last_line = masking.mask(finished.output).strip().rpartition("\n")[2][:300]
            raise RoError(
                f"The `setup` command failed in a copy of the project: {last_line or command}",
                FAILED,
            )
        copy.adopt()
        copy.reset(copy.tree)  # what it did to the project's own files is no agent's work
