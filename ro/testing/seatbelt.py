"""The sandbox for tests on macOS when no provider lends one that they can bear."""

import json
import os
import re
import shlex
import tempfile
from pathlib import Path

from ro.process import child
from ro.providers.protocol import CommandSandbox, SandboxNeeds
from ro.testing import closed_paths

NETSTAT_SECONDS = 10
_COPY = '(param "COPY")'
# Through these, a program could have another one started outside the sandbox.
_ESCAPES = "lsopen appleevent-send job-creation"


def build_sandbox(program: str, needs: SandboxNeeds) -> CommandSandbox:
    """Return a sandbox that can write only in the current folder, the caches and temporary ones.

    Tests can serve on loopback, but cannot reach a server that is running there already.
    """
    folders = [needs.caches, Path("/tmp"), Path(tempfile.gettempdir())]
    writable = " ".join([f"(subpath {_COPY})", *map(_subpath, folders)])
    rules = ["(version 1)", "(allow default)", f"(deny {_ESCAPES})"]
    rules += ["(deny file-write*)", f'(allow file-write* {writable} (subpath "/dev"))']
    rules += _list_reading_rules(needs.root)
    described = "sandbox-exec and the network"
    if not needs.has_network:
        described = "sandbox-exec and no outside network"
        rules += [
            "(deny network*)",
            f"(allow network-bind network-inbound network-outbound (subpath {_COPY}))",
            '(allow network-bind network-inbound (local ip "localhost:*"))',
            '(allow network-outbound (remote ip "localhost:*"))',
        ]
        ports = _list_listening_ports(needs.root)
        rules += [f'(deny network-outbound (remote ip "localhost:{port}"))' for port in ports]
    command = shlex.join([program, "-p", "\n".join(rules)])
    script = f'exec {command} -D "COPY=$(pwd -P)" "$@"'
    return CommandSandbox(["/bin/sh", "-c", script, "sh"], described)


def _list_reading_rules(root: Path) -> list[str]:
    """Close what a lent sandbox would, in the copy too. Of two rules for a path, the last holds."""
    closed = closed_paths.find(root)
    inside = [path for path in closed if root in path.parents]
    rules = [f"(deny file-read-data {_subpath(path)})" for path in closed if path not in inside]
    rules.append(f"(allow file-read-data {_subpath(root)} (subpath {_COPY}))")
    for path in inside:
        in_copy = f"(string-append {_COPY} {_quote(f'/{path.relative_to(root)}')})"
        rules.append(f"(deny file-read-data {_subpath(path)} (subpath {in_copy}))")
    return rules


def _list_listening_ports(folder: Path) -> list[str]:
    script = "PATH=$PATH:/usr/sbin netstat -an -p tcp | grep LISTEN"
    listed = child.run(["/bin/sh", "-c", script], folder, NETSTAT_SECONDS).output
    return sorted(set(re.findall(r"\.(\d+)\s+\S+\s+LISTEN", listed)))


def _subpath(path: Path) -> str:
    return f"(subpath {_quote(os.path.realpath(path))})"


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
