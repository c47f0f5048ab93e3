"""Reads `package.json`: a project's package manager, workspaces, scripts and dependencies."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from ro import files
from ro.ecosystems.base import has_any, read_manifest

MANIFEST = "package.json"
NPM_LOCKS = ("npm-shrinkwrap.json", "package-lock.json")
DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_INSTALL_KEYS = (*DEPENDENCY_KEYS, "name", "workspaces", "overrides", "resolutions", "pnpm")


class NodePackage(NamedTuple):
    folder: Path
    manifest: dict[str, Any]

    @property
    def scripts(self) -> dict[str, str]:
        return get_scripts(self.manifest)

    @property
    def has_tests(self) -> bool:
        # `npm init` writes a script that only prints an error.
        script = self.scripts.get("test", "")
        return bool(script) and not script.startswith('echo "Error')


def parse(content: str | bytes) -> dict[str, Any]:
    """Return a JSON object, or an empty one for anything else."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def get_table(document: dict[str, Any], key: str) -> dict[str, Any]:
    table = document.get(key)
    return table if isinstance(table, dict) else {}


def get_scripts(manifest: dict[str, Any]) -> dict[str, str]:
    return {name: str(script) for name, script in get_table(manifest, "scripts").items()}


def split_words(script: str) -> list[str]:
    return re.findall(r"[^\s;&|'\"()=]+", script)


def read_package(folder: Path) -> NodePackage:
    return NodePackage(folder, parse(read_manifest(folder, MANIFEST)))


def read_dependencies(content: bytes) -> object:
    manifest = parse(content)
    return {key: manifest[key] for key in _INSTALL_KEYS if manifest.get(key)}


def read_locked_packages(content: bytes) -> object:
    """Return what npm's lock file installs, apart from the project's own name and version."""
    lock = parse(content)
    packages = get_table(lock, "packages") or get_table(lock, "dependencies")
    return packages | {"": read_dependencies(json.dumps(packages.get("")).encode())}


def find_manager(root: Path) -> str:
    """Return npm, pnpm or yarn."""
    declared = str(read_package(root).manifest.get("packageManager")).partition("@")[0]
    if declared in ("npm", "pnpm", "yarn"):
        return declared
    if has_any(root, "pnpm-lock.yaml", "pnpm-workspace.yaml"):
        return "pnpm"
    return "yarn" if has_any(root, "yarn.lock") else "npm"


def is_yarn_berry(root: Path) -> bool:
    """Whether the project's Yarn is release 2 or later."""
    declared = str(read_package(root).manifest.get("packageManager"))
    return has_any(root, ".yarnrc.yml") or bool(re.match(r"yarn@(?!1\.)", declared))


def list_members(root: Path) -> list[NodePackage]:
    """Return the packages that a root names as its workspaces."""
    folders: set[Path] = set()
    for pattern in _list_workspace_patterns(root):
        found = _find_package_folders(root, pattern.removeprefix("!"))
        folders = folders - found if pattern.startswith("!") else folders | found
    return [read_package(folder) for folder in sorted(folders - {root})]


def list_roots(folder: Path, command: str) -> list[Path]:
    """Return the folders with a manifest in which a command may start its package manager."""
    script = f"{command}\n{read_manifest(folder, 'Makefile')}"
    named = re.findall(r"(?:\bcd|--prefix|--cwd|--dir|-C)[ =]['\"]?([\w./@-]+)", script)
    roots = dict.fromkeys(Path(os.path.normpath(folder / path)) for path in (".", *named))
    return [root for root in roots if files.is_own_file(root / MANIFEST, folder)]


def detect_test_command(root: Path) -> str:
    if not has_any(root, MANIFEST):
        return ""
    manager = find_manager(root)
    if read_package(root).has_tests:
        return f"{manager} test"
    members = [member for member in list_members(root) if "test" in member.scripts]
    if not members or not all(member.has_tests for member in members):
        return ""
    if manager == "pnpm":
        return "pnpm --recursive test"
    if manager == "yarn" and is_yarn_berry(root):
        return "yarn workspaces foreach --all run test"
    # Yarn 1 has no way to pass over a package that has no tests.
    return "npm test --workspaces --if-present"


def _list_workspace_patterns(root: Path) -> list[str]:
    patterns = read_package(root).manifest.get("workspaces")
    if has_any(root, "pnpm-workspace.yaml"):
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        try:
            patterns = YAML(typ="safe").load(read_manifest(root, "pnpm-workspace.yaml"))
        except YAMLError:
            return []
    if isinstance(patterns, dict):
        patterns = patterns.get("packages")
    return list(map(str, patterns)) if isinstance(patterns, list) else []


def _find_package_folders(root: Path, pattern: str) -> set[Path]:
    """Expand a glob, without entering installed packages or following links."""
    folders = {root}
    for part in Path(pattern).parts:
        if part == "**":
            folders = {below for folder in folders for below in _walk(folder)}
        else:
            folders = {
                below
                for folder in folders
                for below in _list_subfolders(folder)
                if below.match(part)
            }
    return {folder for folder in folders if has_any(folder, MANIFEST)}


def _list_subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    return [folder / name for name in names if name not in ("node_modules", ".git")]


def _walk(folder: Path) -> list[Path]:
    return [folder, *(path for below in _list_subfolders(folder) for path in _walk(below))]
