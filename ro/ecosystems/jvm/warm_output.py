"""Decides which build output can stay when a copy moves to another tree."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ro.ecosystems.base import has_any, read_manifest
from ro.ecosystems.jvm import layout

_MAVEN_TEST_OUTPUT = ("test-classes", "generated-test-sources")
_USES = r"(?s)<(dependencies|build)>.*?(</\1>|\Z)"


def refresh(root: Path, path: str, changed: Sequence[str]) -> bool:
    """Return whether this folder of Maven or Gradle can stay, having removed what is stale."""
    output = root / path
    module, name = os.path.split(path)
    if output.is_symlink() or not output.is_dir():
        return False
    if name == "target":
        return has_any(root / module, layout.POM) and _refresh_maven(root, module, changed)
    if not _is_gradle_module(root, module):
        return False
    # Gradle tracks its tasks' inputs, but not the other files that a test reads.
    if name == "build" and not all(map(_is_compiled, changed)):
        return _remove_all(output, ["test-results"])
    return True


def _is_compiled(path: str) -> bool:
    is_in_sources = re.search(r"(^|/)src/\w+/(java|kotlin|groovy|scala)/", path)
    return bool(is_in_sources) and path.endswith(layout.SOURCE_SUFFIXES)


def _is_gradle_module(root: Path, module: str) -> bool:
    folder = Path(module)
    if has_any(root / folder, *layout.GRADLE_FILES):
        return True
    is_included = any(has_any(root / outer, *layout.GRADLE_FILES) for outer in folder.parents)
    return is_included and has_any(root / folder, "build/classes")


def _refresh_maven(root: Path, module: str, changed: Sequence[str]) -> bool:
    """Maven leaves deleted classes and resources behind, and can miss a change upstream.

    It compiles a changed module anew in any case, so little is lost by starting that afresh.
    """
    has_stale_tests = False
    for path in changed:
        owner, in_sources, rest = f"/{path}".partition("/src/")
        owner = owner.removeprefix("/")
        if not (in_sources and has_any(root / owner, layout.POM)):
            return False
        if owner == module or _may_depend_on(root, module, owner):
            if not rest.startswith("test/"):
                return False
            has_stale_tests = True
    return _remove_all(root / module / "target", _MAVEN_TEST_OUTPUT if has_stale_tests else ())


def _may_depend_on(root: Path, module: str, other: str) -> bool:
    """Whether a module needs any of the other's group, through which it may need that one."""
    groups = _list_groups(re.sub(_USES, "", _read_pom(root, other)))
    folders = [module, *map(str, Path(module).parents)]
    uses = [use[0] for folder in folders for use in re.finditer(_USES, _read_pom(root, folder))]
    used = _list_groups("".join(uses))
    return any(group in groups or "$" in group for group in used)


def _read_pom(root: Path, module: str) -> str:
    text = read_manifest(root, os.path.join(module, layout.POM))
    return re.sub(r"(?s)<dependencyManagement>.*?(</dependencyManagement>|\Z)", "", text)


def _list_groups(xml: str) -> set[str]:
    """Return the groups by their first two parts, which the modules of a project share."""
    return {".".join(name.split(".")[:2]) for name in re.findall(r"<groupId>\s*([^<\s]+)", xml)}


def _remove_all(output: Path, names: Sequence[str]) -> bool:
    """Remove these folders, and return whether all are gone."""
    for name in names:
        shutil.rmtree(output / name, ignore_errors=True)
    return not any(os.path.lexists(output / name) for name in names)
