"""Keeps a copy's sandbox open between test runs, which spares its start and a build daemon's."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ro import ecosystems
from ro.config.settings import TEST_MEMORY
from ro.process.child import Child, Finished
from ro.process.shell import WaitingShell
from ro.providers import registry
from ro.providers.protocol import CommandSandbox
from ro.runs.context import Run
from ro.testing import sandbox


class WarmSandbox:
    """Runs commands in one folder. A sandbox in which a test has left a process is not kept."""

    def __init__(self, run: Run, folder: Path) -> None:
        self._run = run
        self._folder = folder
        self._cleanup = ExitStack()
        self._shell: WaitingShell | None = None
        self._confined_by = sandbox.NO_SANDBOX
        # A sandbox covers denied files when it starts, and a reset can put new ones in their place.
        closed = registry.find_lenders_closed_patterns(run.root)
        self._may_stay_open = not any(pattern.startswith(f"{run.root}/") for pattern in closed)

    def run(
        self,
        confined_by: CommandSandbox,
        argv: Sequence[str],
        timeout: float,
        on_output: Callable[[bytes], object],
    ) -> Finished:
        if confined_by != self._confined_by:
            self.close()
        shell = self._shell or self._open(confined_by)
        finished = shell.run(argv, timeout, self._run.config[TEST_MEMORY], on_output)
        if not (self._may_stay_open and shell.is_reusable(ecosystems.DAEMONS)):
            self.close()
        return finished

    def close(self) -> None:
        """End the sandbox, and all that runs in it."""
        self._shell = None
        self._cleanup.close()

    def _open(self, confined_by: CommandSandbox) -> WaitingShell:
        env = sandbox.keyless_environment(self._run.caller)
        start = partial(Child, [*confined_by.prefix, "/bin/sh"], self._folder, env, merge=True)
        # bubblewrap dies with the thread that started it, and the caller's may end before it.
        own_thread = self._cleanup.enter_context(ThreadPoolExecutor(1))
        child = own_thread.submit(contextvars.copy_context().run, start).result()
        self._shell = WaitingShell(self._cleanup.enter_context(child))
        self._confined_by = confined_by
        return self._shell
