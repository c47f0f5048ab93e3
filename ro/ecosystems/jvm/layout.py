"""Finds the builds, modules and test sources of a project."""

import os
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ro.ecosystems.base import SuiteRun

POM = "pom.xml"
MAVEN_WRAPPER = ".mvn/wrapper/maven-wrapper.properties"
GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
BUILD_FILES = frozenset({POM, *GRADLE_FILES})
OUTPUT_FOLDERS = ("target", "build", ".gradle")
SOURCE_SUFFIXES = (".java", ".kt", ".groovy", ".scala")
LAUNCHER = r"\b(mvn|gradle)w?\b"
# Every task waits for the search for builds.
MAX_DEPTH = 2
MAX_FOLDERS = 60
MAX_ENTRIES = 200


class JvmFiles(NamedTuple):
    """Paths from the project's root, which is itself ""."""

    poms: list[str]
    has_gradle: bool
    modules: list[str]  # the folders that may have build output
    sources: list[str]  # all but those in `src/main`


def find_builds(root: Path) -> list[Path]:
    """Return the outermost build files that lie near a project's root."""
    found: list[Path] = []
    folders = [(str(root), 0)]
    for folder, depth in islice(folders, MAX_FOLDERS):  # which grows meanwhile
        entries = _list_entries(folder)
        names = BUILD_FILES.intersection(entry.name for entry in entries)
        found += [Path(folder, name) for name in sorted(names)]
        if not names and depth < MAX_DEPTH:
            inner = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
            folders += sorted((each.path, depth + 1) for each in inner if _is_own(each.name))
    return found


def may_run(run: SuiteRun) -> bool:
    """Whether the test command may reach Maven or Gradle."""
    return bool(re.search(LAUNCHER, run.command) or find_builds(run.workspace.folder))


def list_files(root: Path) -> JvmFiles:
    poms, modules, sources = [], [], []
    has_gradle = False
    for folder, inner, names in os.walk(root):
        place = folder[len(str(root)) + 1 :]
        inner[:] = sorted(filter(_is_own, inner))
        sources += [os.path.join(place, name) for name in names if name.endswith(SOURCE_SUFFIXES)]
        is_module = not BUILD_FILES.isdisjoint(names) or "src" in inner
        if is_module and "src" not in place.split("/")[1:]:
            modules.append(place)
            inner[:] = [name for name in inner if name not in OUTPUT_FOLDERS]
            poms += [os.path.join(place, name) for name in names if name == POM]
            has_gradle |= any(name in GRADLE_FILES for name in names)
        if os.path.basename(place) == "src" and "main" in inner:
            inner.remove("main")
    return JvmFiles(poms, has_gradle, modules, sorted(sources))


def _list_entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, MAX_ENTRIES))
    except OSError:
        return []


def _is_own(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in ("node_modules", "venv")
