"""Plans the installation of changed dependencies. A lock file is obeyed, and never updated."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ro.ecosystems.base import Workspace, has_any
from ro.ecosystems.node import caches, manifests

_LOCKS = (*manifests.NPM_LOCKS, "pnpm-lock.yaml", "yarn.lock")


def plan_install(workspace: Workspace, changed: Sequence[str]) -> str:
    roots = {_find_root(workspace.folder, (workspace.folder / path).parent) for path in changed}
    wanted = [root for root in sorted(roots) if _is_installed(workspace, root)]
    return " && ".join(plan_for_root(workspace, root) for root in wanted)


def plan_for_root(workspace: Workspace, root: Path) -> str:
    caches.borrow_downloads(workspace, root)
    return run_in(workspace, root, _choose_command(root, workspace.has_network))


def run_in(workspace: Workspace, folder: Path, command: str) -> str:
    """Return the command, made to run in one of the workspace's folders."""
    if folder == workspace.folder:
        return command
    return f"(cd {shlex.quote(f'./{folder.relative_to(workspace.folder)}')} && {command})"


def _find_root(top: Path, package: Path) -> Path:
    """Return the folder whose installation covers a package, which may have been deleted."""
    for folder in package.parents:
        if not folder.is_relative_to(top):
            break
        if not has_any(folder, manifests.MANIFEST):
            continue
        members = [member.folder for member in manifests.list_members(folder)]
        if package in members or (members and not has_any(package, manifests.MANIFEST)):
            return folder
    return package


def _is_installed(workspace: Workspace, root: Path) -> bool:
    """Whether anyone installs here, as nobody does in a fixture or an example."""
    path = root.relative_to(workspace.folder)
    if not has_any(root, manifests.MANIFEST):
        return False
    is_new = not has_any(workspace.project / path, manifests.MANIFEST)
    has_packages = has_any(workspace.project / path, "node_modules", ".pnp.cjs")
    return root == workspace.folder or has_packages or (is_new and has_any(root, *_LOCKS))


def _choose_command(root: Path, has_network: bool) -> str:
    manager = manifests.find_manager(root)
    # Without being told, each of them would try the registry for a minute or more.
    source = "--prefer-offline" if has_network else "--offline"
    if manager == "pnpm":
        lock = "--frozen-lockfile" if has_any(root, "pnpm-lock.yaml") else "--no-lockfile"
        return f"CI=true pnpm install {lock} {source}"  # so that it asks nothing
    if manager == "yarn" and manifests.is_yarn_berry(root):
        return f"YARN_ENABLE_NETWORK={int(has_network)} yarn install --immutable"
    if manager == "yarn":
        return f"yarn install --frozen-lockfile --non-interactive {source}"
    install = f"npm install --no-save --no-audit --no-fund {source}"
    if not has_any(root, *manifests.NPM_LOCKS):
        return install
    # `npm ci` checks the lock file, but would fetch every package again.
    return f"npm ci --dry-run --ignore-scripts --no-audit {source} && {install}"
