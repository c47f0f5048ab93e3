"""What ro knows of a language's tools for building and testing."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from ro import files

MAX_MANIFEST_BYTES = 2**20


class ReportRequest(NamedTuple):
    """A test run that is to write JUnit XML."""

    command: str
    folder: Path
    report: Path


def _no_command(root: Path) -> str:
    return ""


def _no_variables(request: ReportRequest) -> dict[str, str]:
    return {}


class Ecosystem(NamedTuple):
    """Every field but the name is optional. A pattern is a regular expression."""

    name: str
    # The files that mark a project's root and declare its dependencies.
    manifests: tuple[str, ...] = ()
    # Whether a project with one of them is taken for a backend.
    implies_backend: bool = True
    # Returns the test command that the files at a project's root suggest, or "".
    detect_test_command: Callable[[Path], str] = _no_command
    # Folders of installed packages, which a copy of the project needs in order to run tests.
    package_folders: tuple[str, ...] = ()
    # Patterns for the names of test files, beyond the usual `test_x`, `x_test` and `x.test`.
    test_names: tuple[str, ...] = ()
    # Globs for the names of files, in any folder, that steer the test runner.
    runner_files: tuple[str, ...] = ()
    # Globs for paths from the root that would be run in place of the test runner.
    runner_stand_ins: tuple[str, ...] = ()
    # By a TOML or JSON file's name, the key paths under which it has the runner's settings.
    runner_sections: Mapping[str, tuple[tuple[str, ...], ...]] = {}
    # By a program's name, the file in lower case that tells it what to do.
    task_files: Mapping[str, str] = {}
    # Returns the variables that make the runner write JUnit XML.
    junit_variables: Callable[[ReportRequest], dict[str, str]] = _no_variables
    # Globs for where its runners write JUnit XML without being asked.
    junit_reports: tuple[str, ...] = ()
    # Patterns in a run's output which show that the tests did not load.
    load_errors: tuple[str, ...] = ()
    # Patterns for the start of a failure that is about a test's own code, not about behaviour.
    broken_test_errors: tuple[str, ...] = ()


def has_any(root: Path, *names: str) -> bool:
    return any(os.path.exists(root / name) for name in names)


def read_manifest(root: Path, name: str) -> str:
    """Return a file's text, or "" if it is missing, huge, or a link out of the project."""
    path = root / name
    if not files.is_own_file(path, root) or path.stat().st_size > MAX_MANIFEST_BYTES:
        return ""
    return files.read_text(path)


def command_if_present(name: str, command: str) -> Callable[[Path], str]:
    """Return a `detect_test_command` that suggests this command wherever this file exists."""
    return lambda root: command if has_any(root, name) else ""


def appended(variable: str, value: str) -> dict[str, str]:
    """Return the variable with this value after whatever the user has in it."""
    return {variable: f"{os.environ.get(variable, '')} {value}".strip()}
