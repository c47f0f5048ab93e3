"""Go, tested by `go test`."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ro.ecosystems import subprojects
from ro.ecosystems.base import CaseResult, Ecosystem, SuiteRun, Workspace, has_any, read_manifest

TEST_ALL = "go test ./..."


def _detect_test_command(root: Path) -> str:
    """Cover every module, since `./...` stops at the edge of one."""
    used = _list_workspace_modules(root)
    if used:
        return shlex.join(["go", "test", *(os.path.join(folder, "...") for folder in used)])
    if not has_any(root, "go.mod"):
        return ""
    modules = subprojects.find_folders_with(root, "go.mod", depth=3)
    nested = [each for each in modules if each != root and any(each.rglob("*_test.go"))]
    if not nested:
        return TEST_ALL
    folders = shlex.join([".", *(f"./{each.relative_to(root)}" for each in nested)])
    return f'code=0; for m in {folders}; do (cd "$m" && {TEST_ALL}) || code=1; done; exit $code'


def _list_workspace_modules(root: Path) -> list[str]:
    entries = _read_directives(read_manifest(root, "go.work"), "use")
    folders = [os.path.normpath(entry.strip('"`')) for entry in entries]
    inside = [folder for folder in folders if not folder.startswith(("/", ".."))]
    return [folder if folder == "." else f"./{folder}" for folder in inside]


def _read_directives(text: str, verb: str) -> list[str]:
    """Return the entries of one kind in a go.mod or go.work, whether in a block or not."""
    text = re.sub(r"//.*", "", text)
    bodies = re.findall(rf"(?m)^[ \t]*{verb}\b[ \t]*(?:\(([^)]*)|(.*))", text)
    lines = [line for block, single in bodies for line in (block or single).splitlines()]
    return [" ".join(line.split()) for line in lines if line.strip()]


def _read_requirements(content: bytes) -> list[str]:
    text = content.decode(errors="replace")
    return sorted(_read_directives(text, "require") + _read_directives(text, "replace"))


def _plan_install(workspace: Workspace, changed: Sequence[str]) -> str:
    """Fetch only what the tests import. `go mod download` wants other systems' modules too."""
    present = [path for path in changed if has_any(workspace.folder, path)]
    modules = [path for path in present if "testdata" not in path.split("/")]
    folders = [shlex.quote(f"./{os.path.dirname(path)}") for path in modules]
    return " && ".join(f"(cd {each} && go list -deps -test ./... >/dev/null)" for each in folders)


def _cache_variables(workspace: Workspace) -> dict[str, str]:
    manifests = subprojects.find_folders_with(workspace.folder, "go.mod")
    if not (workspace.has_network or any(manifests)):
        return {}
    from ro.ecosystems.go import caches

    return caches.build_variables(workspace)


def _instrument(run: SuiteRun) -> dict[str, str]:
    from ro.ecosystems import shims
    from ro.ecosystems.go import caches, choice

    if not shims.is_installed(run, "go"):
        return {}
    folder = str(run.workspace.folder)
    settings = {"folder": folder, "is_repeat": run.is_repeat, "chosen": choice.describe(run)}
    shims.install_shim(run, Path(__file__).with_name("shim.py"), ["go test"], settings)
    return caches.build_variables(run.workspace)  # also for a module that lies deep


def _read_results(run: SuiteRun) -> list[CaseResult] | None:
    from ro.ecosystems.go import events

    return events.read(run)


ECOSYSTEM = Ecosystem(
    name="go",
    manifests=("go.mod",),
    detect_test_command=_detect_test_command,
    package_folders=("vendor",),
    dependency_files={"go.mod": _read_requirements},
    plan_install=_plan_install,
    cache_variables=_cache_variables,
    instrument=_instrument,
    read_results=_read_results,
    load_errors=(r"\[(build|setup) failed\]",),
    # All of this runs before any test of the package.
    steering_code={"*_test.go": r"(?m)^\s*func\s+(TestMain|init)\s*\(|^var\b.*\("},
)
