"""What holds a test run in: no provider's keys, a cap on memory and, where there is one, a sandbox."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ro.config.keys.runs import ACCESS
from ro.config.keys.workflows import TEST_MEMORY, TEST_SANDBOX
from ro.config.layers import Config
from ro.process import child
from ro.providers import codex, registry

_KEY_NAMES = re.compile(r".*_API_KEY|(ANTHROPIC|CLAUDE|OPENAI|CODEX|AZURE_OPENAI|AWS_BEARER)_.*(KEY|TOKEN|HEADERS).*")
_PROBE_SECONDS = 20


class Sandbox(NamedTuple):
    prefix: list[str]
    described: str
    has_network: bool = True


NONE = Sandbox([], "no sandbox")


def without_keys() -> dict[str, None]:
    return dict.fromkeys(filter(_KEY_NAMES.fullmatch, os.environ))


def command_line(config: Config, sandbox: Sandbox, command: str, env: Mapping[str, str]) -> list[str]:
    """`env` is set inside the sandbox, where the user's policy for Codex cannot drop it."""
    # The cap is on data, not on address space, of which Node, Go and Java reserve far more than they use.
    capped = f'ulimit -d {config[TEST_MEMORY] * 1024} 2>/dev/null; exec /bin/sh -c "$0"'
    variables = [f"{name}={value}" for name, value in env.items()]
    return [*sandbox.prefix, "/usr/bin/env", *variables, "/bin/sh", "-c", capped, command]


def find_sandbox(config: Config, command: str, folder: Path) -> Sandbox:
    """The tightest that works here. Only Codex lends its sandbox to other programs."""
    if config[ACCESS] == "full" or not config[TEST_SANDBOX] or not (binary := registry.locate("codex", config)):
        return NONE
    *start, end = codex.sandboxed(binary, [])
    network = "sandbox_workspace_write.network_access"
    closed = Sandbox([*start, "-c", f"{network}=false", end], "Codex's sandbox and no network", has_network=False)
    opened = Sandbox([*start, "-c", f"{network}=true", end], "Codex's sandbox and the network")
    if config[ACCESS] == "network":
        choices = [opened]
    elif sys.platform == "linux" and re.search(r"\b(node|npm|npx|pnpm|yarn|tsx|jest|vitest|mocha)\b", command):
        # Codex's filter on sockets also cuts Node off from its own child processes, and so loses their results.
        choices = [closed._replace(prefix=["unshare", "--map-current-user", "--net", *opened.prefix]), closed]
    else:
        choices = [closed]
    return next((choice for choice in choices if _works(choice, folder)), NONE)


def _works(sandbox: Sandbox, folder: Path) -> bool:
    try:
        done = child.run([*sandbox.prefix, "/bin/sh", "-c", "exit 42"], folder, _PROBE_SECONDS, without_keys())
    except OSError:
        return False
    return done.code == 42
