"""Copies of the project, used again and again because their dependencies are slow to bring."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ro import project, secrets
from ro.config.settings import SETUP
from ro.errors import FAILED, RoError
from ro.process import child
from ro.runs.context import Run
from ro.snapshots import copies
from ro.snapshots.copies import ProjectCopy
from ro.testing import confinement
from ro.workflows.code import Code

_MANIFESTS = ("package.json", *project.MANIFESTS)


class Pool:
    """Its copies are removed when `stack` closes."""

    def __init__(self, run: Run, code: Code, stack: ExitStack) -> None:
        self._run, self._code, self._stack = run, code, stack
        self._idle: list[ProjectCopy] = []

    @contextmanager
    def holding(self, tree: str) -> Iterator[ProjectCopy]:
        try:
            copy = self._idle.pop()
        except IndexError:
            copy = self._stack.enter_context(copies.open_copy(self._run.root, tree))
            self._set_up(copy)
        else:
            earlier = copy.tree
            copy.reset(tree)
            if self._run.config[SETUP] and any(
                os.path.basename(path) in _MANIFESTS for path in self._code.changed(earlier, tree)
            ):
                self._set_up(copy)
        yield copy
        self._idle.append(copy)

    @contextmanager
    def blind(self, tree: str, only: Callable[[str], bool]) -> Iterator[ProjectCopy]:
        """A copy that nobody has used, with only these files and no history."""
        with copies.open_copy(self._run.root, tree, only) as copy:
            self._set_up(copy)
            yield copy

    def _set_up(self, copy: ProjectCopy) -> None:
        if not (command := self._run.config.command(SETUP)):
            return
        self._run.say(f"$ {command}")
        # It may run an install script that a model wrote.
        env = {**self._run.caller.child_environment(), **confinement.without_keys(), **copy.env}
        done = child.run(["/bin/sh", "-c", command], copy.path, self._run.seconds_left, env)
        if done.code != 0:
            last = secrets.mask(done.output).strip().rpartition("\n")[2][:300]
            raise RoError(
                f"The `setup` command failed in a copy of the project: {last or command}", FAILED
            )
        copy.adopt()
        copy.reset(copy.tree)  # what it did to the project's own files is no agent's work
