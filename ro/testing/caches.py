"""The caches that build tools get in place of the user's own, which no sandbox may write to.

Agents and test runs have separate ones, so that an agent cannot plant what a test run will trust.
"""

import os
from pathlib import Path

from ro import ecosystems, files, paths
from ro.config.layers import Config
from ro.config.settings import ACCESS
from ro.ecosystems.base import Workspace
from ro.providers.protocol import Call

AGENTS = "agents"
TESTS = "tests"


def open_workspace(config: Config, purpose: str, copy: Path | None = None) -> Workspace:
    """Return the workspace for AGENTS or TESTS, in a copy or else in the project itself."""
    caches = paths.work_dir("builds", files.hash_path(config.root), purpose).resolve()
    os.utime(caches.parent)  # those that nobody uses are pruned
    has_network = config[ACCESS] in ("network", "full")
    if not copy:
        return Workspace(config.root, config.root, caches, None, has_network)
    return Workspace(copy, config.root, caches, caches / copy.parent.name, has_network)


def build_variables(workspace: Workspace) -> dict[str, str]:
    variables: dict[str, str] = {}
    for ecosystem in ecosystems.ECOSYSTEMS:
        variables |= ecosystem.cache_variables(workspace)
    return variables


def add_to_call(call: Call, workspace: Workspace) -> Call:
    """Let an agent's commands use a workspace's caches, if any of the tools has one."""
    variables = build_variables(workspace)
    if call.folder:  # a package of a monorepo has its own manifest
        package = workspace._replace(folder=call.start_folder, project=call.root / call.folder)
        variables |= build_variables(package)
    if not variables:
        return call
    return call._replace(env={**call.env, **variables}, writable=(workspace.caches,))
