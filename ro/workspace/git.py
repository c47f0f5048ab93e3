"""Running git on a project: plain output, no hooks, no optional locks, and nothing inherited from a hook."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ro.errors import FAILED, RoError
from ro.process import git_variables

# Beside those that tie git to one repository, what changes its output.
INHERITED = (
    *git_variables.OF_ONE_REPOSITORY,
    "GIT_CONFIG_PARAMETERS",
    "GIT_EXTERNAL_DIFF",
    "GIT_DIFF_OPTS",
)
_ENV = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_FLUSH": "0", "LC_ALL": "C"}
_SETTINGS = (
    *(
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "core.quotePath=false",
        "core.splitIndex=false",
    ),
    *(
        "core.safecrlf=false",
        "color.ui=false",
        "diff.suppressBlankEmpty=false",
        "log.showSignature=false",
    ),
    *("gc.auto=0", "maintenance.auto=false"),
)


def run(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    ok: tuple[int, ...] = (0,),
) -> bytes:
    """Git's output. An exit code outside `ok` is a RoError."""
    with started(cwd, *args, env=env) as process:
        return finish(process, stdin, ok)


def text(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    ok: tuple[int, ...] = (0,),
) -> str:
    """The same as a string, without the last newline."""
    return os.fsdecode(run(cwd, *args, stdin=stdin, env=env, ok=ok)).removesuffix("\n")


def stream(cwd: Path, *args: str, env: Mapping[str, str] = {}) -> Iterator[bytes]:
    """Large output, line by line. A line of over 1 MiB comes in pieces. Stopping early ends git."""
    import tempfile

    with (
        tempfile.TemporaryFile() as errors,
        started(cwd, *args, env=env, stderr=errors.fileno()) as process,
    ):
        cast(IO[bytes], process.stdin).close()
        while line := cast(IO[bytes], process.stdout).readline(2**20):
            yield line
        if process.wait():
            errors.seek(0)
            raise _failure(process, errors.read())


@contextmanager
def started(
    cwd: Path, *args: str, env: Mapping[str, str] = {}, stderr: int = subprocess.PIPE
) -> Iterator[subprocess.Popen[bytes]]:
    """A running git, for work side by side. It ends with the block."""
    argv = [
        "git",
        "--no-pager",
        *(word for setting in _SETTINGS for word in ("-c", setting)),
        *args,
    ]
    own = (
        {name: value for name, value in os.environ.items() if name not in INHERITED}
        | _ENV
        | dict(env)
    )
    pipe = subprocess.PIPE
    try:
        # In its own session, Ctrl-C reaches us alone and cannot look like a failure of git.
        process = subprocess.Popen(
            argv, cwd=cwd, env=own, stdin=pipe, stdout=pipe, stderr=stderr, start_new_session=True
        )
    except FileNotFoundError as error:
        if error.filename == "git":
            raise RoError(
                "git is not installed, and ro needs it. Install git 2.30 or later."
            ) from error
        raise RoError(f"The folder {cwd} no longer exists.") from error
    with process:
        try:
            yield process
        finally:
            process.terminate()


def finish(
    process: subprocess.Popen[bytes], stdin: bytes = b"", ok: tuple[int, ...] = (0,)
) -> bytes:
    out, err = process.communicate(stdin)
    if process.returncode not in ok:
        raise _failure(process, err)
    return out


def split(output: bytes) -> list[str]:
    """The fields of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def join(fields: Iterable[str]) -> bytes:
    """Input for `-z`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


def _failure(process: subprocess.Popen[bytes], stderr: bytes) -> RoError:
    command = next(
        word for word in cast(list[str], process.args)[1:] if word[0] != "-" and "=" not in word
    )
    lines = stderr.decode(errors="replace").splitlines() or [f"exit code {process.returncode}"]
    cause = next(
        (line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))),
        lines[-1],
    )
    return RoError(f"git {command} failed: {cause}", FAILED)
