"""Confines a test run: no provider's keys, a cap on memory and, where there is one, a sandbox."""

import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ro.config.layers import Config
from ro.config.settings import ACCESS, TEST_MEMORY, TEST_SANDBOX
from ro.process import child
from ro.providers import registry
from ro.providers.protocol import CommandSandbox
from ro.runs.caller import Caller

PROBE_SECONDS = 20
NO_SANDBOX = CommandSandbox([], "no sandbox")


def keyless_environment(caller: Caller) -> dict[str, str | None]:
    """Return the changes to our environment for a command that may run code a model wrote."""
    return caller.child_environment() | dict.fromkeys(registry.find_key_variables())


def build_command_line(
    config: Config, sandbox: CommandSandbox, command: str, env: Mapping[str, str]
) -> list[str]:
    """Wrap a shell command. `env` is set inside the sandbox, where no policy can drop it."""
    # The cap is on data, since Node, Go and Java reserve far more address space than they use.
    # macOS refuses any useful cap; there `child.run` measures the processes instead.
    capped = f'ulimit -d {config[TEST_MEMORY] * 1024} 2>/dev/null; exec /bin/sh -c "$0"'
    variables = [f"{name}={value}" for name, value in env.items()]
    return [*sandbox.prefix, "/usr/bin/env", *variables, "/bin/sh", "-c", capped, command]


def list_sandboxes(config: Config, command: str) -> list[CommandSandbox]:
    """Return the sandboxes that may work here, the tightest first."""
    if config[ACCESS] == "full" or not config[TEST_SANDBOX]:
        return []
    has_network = config[ACCESS] == "network"
    sandboxes = registry.borrow_sandboxes(config, config.root, command, has_network)
    bubblewrap = shutil.which("bwrap")
    if bubblewrap:
        sandboxes.append(_build_bubblewrap(bubblewrap, has_network))
    return sandboxes


def can_start(sandbox: CommandSandbox, folder: Path) -> bool:
    """Whether the sandbox runs a command at all on this machine."""
    argv = [*sandbox.prefix, "/bin/sh", "-c", "exit 42"]
    without_keys = dict.fromkeys(registry.find_key_variables())
    return child.run(argv, folder, PROBE_SECONDS, without_keys).code == 42


def _build_bubblewrap(program: str, has_network: bool) -> CommandSandbox:
    """Build the sandbox for when no provider lends one. Each run has its own loopback."""
    options = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    options += ["--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"]
    described = "bubblewrap and the network"
    if not has_network:
        options += ["--unshare-net", "--tmpfs", "/run"]
        described = "bubblewrap and no outside network"
    for folder in sorted({"/tmp", tempfile.gettempdir()}):
        options += ["--bind-try", folder, folder]
    in_own_folder = f'exec {shlex.join([program, *options])} --bind "$PWD" "$PWD" -- "$@"'
    return CommandSandbox(["/bin/sh", "-c", in_own_folder, "sh"], described, has_network)
