"""Running git: plain output, no hooks, no optional locks, and nothing inherited from a hook."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ro.errors import FAILED, RoError
from ro.process import git_variables

VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",
    "LC_ALL": "C",
}
# For other people's repositories. The user's credential helpers, keys and URL rewrites still apply.
REMOTE_VARIABLES = VARIABLES | {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    # Or a local folder's own .git/config could name a program to fetch with.
    "GIT_NO_LAZY_FETCH": "1",
}
# Those that tie git to one repository, and those that change its output.
_DROPPED_VARIABLES = (
    *git_variables.OF_ONE_REPOSITORY,
    "GIT_CONFIG_PARAMETERS",
    "GIT_EXTERNAL_DIFF",
    "GIT_DIFF_OPTS",
)
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "color.ui=false",
    "diff.suppressBlankEmpty=false",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_MAX_LINE_BYTES = 2**20


def run(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    ok: tuple[int, ...] = (0,),
) -> bytes:
    """Run git and return its output. An exit code outside `ok` is a RoError."""
    with spawn(cwd, *args, env=env) as process:
        return finish(process, stdin, ok)


def run_text(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    ok: tuple[int, ...] = (0,),
) -> str:
    """Run git and return its output as a string, without the last newline."""
    output = run(cwd, *args, stdin=stdin, env=env, ok=ok)
    return os.fsdecode(output).removesuffix("\n")


def stream(cwd: Path, *args: str, env: Mapping[str, str] = {}) -> Iterator[bytes]:
    """Yield git's output line by line. A line of over 1 MiB comes in pieces.

    Stopping early ends git.
    """
    import tempfile

    with (
        tempfile.TemporaryFile() as errors,
        spawn(cwd, *args, env=env, stderr=errors.fileno()) as process,
    ):
        cast(IO[bytes], process.stdin).close()
        output = cast(IO[bytes], process.stdout)
        while line := output.readline(_MAX_LINE_BYTES):
            yield line
        if process.wait():
            errors.seek(0)
            raise _make_error(process, errors.read())


@contextmanager
def spawn(
    cwd: Path, *args: str, env: Mapping[str, str] = {}, stderr: int = subprocess.PIPE
) -> Iterator[subprocess.Popen[bytes]]:
    """Start git without waiting for it. It is ended with the block."""
    inherited = {
        name: value for name, value in os.environ.items() if name not in _DROPPED_VARIABLES
    }
    try:
        process = subprocess.Popen(
            build_command(*args),
            cwd=cwd,
            env={**inherited, **VARIABLES, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            # Ctrl-C then reaches us alone, and cannot look like a failure of git.
            start_new_session=True,
        )
    except FileNotFoundError as error:
        if error.filename == "git":
            message = "git is not installed, and ro needs it. Install git 2.30 or later."
            raise RoError(message) from error
        raise RoError(f"The folder {cwd} no longer exists.") from error
    with process:
        try:
            yield process
        finally:
            process.terminate()


def finish(
    process: subprocess.Popen[bytes], stdin: bytes = b"", ok: tuple[int, ...] = (0,)
) -> bytes:
    """Wait for a running git and return its output. An exit code outside `ok` is a RoError."""
    output, errors = process.communicate(stdin)
    if process.returncode not in ok:
        raise _make_error(process, errors)
    return output


def build_command(*args: str) -> list[str]:
    """Return the whole command line for these arguments, with the settings that ro always uses."""
    return ["git", "--no-pager", *config_options(*_SETTINGS), *args]


def config_options(*settings: str) -> list[str]:
    """Return a `-c` option for each `name=value`."""
    return [word for setting in settings for word in ("-c", setting)]


def split_nul(output: bytes) -> list[str]:
    """Split `-z` output into its fields."""
    return os.fsdecode(output).split("\0")[:-1]


def join_nul(fields: Iterable[str]) -> bytes:
    """Join fields into input for `-z`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


def _make_error(process: subprocess.Popen[bytes], stderr: bytes) -> RoError:
    arguments = cast(list[str], process.args)[1:]
    command = next(word for word in arguments if not word.startswith("-") and "=" not in word)
    lines = stderr.decode(errors="replace").splitlines() or [f"exit code {process.returncode}"]
    causes = (line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: ")))
    return RoError(f"git {command} failed: {next(causes, lines[-1])}", FAILED)
