"""Python, tested by pytest, unittest or Django, and installed by pip, uv or Poetry."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ro.ecosystems.base import CaseResult, Ecosystem, SuiteRun, Workspace
from ro.ecosystems.python import bytecode, steering

_IN_SETUP = r"(failed on setup with \W)"
_UNKNOWN_FIXTURE = f"{_IN_SETUP}file "
_DEPENDENCY_FILES = (
    "pyproject.toml",
    "uv.lock",
    "poetry.lock",
    "setup.cfg",
    "setup.py",
    "*requirements*.txt",
    # These count in a folder called `requirements`.
    *(f"{name}.txt" for name in ("base", "common", "dev", "local", "test", "tests", "testing")),
)


def _detect_test_command(root: Path) -> str:
    from ro.ecosystems.python import detection

    return detection.detect_test_command(root)


def _read_requirements(glob: str, content: bytes) -> object:
    from ro.ecosystems.python import requirements

    return requirements.parse(glob, content)


def _graft_doctests(glob: str, source: bytes, target: bytes) -> bytes:
    if b">>>" not in source and b">>>" not in target:
        return target
    from ro.ecosystems.python import doctests

    graft = doctests.graft_module if glob == "*.py" else doctests.graft_document
    return graft(source, target)


def _plan_install(workspace: Workspace, changed: Sequence[str]) -> str:
    from ro.ecosystems.python import installs

    return installs.plan(workspace, changed)


def _plan_build(workspace: Workspace, command: str) -> str:
    from ro.ecosystems.python import installs

    return installs.plan_uv_environment(workspace, command)


def _build_cache_variables(workspace: Workspace) -> dict[str, str]:
    from ro.ecosystems.python import environments

    return environments.build_cache_variables(workspace)


def _instrument(run: SuiteRun) -> dict[str, str]:
    from ro.ecosystems.python import instrumentation

    return instrumentation.instrument(run)


def _read_results(run: SuiteRun) -> list[CaseResult] | None:
    from ro.ecosystems.python import event_reports

    return event_reports.read_results(run)


ECOSYSTEM = Ecosystem(
    name="python",
    manifests=("pyproject.toml", "requirements.txt", "setup.py"),
    detect_test_command=_detect_test_command,
    dependency_files={glob: partial(_read_requirements, glob) for glob in _DEPENDENCY_FILES},
    plan_install=_plan_install,
    plan_build=_plan_build,
    cache_variables=_build_cache_variables,
    refresh_output=bytecode.refresh,
    instrument=_instrument,
    read_results=_read_results,
    load_errors=(r"(Syntax|Indentation|Import|ModuleNotFound)Error",),
    broken_test_errors=(
        rf"{_IN_SETUP}?(Import|ModuleNotFound|Syntax|Indentation|Name)Error",
        _UNKNOWN_FIXTURE,
    ),
    missing_name_errors=(
        rf"{_IN_SETUP}?(Import|ModuleNotFound)Error",
        rf"{_IN_SETUP}?AttributeError: <?module .* (has no|does not have the) attribute",
        rf"{_IN_SETUP}?AttributeError: (?!'NoneType').* has no attribute '_(?!_\w+__')",
        _UNKNOWN_FIXTURE,
    ),
    runner_files=steering.RUNNER_FILES,
    runner_stand_ins=steering.RUNNER_STAND_INS,
    runner_sections=steering.RUNNER_SECTIONS,
    runner_code={"*.py": r"(?m)^[ \t]*def pytest_\w+\("},
    inline_tests={glob: partial(_graft_doctests, glob) for glob in ("*.py", "*.rst", "*.md")},
    steering_code=steering.STEERING_CODE,
)
