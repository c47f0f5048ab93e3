"""What holds a test run in: no provider's keys, a cap on memory and, where there is one, a sandbox."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ro.config.layers import Config
from ro.config.settings import ACCESS, TEST_MEMORY, TEST_SANDBOX
from ro.process import child
from ro.providers import registry
from ro.providers.codex import adapter

_KEY_NAMES = re.compile(
    r".*_API_KEY|(ANTHROPIC|CLAUDE|OPENAI|CODEX|AZURE_OPENAI|AWS_BEARER)_.*(KEY|TOKEN|HEADERS).*"
)
_PROBE_SECONDS = 20


class Sandbox(NamedTuple):
    prefix: list[str]
    described: str
    has_network: bool = True


NONE = Sandbox([], "no sandbox")


def without_keys() -> dict[str, None]:
    return dict.fromkeys(filter(_KEY_NAMES.fullmatch, os.environ))


def command_line(
    config: Config, sandbox: Sandbox, command: str, env: Mapping[str, str]
) -> list[str]:
    """`env` is set inside the sandbox, where the user's policy for Codex cannot drop it."""
    # The cap is on data, not on address space, of which Node, Go and Java reserve far more than they use.
    # macOS refuses any useful cap; there `child.run` measures the processes instead.
    capped = f'ulimit -d {config[TEST_MEMORY] * 1024} 2>/dev/null; exec /bin/sh -c "$0"'
    variables = [f"{name}={value}" for name, value in env.items()]
    return [*sandbox.prefix, "/usr/bin/env", *variables, "/bin/sh", "-c", capped, command]


def sandboxes(config: Config, command: str) -> list[Sandbox]:
    """Those that may work here, the tightest first."""
    if config[ACCESS] == "full" or not config[TEST_SANDBOX]:
        return []
    has_network = config[ACCESS] == "network"
    binary, bubblewrap = registry.find_binary("codex", config), shutil.which("bwrap")
    found = _of_codex(binary, config.root, command, has_network) if binary else []
    return [*found, _of_bubblewrap(bubblewrap, has_network)] if bubblewrap else found


def works(sandbox: Sandbox, folder: Path) -> bool:
    done = child.run(
        [*sandbox.prefix, "/bin/sh", "-c", "exit 42"], folder, _PROBE_SECONDS, without_keys()
    )
    return done.code == 42


def _of_codex(binary: Path, root: Path, command: str, has_network: bool) -> list[Sandbox]:
    closed = Sandbox(
        adapter.sandboxed(binary, root, "write"),
        "Codex's sandbox and no network",
        has_network=False,
    )
    opened = Sandbox(adapter.sandboxed(binary, root, "network"), "Codex's sandbox and the network")
    if has_network:
        return [opened]
    if sys.platform == "linux" and re.search(
        r"\b(node|npm|npx|pnpm|yarn|tsx|jest|vitest|mocha)\b", command
    ):
        # Codex's filter on sockets also cuts Node off from its own child processes, and so loses their results.
        return [
            closed._replace(
                prefix=["/usr/bin/env", "unshare", "--map-current-user", "--net", *opened.prefix]
            ),
            closed,
        ]
    return [closed]


def _of_bubblewrap(program: str, has_network: bool) -> Sandbox:
    """What Claude Code's sandbox is made of on Linux; it lends its own to nobody. Each run has its own loopback."""
    options = [
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "--unshare-pid",
        "--die-with-parent",
    ]
    options += ["--cap-drop", "ALL", *([] if has_network else ["--unshare-net", "--tmpfs", "/run"])]
    for folder in sorted({"/tmp", tempfile.gettempdir()}):
        options += ["--bind-try", folder, folder]
    in_own_folder = f'exec {shlex.join([program, *options])} --bind "$PWD" "$PWD" -- "$@"'
    described = f"bubblewrap and {'the' if has_network else 'no outside'} network"
    return Sandbox(["/bin/sh", "-c", in_own_folder, "sh"], described, has_network)
