"""Plans the build of the packages that tests load from output which git ignores."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from ro import git
from ro.ecosystems.base import Workspace, has_any
from ro.ecosystems.node import installs, manifests
from ro.ecosystems.node.manifests import NodePackage

_MAY_RUN_NODE = r"\b(p?npm|npx|yarn|corepack|node|tsx|jest|vitest|turbo|nx|make|just)\b|\.sh\b"
_TEST_FILES = (":(glob)**/*[._-]test.*", ":(glob)**/*[._-]spec.*", ":(glob)**/*test*/**")


def plan_build(workspace: Workspace, command: str) -> str:
    if not re.search(_MAY_RUN_NODE, command):
        return ""
    steps = []
    for root in manifests.list_roots(workspace.folder, command):
        # Plug'n'Play's map of the packages holds only for the folder in which it was made.
        if has_any(_in_project(workspace, root), ".pnp.cjs") and not has_any(root, ".pnp.cjs"):
            steps.append(installs.plan_for_root(workspace, root))
        steps += _plan_for_root(workspace, manifests.read_package(root), command)
    return " && ".join(dict.fromkeys(steps))


def _plan_for_root(workspace: Workspace, root: NodePackage, command: str) -> list[str]:
    packages = [*manifests.list_members(root.folder), root]
    if _reaches_build(root, command) or not any("build" in each.scripts for each in packages):
        return []
    outputs = _find_ignored_output(workspace, packages)
    dependencies = {name for package in packages for name in _list_dependencies(package)}
    stale = [
        package
        for package in _sort_by_dependencies(packages)
        if _needs_build(workspace, package, outputs[package.folder], dependencies)
    ]
    # Output that came from the project may hold files whose source is gone.
    paths = [path for package in stale for path in outputs[package.folder]]
    present = [path for path in paths if has_any(workspace.folder, path)]
    steps = [f"rm -rf -- {shlex.join(present)}"] if present else []
    if not all("build" in package.scripts for package in stale):
        stale = [root] if "build" in root.scripts else []
    build = f"{manifests.find_manager(root.folder)} run build"
    builds = [installs.run_in(workspace, package.folder, build) for package in stale]
    return steps + builds if builds else []


def _in_project(workspace: Workspace, folder: Path) -> Path:
    return workspace.project / folder.relative_to(workspace.folder)


def _reaches_build(package: NodePackage, command: str) -> bool:
    """Whether a command runs the package's `build` script, through any chain of its scripts."""
    scripts = package.scripts
    reached: set[str] = set()
    pending = manifests.split_words(command)
    while pending:
        word = pending.pop()
        if word in scripts and word not in reached:
            reached.add(word)
            pending += [f"pre{word}", *manifests.split_words(scripts[word])]
    return "build" in reached


def _list_dependencies(package: NodePackage) -> list[str]:
    tables = (manifests.get_table(package.manifest, key) for key in manifests.DEPENDENCY_KEYS)
    return [name for table in tables for name in table]


def _sort_by_dependencies(packages: list[NodePackage]) -> list[NodePackage]:
    """Put each package after those that it needs, as far as cycles allow."""
    by_name = {str(package.manifest.get("name")): package for package in packages}
    seen: set[Path] = set()

    def visit(package: NodePackage) -> Iterator[NodePackage]:
        if package.folder in seen:
            return
        seen.add(package.folder)
        for name in _list_dependencies(package):
            if name in by_name:
                yield from visit(by_name[name])
        yield package

    return [each for package in packages for each in visit(package)]


def _list_entry_points(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _list_entry_points(each)
    elif isinstance(value, str):
        yield os.path.normpath(value)


def _find_ignored_output(
    workspace: Workspace, packages: list[NodePackage]
) -> dict[Path, list[str]]:
    """Return, for each package's folder, the outermost ignored paths around its entry points."""
    candidates: dict[str, Path] = {}
    for package in packages:
        prefix = package.folder.relative_to(workspace.folder)
        fields = [package.manifest.get(key) for key in ("main", "module", "exports", "bin")]
        for entry in map(Path, _list_entry_points(fields)):
            if entry.is_absolute() or {"..", "node_modules"} & set(entry.parts) or not entry.name:
                continue
            paths = [f"{prefix / folder}/" for folder in entry.parents[:-1]]
            candidates |= dict.fromkeys([*paths, str(prefix / entry)], package.folder)
    asked = os.fsencode("\0".join(f"./{path}" for path in candidates))
    answer = git.run(workspace.folder, "check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1, 128))
    outputs: dict[Path, list[str]] = {package.folder: [] for package in packages}
    for path in sorted(each.removeprefix("./") for each in git.split_nul(answer)):
        found = outputs[candidates[path]]
        if not any(path.startswith(f"{outer}/") for outer in found):
            found.append(path.rstrip("/"))
    return outputs


def _needs_build(
    workspace: Workspace, package: NodePackage, outputs: list[str], dependencies: set[str]
) -> bool:
    if not outputs:
        return False
    # If the user has never built it, their tests do without.
    is_new = not has_any(_in_project(workspace, package.folder), manifests.MANIFEST)
    if not is_new and not has_any(workspace.project, *outputs):
        return False
    name = str(package.manifest.get("name"))
    if name in dependencies or has_any(workspace.folder, *outputs):
        return True
    return _tests_load_output(package, name, outputs)


def _tests_load_output(package: NodePackage, name: str, outputs: list[str]) -> bool:
    """Whether a package's own tests name it, its folder or its output."""
    texts = [name, "..", "../", "../..", "../../"]
    texts = [f"{quote}{text}{quote}" for text in texts for quote in "'\""]
    texts += [f"./{os.path.basename(path)}" for path in outputs]
    patterns = [f"-e{text}" for text in texts]
    search = ("grep", "--files-with-matches", "--fixed-strings", *patterns, "--", *_TEST_FILES)
    return bool(git.run(package.folder, *search, ok=(0, 1)))
