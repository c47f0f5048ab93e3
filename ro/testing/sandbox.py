"""Confines a test run: no provider's keys, a cap on memory and, where there is one, a sandbox."""

import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ro import ecosystems
from ro.config.layers import Config
from ro.config.settings import ACCESS, TEST_MEMORY, TEST_SANDBOX
from ro.ecosystems.base import Workspace
from ro.process import child
from ro.providers import registry
from ro.providers.protocol import CommandSandbox, SandboxNeeds
from ro.runs.caller import Caller
from ro.testing import bubblewrap, seatbelt
from ro.testing.results import SuiteResults

PROBE_SECONDS = 20
NO_SANDBOX = CommandSandbox([], "no sandbox")
# What a job that posts reviews holds. A pull request's tests could print it, encoded, into a post.
_POSTING_VARIABLES = ("RO_POST_SECRET", "GH_TOKEN", "GH_ENTERPRISE_TOKEN")


def keyless_environment(caller: Caller) -> dict[str, str | None]:
    """Return the changes to our environment for a command that may run code a model wrote."""
    keys = (*registry.find_key_variables(), *_POSTING_VARIABLES)
    return caller.child_environment() | dict.fromkeys(keys)


def build_command_line(config: Config, command: str, env: Mapping[str, str]) -> list[str]:
    """Wrap a shell command. `env` is set inside the sandbox, where no policy can drop it."""
    # The cap is on data, since Node, Go and Java reserve far more address space than they use.
    # macOS refuses any useful cap; there `child.run` measures the processes instead.
    capped = f'ulimit -d {config[TEST_MEMORY] * 1024} 2>/dev/null; exec /bin/sh -c "$0"'
    variables = [f"{name}={value}" for name, value in env.items()]
    return ["/usr/bin/env", *variables, "/bin/sh", "-c", capped, command]


def list_sandboxes(config: Config, workspace: Workspace, command: str) -> Iterator[CommandSandbox]:
    """Yield the sandboxes that may work here, the tightest first."""
    if config[ACCESS] == "full" or not config[TEST_SANDBOX]:
        return
    needs = SandboxNeeds(config.root, command, workspace.caches, workspace.has_network)
    must_listen = any(re.search(pattern, command) for pattern in ecosystems.LOOPBACK_COMMANDS)
    lent = registry.borrow_sandboxes(config, needs)
    yield from (each for each in lent if each.can_listen or not must_listen)
    for name, build in (
        ("bwrap", bubblewrap.build_sandbox),
        ("sandbox-exec", seatbelt.build_sandbox),
    ):
        program = shutil.which(name)
        if program:
            yield build(program, needs)
    # Even one that is likely to fail them is tried before the tests go without.
    yield from (each for each in lent if must_listen and not each.can_listen)


def was_denied_a_server(confined_by: CommandSandbox, results: SuiteResults) -> bool:
    """Whether tests seem to have failed because they could not listen on loopback."""
    if confined_by.can_listen or not results.failed:
        return False
    return bool(re.search(r"(?i)operation not permitted|EPERM", results.output))


def find_tightest(
    config: Config, workspace: Workspace, command: str, preferred: str = ""
) -> CommandSandbox:
    """Return the sandbox that is described as `preferred`, or else the tightest that starts."""
    candidates = list(list_sandboxes(config, workspace, command))
    candidates.sort(key=lambda candidate: candidate.described != preferred)
    return next((each for each in candidates if can_start(each, workspace.folder)), NO_SANDBOX)


def find_one_that_listens(
    config: Config, workspace: Workspace, command: str
) -> CommandSandbox | None:
    """Return the tightest sandbox in which a test can start a server."""
    candidates = (each for each in list_sandboxes(config, workspace, command) if each.can_listen)
    return next((each for each in candidates if can_start(each, workspace.folder)), None)


def can_start(sandbox: CommandSandbox, folder: Path) -> bool:
    """Whether the sandbox runs a command at all on this machine."""
    argv = [*sandbox.prefix, "/bin/sh", "-c", "exit 42"]
    without_keys = dict.fromkeys(registry.find_key_variables())
    return child.run(argv, folder, PROBE_SECONDS, without_keys).code == 42
