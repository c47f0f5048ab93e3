"""A shell that runs one command after another, so that what starts it is paid for only once."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence

from ro.process import child, table
from ro.process.child import Child, Finished


class WaitingShell:
    """Gives commands to a child that is `/bin/sh`, or a sandbox around one, with merged output."""

    def __init__(self, shell: Child) -> None:
        self._shell = shell
        self._own_pids: set[int] = set()
        self._code: int | None = None  # of the last command

    def run(
        self,
        argv: Sequence[str],
        timeout: float,
        max_megabytes: int | None = None,
        on_output: Callable[[bytes], object] = lambda chunk: None,
    ) -> Finished:
        """Run a program as `child.run` does. If the shell itself ends, its exit code stands in."""
        if not self._own_pids:
            started = self._run([":"], timeout, None, on_output)
            if self._code is None:
                return started
            self._own_pids = {process.pid for process in self._shell.list_processes()}
        return self._run(argv, timeout, max_megabytes, on_output)

    def is_reusable(self, daemon_patterns: Sequence[str]) -> bool:
        """Whether the last command has ended, and left nothing running but such daemons."""
        if self._code is None:
            return False
        for process in self._shell.list_processes():
            if process.pid in self._own_pids:
                continue
            with table.if_visible():
                command_line = " ".join(process.cmdline())
                if any(re.search(pattern, command_line) for pattern in daemon_patterns):
                    continue
            return False
        return True

    def _run(
        self,
        argv: Sequence[str],
        timeout: float,
        max_megabytes: int | None,
        on_output: Callable[[bytes], object],
    ) -> Finished:
        output = child.follow(self._shell, self._exchange(argv), timeout, max_megabytes, on_output)
        if self._code is None and self._shell.code is not None:
            return Finished(self._shell.code or 1, output)  # the command was never seen to succeed
        return Finished(self._code, output)

    def _exchange(self, argv: Sequence[str]) -> Iterator[bytes]:
        """Yield a command's output, up to the mark that the shell prints with its exit code."""
        mark = os.urandom(8).hex()
        ending = re.compile(rf"{mark} (\d+)\n".encode())
        held_bytes = len(f"{mark} 255\n")
        script = f"{shlex.join(argv)} </dev/null; echo {mark} $?\n"
        self._code = None
        unread = b""
        for chunk in self._shell.chunks(os.fsencode(script), has_more=True):
            unread += chunk
            end = ending.search(unread)
            if end:
                self._code = int(end[1])
                unread = unread[: end.start()]
                break
            if not chunk:  # the mark is written at once, so none of it is here yet
                yield unread
                unread = b""
            yield unread[:-held_bytes]
            unread = unread[-held_bytes:]
        yield unread
