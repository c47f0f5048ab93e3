"""The sandbox for tests when no provider lends one that they can bear."""

import os
import shlex
import tempfile
from pathlib import Path

from ro.providers.protocol import CommandSandbox, SandboxNeeds
from ro.testing import closed_paths

# Covers a path of the current folder, if this copy of the project has it.
_HIDE_IN_COPY = """\
for path in {paths}; do
  if [ -d "./$path" ]; then set -- --tmpfs "$PWD/$path" "$@"
  elif [ -e "./$path" ]; then set -- --ro-bind /dev/null "$PWD/$path" "$@"
  fi
done"""


def build_sandbox(program: str, needs: SandboxNeeds) -> CommandSandbox:
    """Return a sandbox that can write only in the current folder, the caches and temporary ones.

    Each run has its own loopback. What a lent sandbox would keep from being read is hidden too.
    """
    root = needs.root
    options = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    options += ["--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"]
    described = "bubblewrap and the network"
    if not needs.has_network:
        options += ["--unshare-net", "--tmpfs", "/run"]
        described = "bubblewrap and no outside network"
    for folder in sorted({"/tmp", tempfile.gettempdir()}):
        options += ["--bind-try", folder, folder]

    closed = closed_paths.find(root)
    inside = [path for path in closed if root in path.parents]
    outside = [path for path in closed if path not in inside]
    options += _hide(outside)
    if any(root.is_relative_to(path) for path in outside):
        options += ["--ro-bind", str(root), str(root)]  # a rule around the project leaves it open
    options += _hide(inside)
    options += ["--bind", str(needs.caches), str(needs.caches)]

    relative = shlex.join(str(path.relative_to(root)) for path in inside)
    script = [
        'set -- -- "$@"',
        _HIDE_IN_COPY.format(paths=relative),
        f'exec {shlex.join([program, *options])} --bind "$PWD" "$PWD" "$@"',
    ]
    return CommandSandbox(["/bin/sh", "-c", "\n".join(script), "sh"], described, needs.has_network)


def _hide(paths: list[Path]) -> list[str]:
    options = []
    for path in paths:
        if path.is_dir():
            options += ["--tmpfs", str(path)]
        else:
            options += ["--ro-bind", os.devnull, str(path)]
    return options
