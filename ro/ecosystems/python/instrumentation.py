"""Has pytest, unittest and Django report each test, however the command reaches them."""

import json
import shlex
from pathlib import Path

from ro import files
from ro.ecosystems.base import ChosenTests, SuiteRun, add_options, read_manifest, wrap_program
from ro.ecosystems.python import startup_hook
from ro.ecosystems.python.environments import OVERLAY_MARK

FALLBACK_REPORT = "pytest.xml"
_LAUNCHERS = ("python", "python3", "pytest", "coverage", "django-admin", "poetry", "uv")
# A command such as `PYTHONPATH=src pytest` would lose the hook.
_RESTORE_HOOK = """\
case ":$PYTHONPATH:" in
  ":$hook:"*) ;;
  *) export PYTHONPATH="$hook${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$real" "$@"
"""
# A copy has the user's packages already, and its sandbox could not download them.
_SKIP_INSTALL = {
    "uv": f'[ "$1" = sync ] && [ -f .venv/{OVERLAY_MARK} ] && exit',
    "poetry": f'case "$1" in install|sync) [ -f .venv/{OVERLAY_MARK} ] && exit ;; esac',
}


def instrument(run: SuiteRun) -> dict[str, str]:
    workspace = run.workspace
    variables = {}
    hook = startup_hook.locate_for_copy(workspace.folder)
    if workspace.folder == workspace.project:
        hook = run.programs / "python-hook"
        startup_hook.write(hook, workspace.project, workspace.project)
        variables["PYTHONPATH"] = ":".join(filter(None, (str(hook), run.env.get("PYTHONPATH"))))
        variables["PYTHONDONTWRITEBYTECODE"] = "1"

    # These serve a pytest that the hook does not reach. The hook takes them out again.
    report = shlex.quote(str(run.reports / FALLBACK_REPORT))
    options = f"--junitxml={report} --continue-on-collection-errors --maxfail=0"
    variables |= add_options(run.env, options, "PYTEST_ADDOPTS")
    variables["RO_PYTHON_PLAN"] = str(_write_plan(run, options))
    variables["RO_PYTHON_OUTERMOST"] = "1"
    for name in _LAUNCHERS:
        lines = [f"hook={shlex.quote(str(hook))}", _SKIP_INSTALL.get(name, ""), _RESTORE_HOOK]
        wrap_program(run, name, "\n".join(lines))
    return variables


def _write_plan(run: SuiteRun, pytest_options: str) -> Path:
    """Write what `injected.observation.RunPlan` reads."""
    folder = run.workspace.folder.resolve()
    chosen = run.chosen or ChosenTests()
    cases = [case for case in chosen.cases if case.status != "broken"]
    whole_files = [*chosen.files, *(case.file for case in chosen.cases if case.status == "broken")]
    is_located = all(case.file for case in chosen.cases) and all(case.selector for case in cases)
    # Any test may be the one that runs a file's doctests.
    has_doctests = any(">>>" in read_manifest(folder, path) for path in chosen.files)
    plan = {
        "folder": str(folder),
        "reports": str(run.reports),
        "pytest_options": pytest_options,
        "has_choice": run.chosen is not None and is_located and not has_doctests,
        "files": [str(folder / path) for path in whole_files],
        "addresses": [case.selector for case in cases],
        "files_of_cases": [str(folder / case.file) for case in cases],
    }
    path = run.programs / "python-plan.json"
    files.write(path, json.dumps(plan).encode())
    return path
