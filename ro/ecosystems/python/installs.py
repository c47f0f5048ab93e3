"""Plans the install of what a builder added. `injected/installer.py` carries it out."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePath

from ro import files
from ro.ecosystems.base import Workspace, has_any, read_manifest
from ro.ecosystems.python import environments, requirements, startup_hook
from ro.ecosystems.python.requirements import PythonRequirement

_NOT_FOR_TESTS = {"doc", "docs", "example", "examples", "fixtures", "testdata", "data"}
_INSTALLER = ("-m", f"{startup_hook.PACKAGE}.installer")


def plan(workspace: Workspace, changed: Sequence[str]) -> str:
    commands: dict[tuple[str, Path], list[str]] = {}  # by the tool and its folder, the arguments
    for path in filter(_can_concern_tests, sorted(changed)):
        wanted = _read(workspace.folder, path)
        added = sorted(wanted - _read(workspace.project, path))
        tool, folder = _choose_tool(workspace.folder, path)
        if tool == "pip":
            lines = [each.text for each in added if each.is_for_pip]
            if not all(map(requirements.is_pip_option, lines)):
                options = sorted(filter(requirements.is_pip_option, (each.text for each in wanted)))
                commands.setdefault((tool, folder), []).extend(options + lines)
        elif added and (tool != "uv" or environments.has_uv_environment(workspace.folder)):
            selectors = [each.selector for each in added if each.selector]
            commands.setdefault((tool, folder), []).extend(selectors)
    return " && ".join(_format_command(workspace, *key, words) for key, words in commands.items())


def plan_uv_environment(workspace: Workspace, command: str) -> str:
    """Where the user has no environment, `uv run` makes one. Try that from their cache first."""
    copy = workspace.folder
    if not (re.search(r"\buv\b", command) and has_any(copy, "uv.lock")):
        return ""
    if has_any(copy, ".venv") or environments.has_uv_environment(copy):
        return ""
    return f"{shlex.join(['python3', *_INSTALLER, 'from-cache'])} || true"


def _can_concern_tests(path: str) -> bool:
    *folders, name = path.split("/")
    if name.endswith(".txt") and "requirements" not in path:
        return False
    return _NOT_FOR_TESTS.isdisjoint(folders)


def _read(root: Path, path: str) -> frozenset[PythonRequirement]:
    return requirements.parse(os.path.basename(path), _read_bytes(root, path))


def _read_bytes(root: Path, path: str) -> bytes:
    return (root / path).read_bytes() if files.is_own_file(root / path, root) else b""


def _choose_tool(copy: Path, path: str) -> tuple[str, Path]:
    """Return what installs a file's requirements, and the folder in which it has to run."""
    folders = [copy / folder for folder in PurePath(path).parents]
    if path.endswith((".toml", ".lock")):
        for folder in folders:
            if has_any(folder, "uv.lock") and shutil.which("uv"):
                return "uv", folder
            has_table = "[tool.poetry" in read_manifest(folder, "pyproject.toml")
            if (has_table or has_any(folder, "poetry.lock")) and shutil.which("poetry"):
                return "poetry", folder
    return "pip", folders[0]


def _format_command(workspace: Workspace, tool: str, folder: Path, arguments: list[str]) -> str:
    copy = workspace.folder
    relative = os.path.relpath(folder, copy)
    if tool == "uv":
        lock = _read_bytes(workspace.project, f"{relative}/uv.lock").decode(errors="replace")
        local = requirements.list_local_packages(lock)
        arguments = arguments + [f"--no-install-package={name}" for name in local]
    python = _choose_python(workspace, tool, folder)
    return shlex.join([python, *_INSTALLER, tool, relative, *dict.fromkeys(arguments)])


def _choose_python(workspace: Workspace, tool: str, folder: Path) -> str:
    """Return the nearest overlay's Python, or else the user's, of which one will be made."""
    copy = workspace.folder
    named = workspace.project / os.environ.get("UV_PROJECT_ENVIRONMENT", "")
    if tool == "uv" and not named.is_relative_to(workspace.project):
        return str(named / "bin/python")
    for parent in (folder, *folder.parents):
        marks = sorted(parent.glob(f"*/{environments.OVERLAY_MARK}"))
        if marks:
            return os.path.relpath(marks[0].with_name("bin") / "python", copy)
        if parent == copy:
            break
    return "python3"
