"""Running one program: its input, its output within bounds, and the end of its whole tree."""

import contextlib
import itertools
import os
import selectors
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

from ro.errors import Cancelled
from ro.process import clock, git_variables, signals, tree

TICK_SECONDS = 0.05
MEASURE_SECONDS = 0.2
MAX_LINE_BYTES = 8 * 2**20
TAIL_BYTES = 64 * 2**10


class Child:
    """Leaving the `with` block ends the program and all that it started. In `env`, None removes a name.

    `merge` sends stderr to stdout. Otherwise `on_stderr` gets each block of it as it is read.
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
        self._mark = env.get(tree.MARK) or tree.new_mark()[tree.MARK]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in git_variables.OF_ONE_REPOSITORY
        }
        changed = {**inherited, "PWD": str(cwd), **env, tree.MARK: self._mark}

        def launch() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env={name: value for name, value in changed.items() if value is not None},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge else subprocess.PIPE,
                start_new_session=True,  # Ctrl-C comes to us alone, and no child can prompt on the terminal
            )

        self._process = tree.start(launch, self._mark)
        self._stderr = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            tree.end(tree.MARK, self._mark)
        except Cancelled:  # it is raised only once, and must not cut the clean-up short
            tree.end(tree.MARK, self._mark)
            raise
        finally:
            tree.forget(self._process)
            with contextlib.suppress(OSError):
                self._process.kill()
            self._process.__exit__(None, None, None)

    @property
    def code(self) -> int | None:
        return self._process.returncode

    @property
    def stderr(self) -> str:
        """The end of what it wrote there."""
        return self._stderr.decode(errors="replace")

    def chunks(self, stdin: bytes = b"") -> Iterator[bytes]:
        """Send `stdin`, close it, and yield stdout until the exit. An empty chunk marks a quiet moment."""
        process, unsent = self._process, memoryview(stdin)
        with selectors.DefaultSelector() as selector:
            for pipe in (process.stdin, process.stdout, process.stderr):
                if pipe:
                    os.set_blocking(pipe.fileno(), False)
                    selector.register(
                        pipe,
                        selectors.EVENT_WRITE if pipe is process.stdin else selectors.EVENT_READ,
                    )
            # A grandchild may keep the pipes open, so after the exit we only drain what is already there.
            for _ in self._until_drained():
                signals.check()
                chunk = b""
                if not selector.get_map():
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(TICK_SECONDS)
                        return
                for key, _mask in selector.select(TICK_SECONDS if self.code is None else 0):
                    if key.fileobj is process.stdin:
                        unsent = _send(key.fd, unsent)
                        is_open = bool(unsent)
                    else:
                        data = os.read(key.fd, 2**16)
                        is_open = bool(data)
                        if key.fileobj is process.stdout:
                            chunk = data
                        elif data:
                            self._hear_stderr(data)
                    if not is_open:
                        selector.unregister(key.fileobj)
                        cast(IO[bytes], key.fileobj).close()
                if chunk:
                    tree.watcher.expect_processes()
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
        """Kill its processes that hold more memory than this, and say which. Linux needs only `ulimit` for that."""
        names = tree.end_oversized(self._process, megabytes * 2**20)
        return os.fsencode(
            "".join(
                f"\nro ended {name}, which held over {megabytes} MB of memory.\n" for name in names
            )
        )

    def _hear_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-TAIL_BYTES:]
        if self._on_stderr:
            self._on_stderr(data)

    def _until_drained(self) -> Iterator[None]:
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
    """Run a program to its end, or for `timeout` seconds. See `Child.end_oversized` for `max_megabytes`."""
    measured = clock.now()
    deadline = measured + timeout
    tail = b""
    with Child(argv, cwd, env, merge=True) as child:
        for chunk in child.chunks(stdin):
            tail = (tail + chunk)[-TAIL_BYTES:]
            if max_megabytes and clock.now() - measured > MEASURE_SECONDS:
                tail += child.end_oversized(max_megabytes)
                measured = clock.now()
            if child.code is None and clock.now() > deadline:
                break
        return Finished(child.code, tail.decode(errors="replace"))


def _send(pipe: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(pipe, unsent) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]  # it stopped reading; its exit will say why
