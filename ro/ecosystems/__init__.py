"""The table of test ecosystems. To add one, write a module with an `Ecosystem` and list it here.

A project may mix languages, so all that follows the table is what any of them says.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from ro.ecosystems import go, jvm, make, node, others, python, rust
from ro.ecosystems.base import Ecosystem

T = TypeVar("T")

# The first that suggests a test command decides it.
ECOSYSTEMS: tuple[Ecosystem, ...] = (
    node.ECOSYSTEM,
    python.ECOSYSTEM,
    make.ECOSYSTEM,
    rust.ECOSYSTEM,
    go.ECOSYSTEM,
    jvm.ECOSYSTEM,
    *others.ECOSYSTEMS,
)


def _gather(field: Callable[[Ecosystem], Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(value for each in ECOSYSTEMS for value in field(each)))


MANIFESTS = _gather(lambda each: each.manifests)
PACKAGE_FOLDERS = _gather(lambda each: each.package_folders)
RUNNER_FILES = _gather(lambda each: each.runner_files)
RUNNER_STAND_INS = _gather(lambda each: each.runner_stand_ins)
BUILD_FILES = _gather(lambda each: (*each.manifests, *each.build_files))
RUNNER_SECTIONS = dict(_gather(lambda each: each.runner_sections.items()))
RUNNER_CODE = dict(_gather(lambda each: each.runner_code.items()))
SET_UP_SETTINGS = _gather(lambda each: each.set_up_settings)
TEST_ONLY_CODE = dict(_gather(lambda each: each.test_only_code.items()))
INLINE_TESTS = dict(_gather(lambda each: each.inline_tests.items()))
STEERING_CODE = dict(_gather(lambda each: each.steering_code.items()))
DAEMONS = _gather(lambda each: each.daemons)
LOOPBACK_COMMANDS = _gather(lambda each: each.loopback_commands)
TEST_NAME_PATTERN = "|".join(_gather(lambda each: each.test_names))
LOAD_ERROR_PATTERN = "|".join(_gather(lambda each: each.load_errors))
BROKEN_TEST_PATTERN = "|".join(_gather(lambda each: each.broken_test_errors))


def is_missing_name(message: str) -> bool:
    """Whether a test failed for using something that is not there, and so showed nothing."""
    patterns = _gather(lambda each: each.missing_name_errors)
    return any(re.match(pattern, message) for pattern in patterns)


def detect_test_command(root: Path) -> str:
    """Return the test command that the project's own files suggest, or "". It needs trust."""
    for ecosystem in ECOSYSTEMS:
        command = ecosystem.detect_test_command(root)
        if command:
            return command
    return ""


def has_name_in(globs: Iterable[str], path: str) -> bool:
    return any(fnmatchcase(os.path.basename(path), glob) for glob in globs)


def has_code(patterns: Mapping[str, str], path: str, read: Callable[[], bytes]) -> bool:
    """Whether a file's content matches the pattern for its name, if there is one."""
    pattern = look_up(patterns, path)
    return bool(pattern and re.search(pattern, read().decode(errors="replace")))


def look_up(by_glob: Mapping[str, T], path: str) -> T | None:
    """Return the value of the first glob that matches a file's name."""
    return next((value for glob, value in by_glob.items() if has_name_in([glob], path)), None)
