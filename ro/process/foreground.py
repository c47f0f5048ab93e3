"""Gives the terminal to another program until it ends."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ro.process import git_variables


def run(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str | None], meanwhile: Callable[[], None]
) -> int:
    """Return the program's exit code. In `env`, None removes a variable.

    Unlike a `Child`, it is the user's own: Ctrl-C is for it alone, and what it starts may stay.
    """
    changed = {**os.environ, **dict.fromkeys(git_variables.OF_ONE_REPOSITORY), **env}
    changed["PWD"] = str(cwd)
    variables = {name: value for name, value in changed.items() if value is not None}
    # A handler that does nothing, since the program would inherit SIG_IGN.
    handler = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        with subprocess.Popen(argv, cwd=cwd, env=variables) as program:
            try:
                meanwhile()
                code = program.wait()
            except BaseException:
                program.terminate()
                raise
    finally:
        signal.signal(signal.SIGINT, handler)
    return code if code >= 0 else 128 - code
