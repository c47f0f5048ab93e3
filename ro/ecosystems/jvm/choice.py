"""Turns chosen tests into the classes that have to run."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro.ecosystems.base import SuiteRun, read_manifest
from ro.ecosystems.jvm import layout

SELECTOR = "jvm"  # marks this ecosystem's cases, which are chosen by their files
_DECLARED_CLASS = r"\b(?:class|object|interface|record)\s+(\w+)"
# Such a suite runs tests that it does not name.
_SUITE = r"@(Suite|Select\w+)\b|ClasspathSuite"
_NESTED_TESTS = r"@Nested\b|(?m:^[ \t]+(\w+ ){0,4}class \w*Test)"


class ChosenClasses(NamedTuple):
    names: set[str]  # without their packages
    has_nested_tests: bool


def choose_classes(run: SuiteRun, sources: Sequence[str]) -> ChosenClasses | None:
    """Return the chosen classes with those that may run their tests, or None for all."""
    if run.chosen is None:
        return None
    paths = {*run.chosen.files, *(c.file for c in run.chosen.cases if c.selector == SELECTOR)}
    chosen = {path for path in paths if path.endswith(layout.SOURCE_SUFFIXES)}
    # Any class may run a resource, such as a feature file, or a case of no known file.
    if any(not path or "/src/" in f"/{path}" for path in paths - chosen):
        return None
    texts = {path: read_manifest(run.workspace.folder, path) for path in {*sources, *chosen}}
    if chosen:
        chosen |= {path for path, text in texts.items() if re.search(_SUITE, text)}
    chosen = _add_users(chosen, texts)
    names = {Path(path).stem for path in chosen}
    names.update(name for path in chosen for name in re.findall(_DECLARED_CLASS, texts[path]))
    return ChosenClasses(names, any(re.search(_NESTED_TESTS, texts[path]) for path in chosen))


def _add_users(chosen: set[str], texts: dict[str, str]) -> set[str]:
    """Add the files that name a chosen one, as its subclasses and suites do."""
    stems = {Path(path).stem for path in texts}
    users = defaultdict(set)
    for path, text in texts.items():
        for stem in stems.intersection(re.findall(r"\w+", text)):
            users[stem].add(path)
    found = set(chosen)
    pending = list(chosen)
    while pending:
        new = users[Path(pending.pop()).stem] - found
        found |= new
        pending += new
    return found
