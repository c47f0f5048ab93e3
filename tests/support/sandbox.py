"""Run something in a scratch home and project, with no network but loopback.

tests/sandbox                   a shell, with the real CLIs on stand-ins that answer "done"
tests/sandbox -c 'COMMANDS'     the same, for these commands
tests/sandbox SCRIPT.py         a Python script, with a fresh `world` (world.py) as a global
tests/sandbox --offline CMD...  only cut the network; CMD makes its own worlds, as pytest does
"""

import fcntl
import os
import runpy
import shutil
import socket
import struct
import subprocess
import sys

from tests.support import messages_api, responses_api
from tests.support.world import World

INSIDE = "RO_TESTS_OFFLINE"
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def go_offline():
    """Start again in a network namespace of our own, where the system allows it."""
    if INSIDE in os.environ:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    elif shutil.which("unshare") and not subprocess.call(
        ["unshare", "-n", "true"], stderr=subprocess.DEVNULL
    ):
        os.execvpe("unshare", ["unshare", "-n", *sys.orig_argv], {**os.environ, INSIDE: "1"})


def main(args):
    go_offline()
    if args[:1] == ["--offline"]:
        os.execvp(args[1], args[1:])
    with World() as world:
        if args and args[0].endswith(".py"):
            sys.argv = args
            runpy.run_path(args[0], {"world": world}, "__main__")
            return 0
        world.codex(responses_api.Text("done"))
        world.claude(messages_api.Text("done"))
        return subprocess.call(["bash", "--norc", *args], cwd=world.project, env=world.env)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
