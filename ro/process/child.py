"""Runs one program: feeds it, reads its output within bounds, and ends all that it started."""

import contextlib
import itertools
import os
import selectors
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, Self, cast

from ro.errors import Cancelled
from ro.process import cancellation, clock, git_variables, signals, tree

if TYPE_CHECKING:
    from psutil import Process

TICK_SECONDS = 0.05
MEASURE_SECONDS = 0.2
MAX_LINE_BYTES = 8 * 2**20
TAIL_BYTES = 64 * 2**10


class Child:
    """A running program. Leaving the `with` block ends it, and all that it started.

    In `env`, None removes a variable. `merge` sends stderr to stdout; otherwise `on_stderr` gets
    each block of it as it is read.
    """

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str | None] = {},
        merge: bool = False,
        on_stderr: Callable[[bytes], None] | None = None,
    ) -> None:
        self._on_stderr = on_stderr
        self._tree = tree.current()
        mark = self._tree.mark
        self._mark_value = env.get(mark) or self._tree.new_child_mark()[mark]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in git_variables.OF_ONE_REPOSITORY
        }
        changed = {**inherited, "PWD": str(cwd), **env, mark: self._mark_value}

        def launch() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env={name: value for name, value in changed.items() if value is not None},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge else subprocess.PIPE,
                # Ctrl-C then comes to us alone, and no child can prompt on the terminal.
                start_new_session=True,
            )

        self._process = self._tree.start(launch, self._mark_value)
        self._stderr = b""
        self._unsent = memoryview(b"")
        self._has_more_input = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._tree.end(self._mark_value)
        except Cancelled:  # it is raised only once, and must not cut the clean-up short
            self._tree.end(self._mark_value)
            raise
        finally:
            self._tree.forget(self._process)
            with contextlib.suppress(OSError):
                self._process.kill()
            self._process.__exit__(None, None, None)

    @property
    def code(self) -> int | None:
        return self._process.returncode

    @property
    def stderr(self) -> str:
        """The end of what the program wrote to stderr."""
        return self._stderr.decode(errors="replace")

    def list_processes(self) -> list["Process"]:
        """Return the program and all that it has started, as far as they still run."""
        with signals.children_lock:
            return self._tree.find(self._mark_value)

    def chunks(self, stdin: bytes = b"", has_more: bool = False) -> Iterator[bytes]:
        """Send `stdin` and yield stdout until the exit. An empty chunk marks a quiet moment.

        With `has_more`, stdin stays open, and the caller may stop reading and call this again.
        """
        self._unsent = memoryview(stdin)
        self._has_more_input = has_more
        with selectors.DefaultSelector() as selector:
            self._register_pipes(selector)
            for _ in self._until_drained():
                cancellation.check()
                if not selector.get_map():
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        self._process.wait(TICK_SECONDS)
                        return
                chunk = self._serve_pipes(selector)
                if chunk:
                    self._tree.watcher.expect_processes()
                yield chunk

    def lines(self, stdin: bytes = b"") -> Iterator[bytes]:
        """Like `chunks`, split on newline only. A line past the limit is cut short."""
        partial = bytearray()
        for chunk in self.chunks(stdin):
            *ended, rest = chunk.split(b"\n")
            for piece in ended:
                yield bytes(partial + piece)
                partial.clear()
            if len(partial) < MAX_LINE_BYTES:
                partial += rest
            if not ended:
                yield b""
        yield bytes(partial)

    def end_oversized(self, megabytes: int) -> bytes:
        """Kill its processes that hold more memory than this, and return lines that say which.

        Linux needs only `ulimit` for that.
        """
        names = self._tree.end_oversized(self._process, megabytes * 2**20)
        lines = [
            f"\nro ended {name}, which held over {megabytes} MB of memory.\n" for name in names
        ]
        return os.fsencode("".join(lines))

    def _register_pipes(self, selector: selectors.BaseSelector) -> None:
        events = {
            self._process.stdin: selectors.EVENT_WRITE,
            self._process.stdout: selectors.EVENT_READ,
            self._process.stderr: selectors.EVENT_READ,
        }
        for pipe, event in events.items():
            if pipe:
                os.set_blocking(pipe.fileno(), False)
                selector.register(pipe, event)

    def _serve_pipes(self, selector: selectors.BaseSelector) -> bytes:
        """Write or read each pipe that is ready, close the finished, and return stdout."""
        chunk = b""
        for key, _ in selector.select(TICK_SECONDS if self.code is None else 0):
            if key.fileobj is self._process.stdin:
                self._unsent = _send(key.fd, self._unsent)
                is_open = bool(self._unsent)
            else:
                data = os.read(key.fd, 2**16)
                is_open = bool(data)
                if key.fileobj is self._process.stdout:
                    chunk = data
                elif data:
                    self._hear_stderr(data)
            if not is_open:
                selector.unregister(key.fileobj)
                if not (self._has_more_input and key.fileobj is self._process.stdin):
                    cast(IO[bytes], key.fileobj).close()
        return chunk

    def _hear_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-TAIL_BYTES:]
        if self._on_stderr:
            self._on_stderr(data)

    def _until_drained(self) -> Iterator[None]:
        """Yield until the exit, then enough to empty the pipes: a grandchild may hold them."""
        while self._process.poll() is None:
            yield
        yield from itertools.repeat(None, 17)  # a pipe holds at most 1 MiB


class Finished(NamedTuple):
    code: int | None  # None after a timeout
    output: str  # the end of stdout and stderr together


def run(
    argv: Sequence[str],
    cwd: Path,
    timeout: float,
    env: Mapping[str, str | None] = {},
    stdin: bytes = b"",
    max_megabytes: int | None = None,
) -> Finished:
    """Run a program to its end, or for `timeout` seconds. See `Child.end_oversized` too."""
    with Child(argv, cwd, env, merge=True) as child:
        output = follow(child, child.chunks(stdin), timeout, max_megabytes)
        return Finished(child.code, output)


def follow(
    child: Child,
    chunks: Iterable[bytes],
    timeout: float,
    max_megabytes: int | None = None,
    on_output: Callable[[bytes], object] = lambda chunk: None,
) -> str:
    """Read a child's output until it ends or the time is up, and return the end of it."""
    measured = clock.now()
    deadline = measured + timeout
    tail = b""
    for chunk in chunks:
        on_output(chunk)
        tail = (tail + chunk)[-TAIL_BYTES:]
        if max_megabytes and clock.now() - measured > MEASURE_SECONDS:
            tail += child.end_oversized(max_megabytes)
            measured = clock.now()
        if child.code is None and clock.now() > deadline:
            break
    return tail.decode(errors="replace")


def _send(pipe: int, unsent: memoryview) -> memoryview:
    """Write as much as the pipe takes now, and return the rest."""
    try:
        return unsent[os.write(pipe, unsent) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]  # it stopped reading; its exit will say why
