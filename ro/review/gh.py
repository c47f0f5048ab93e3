"""Runs GitHub's `gh`, so that its output is plain whatever the user's settings say."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from ro.errors import UNAVAILABLE, RoError

GH_SECONDS = 60
# These colour the output, page it, or add to it.
_UNSET = ("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG")
_PLAIN = {"NO_COLOR": "1", "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}


class GhOutput(NamedTuple):
    failed: bool
    stdout: bytes
    cause: str  # the first line of stderr


def run(root: Path, *args: str, stdin: bytes = b"") -> GhOutput:
    # A relative entry of PATH would let the repository pick the program.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    program = shutil.which("gh", path=path)
    if not program:
        raise RoError(
            "--pr needs GitHub's `gh`, which is not installed. Or fetch the branch, and use --base."
        )
    env = {name: value for name, value in os.environ.items() if name not in _UNSET} | _PLAIN
    try:
        done = subprocess.run(
            [program, *args],
            cwd=root,
            env=env,
            input=stdin,
            capture_output=True,
            timeout=GH_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        message = f"gh did not answer within {GH_SECONDS} s. Check the network."
        raise RoError(message, UNAVAILABLE) from error
    cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    return GhOutput(bool(done.returncode), done.stdout, cause)
