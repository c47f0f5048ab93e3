"""The sandbox for tests when no provider lends one that they can bear."""

import glob
import os
import shlex
import tempfile
from pathlib import Path

from ro.errors import RoError
from ro.providers import registry
from ro.providers.protocol import CommandSandbox

MAX_CLOSED_PATHS = 1000  # bubblewrap takes 9,000 arguments
# Covers a path of the current folder, if this copy of the project has it.
_HIDE_IN_COPY = """\
for path in {paths}; do
  if [ -d "./$path" ]; then set -- --tmpfs "$PWD/$path" "$@"
  elif [ -e "./$path" ]; then set -- --ro-bind /dev/null "$PWD/$path" "$@"
  fi
done"""


def build_sandbox(program: str, root: Path, has_network: bool) -> CommandSandbox:
    """Return a sandbox that can write only in the current folder and the temporary ones.

    Each run has its own loopback. What a lent sandbox would keep from being read is hidden too.
    """
    options = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    options += ["--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"]
    described = "bubblewrap and the network"
    if not has_network:
        options += ["--unshare-net", "--tmpfs", "/run"]
        described = "bubblewrap and no outside network"
    for folder in sorted({"/tmp", tempfile.gettempdir()}):
        options += ["--bind-try", folder, folder]

    closed = _find_closed_paths(root)
    inside = [path for path in closed if root in path.parents]
    outside = [path for path in closed if path not in inside]
    options += _hide(outside)
    if any(root.is_relative_to(path) for path in outside):
        options += ["--ro-bind", str(root), str(root)]  # a rule around the project leaves it open
    options += _hide(inside)

    relative = shlex.join(str(path.relative_to(root)) for path in inside)
    script = [
        'set -- -- "$@"',
        _HIDE_IN_COPY.format(paths=relative),
        f'exec {shlex.join([program, *options])} --bind "$PWD" "$PWD" "$@"',
    ]
    return CommandSandbox(["/bin/sh", "-c", "\n".join(script), "sh"], described, has_network)


def _find_closed_paths(root: Path) -> list[Path]:
    """Return the existing paths that deny rules close, without those inside a closed folder."""
    found = set()
    for pattern in registry.find_lenders_closed_patterns(root):
        # A folder's own name may look like a pattern, so the rule counts in both readings.
        names = [pattern, *glob.iglob(pattern, recursive=True, include_hidden=True)]
        if pattern.startswith(f"{root}/"):
            below = pattern.removeprefix(f"{root}/")
            matches = glob.iglob(below, root_dir=root, recursive=True, include_hidden=True)
            names += [str(root / match) for match in matches]
        found |= {Path(os.path.realpath(name)) for name in names if os.path.exists(name)}
    around_project = {path for path in found if root.is_relative_to(path)}
    closed = []
    for path in sorted(found):
        closed_parents = found.intersection(path.parents)
        if root in path.parents:
            closed_parents -= around_project
        if not closed_parents:
            closed.append(path)
    if len(closed) > MAX_CLOSED_PATHS:
        raise RoError(
            f"Your deny rules close {len(closed):,} paths, and the sandbox for tests can hide "
            f"{MAX_CLOSED_PATHS:,}. Deny their folders instead."
        )
    return closed


def _hide(paths: list[Path]) -> list[str]:
    options = []
    for path in paths:
        if path.is_dir():
            options += ["--tmpfs", str(path)]
        else:
            options += ["--ro-bind", os.devnull, str(path)]
    return options
