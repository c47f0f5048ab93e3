"""The table of test ecosystems. To add one, write a module with an `Ecosystem` and list it here.

A project may mix languages, so all that follows the table is what any of them says.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from ro.ecosystems import go, jvm, make, node, others, python, rust
from ro.ecosystems.base import Ecosystem, ReportRequest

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


def _gather(field: Callable[[Ecosystem], Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for each in ECOSYSTEMS for value in field(each)))


MANIFESTS = _gather(lambda each: each.manifests)
BACKEND_MANIFESTS = _gather(lambda each: each.manifests if each.implies_backend else ())
PACKAGE_FOLDERS = _gather(lambda each: each.package_folders)
RUNNER_FILES = _gather(lambda each: each.runner_files)
RUNNER_STAND_INS = _gather(lambda each: each.runner_stand_ins)
JUNIT_REPORTS = _gather(lambda each: each.junit_reports)
RUNNER_SECTIONS = {name: keys for each in ECOSYSTEMS for name, keys in each.runner_sections.items()}
TASK_FILES = {program: file for each in ECOSYSTEMS for program, file in each.task_files.items()}
TEST_NAME_PATTERN = "|".join(_gather(lambda each: each.test_names))
LOAD_ERROR_PATTERN = "|".join(_gather(lambda each: each.load_errors))
BROKEN_TEST_PATTERN = "|".join(_gather(lambda each: each.broken_test_errors))


def detect_test_command(root: Path) -> str:
    """Return the test command that the project's own files suggest, or "". It needs trust."""
    for ecosystem in ECOSYSTEMS:
        command = ecosystem.detect_test_command(root)
        if command:
            return command
    return ""


def junit_variables(command: str, folder: Path, report: Path) -> dict[str, str]:
    """Return the variables that make a test command write JUnit XML to `report`."""
    variables = {"RO_JUNIT": str(report)}  # for any runner that the user sets up to read it
    for ecosystem in ECOSYSTEMS:
        variables |= ecosystem.junit_variables(ReportRequest(command, folder, report))
    return variables
