"""Python, tested by pytest or unittest."""

import shlex
from pathlib import Path

from ro.ecosystems import sections
from ro.ecosystems.base import CaseResult, Ecosystem, SuiteRun, appended, has_any, read_manifest


def _detect_test_command(root: Path) -> str:
    if not _uses_pytest(root):
        return ""
    if has_any(root, ".venv/bin/pytest"):
        return ".venv/bin/python -m pytest"
    return "pytest"


def _uses_pytest(root: Path) -> bool:
    if has_any(root, "pytest.ini", "conftest.py"):
        return True
    if "pytest" in read_manifest(root, "pyproject.toml"):
        return True
    return any(root.glob("tests/test_*.py")) or any(root.glob("test_*.py"))


def _instrument(run: SuiteRun) -> dict[str, str]:
    report = shlex.quote(str(run.reports / "pytest.xml"))
    options = f"--junitxml={report} --continue-on-collection-errors --maxfail=0"
    return appended(run, "PYTEST_ADDOPTS", options)


def _read_results(run: SuiteRun) -> list[CaseResult] | None:
    from ro.ecosystems import junit

    return junit.read([run.reports / "pytest.xml"], run.workspace.folder)


ECOSYSTEM = Ecosystem(
    name="python",
    manifests=("pyproject.toml", "requirements.txt", "setup.py"),
    detect_test_command=_detect_test_command,
    runner_files=(
        "conftest.py",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "tox.ini",
        "setup.cfg",
        "noxfile.py",
        "sitecustomize.py",
        "usercustomize.py",
    ),
    runner_stand_ins=("pytest.py", "unittest.py", "pytest/*"),  # `python -m` looks here first
    runner_sections={"pyproject.toml": sections.graft_toml(["tool", "pytest"])},
    instrument=_instrument,
    read_results=_read_results,
    load_errors=(r"(Syntax|Indentation|Import|ModuleNotFound)Error",),
    broken_test_errors=(
        r"(failed on setup with \W)?(Import|ModuleNotFound|Syntax|Indentation|Name)Error",
        r"failed on setup with \Wfile ",  # pytest's words for an unknown fixture
    ),
)
