"""Python, tested by pytest, unittest or Django, and installed by pip, uv or Poetry."""

from pathlib import Path

from ro.ecosystems.base import CaseResult, Ecosystem, SuiteRun
from ro.ecosystems.python import bytecode, steering


def _detect_test_command(root: Path) -> str:
    from ro.ecosystems.python import detection

    return detection.detect_test_command(root)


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
    refresh_output=bytecode.refresh,
    instrument=_instrument,
    read_results=_read_results,
    load_errors=(r"(Syntax|Indentation|Import|ModuleNotFound)Error",),
    broken_test_errors=(
        r"(failed on setup with \W)?(Import|ModuleNotFound|Syntax|Indentation|Name)Error",
        r"failed on setup with \Wfile ",  # pytest's words for an unknown fixture
    ),
    runner_files=steering.RUNNER_FILES,
    runner_stand_ins=steering.RUNNER_STAND_INS,
    runner_sections=steering.RUNNER_SECTIONS,
    runner_code={"*.py": r"(?m)^\s*def pytest_\w+\("},
    steering_code=steering.STEERING_CODE,
)
